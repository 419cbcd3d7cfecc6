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
---@field mode "ask"|"apply"|"plan"
---@field yolo boolean
---@field autopilot? boolean
---@field effort? string
---@field title? string
---@field unfinished? string
---@field last_number integer

---@class pairls.Todo
---@field content string
---@field status "pending"|"in_progress"|"completed"|"failed"|"cancelled"
---@field subagent? string
---@field [string] string

---@class pairls.Selection
---@field path string
---@field first_line integer
---@field last_line integer
---@field rewrite? boolean
---@field problems? string[]

---@class pairls.Hunk
---@field id string
---@field state "proposed"|"applied"
---@field path string
---@field title string
---@field is_whole_file boolean
---@field first_line integer
---@field line_count integer
---@field old_text string
---@field new_text string

---Its other fields depend on its type.
---@class pairls.Event
---@field type string
---@field session string
---@field number integer
---@field [string] any

---@class pairls.Usage
---@field input_tokens integer
---@field output_tokens integer
---@field cache_read_tokens integer
---@field cache_write_tokens integer

---@class pairls.Field
---@field label string
---@field value string
---@field is_secret boolean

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
