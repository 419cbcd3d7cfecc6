---@meta
-- The parts of the protocol that the plugin reads. protocol/schema.json describes each field.

---@class pairls.Failure
---@field kind string
---@field message string

---@alias pairls.Callback fun(result: any, failure: pairls.Failure?)

---@class pairls.Status
---@field model? string
---@field problem? string
---@field window integer
---@field agent string
---@field mode "ask"|"apply"|"auto"|"plan"
---@field yolo boolean
---@field autopilot? boolean
---@field effort? string
---@field tier? string
---@field title? string
---@field unfinished? string
---@field copy? { root: string, rivals: pairls.Rival[] }
---@field last_number integer

---@class pairls.Rival
---@field session string
---@field model string

---@class pairls.Todo
---@field content string
---@field status "pending"|"in_progress"|"completed"|"failed"|"cancelled"
---@field subagent? string
---@field [string] string

---@class pairls.Selection
---@field path string
---@field first_line integer
---@field last_line integer
---@field problems? string[]

---@alias pairls.Fate "created"|"deleted"|"moved"

---@class pairls.Hunk
---@field id string
---@field state "proposed"|"applied"
---@field path string
---@field title string
---@field is_whole_file boolean
---@field fate? pairls.Fate
---@field is_streaming boolean
---@field first_line integer
---@field line_count integer
---@field old_text string
---@field new_text string
---@field session string

---@class pairls.FileChange
---@field path string
---@field name string
---@field fate? pairls.Fate
---@field added integer
---@field removed integer

---@class pairls.FileDiff: pairls.FileChange
---@field texts? { old: string, new: string, patch: string }

---Its other fields depend on its kind.
---@class pairls.Item
---@field kind string
---@field id? integer
---@field parent? integer
---@field state? "running"|"done"|"failed"|"stopped"
---@field fallback? pairls.View
---@field attached? string[]
---@field [string] any

---@class pairls.Prompt
---@field id string
---@field kind "permission"|"question"|"review"
---@field [string] any

---@class pairls.ChatState
---@field is_running boolean
---@field prompts pairls.Prompt[]
---@field todos? { todos: pairls.Todo[], is_approved: boolean }
---@field spent? table
---@field working_subagents integer
---@field used_tokens integer
---@field cost_usd number
---@field context_start? integer
---@field revision integer

---@class pairls.Page
---@field items pairls.Item[]
---@field earlier? integer

---@class pairls.Update
---@field type "upsert"|"append"|"remove"
---@field item pairls.Item
---@field id integer
---@field text string

---@class pairls.TranscriptChanged
---@field session string
---@field number integer
---@field page? pairls.Page
---@field updates pairls.Update[]
---@field state? pairls.ChatState

---@class pairls.Usage
---@field input_tokens integer
---@field output_tokens integer
---@field cache_read_tokens integer
---@field cache_write_tokens integer

---@class pairls.Cost: pairls.Usage
---@field cost_usd? number
---@field duration_ms integer

---@class pairls.Field
---@field label string
---@field value string
---@field is_secret? boolean

---@class pairls.View
---@field kind "markdown"|"table"|"picker"|"form"
---@field text string
---@field columns string[]
---@field rows string[][]
---@field title string
---@field choices { label: string, detail: string, command: string }[]
---@field command string
---@field fields pairls.Field[]

---@class pairls.Diagnostic
---@field uri string
---@field line integer
---@field is_error boolean
---@field message string

---@class pairls.LanguageRequest
---@field method string
---@field uri string
---@field line integer
---@field character table<string, integer>
---@field new_name? string
