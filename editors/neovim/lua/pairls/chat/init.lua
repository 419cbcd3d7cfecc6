-- One chat, as its events have told it so far.

local log = require("pairls.chat.log")
local subagents = require("pairls.chat.subagents")
local tell = require("pairls.tell")
local text = require("pairls.text")

---@class pairls.Chat: pairls.Log
---@field id? string Missing until the server has made it.
---@field is_connected boolean
---@field waiting? fun(failure: pairls.Failure?)[] What is to happen once it has connected.
---@field status? pairls.Status
---@field last_number integer
---@field reply pairls.Entry[] Those of the reply that is streaming.
---@field subagents table<string, pairls.Subagent> The latest entry of each, by id.
---@field todos? pairls.Entry
---@field spent? pairls.Event The running turn's last `budget_used`.
---@field prompts pairls.Event[] The open ones, oldest first.
---@field is_running boolean
---@field is_by_hand boolean Whether the turn is the user's own `!command`.
---@field has_spoken? boolean Whether a message was sent, whose events may yet come.
---@field tokens integer How much of the window is used.
---@field cost number
---@field selection? pairls.Selection What the draft is about.
---@field transcript? pairls.Transcript
---@field draft? integer
local Chat = {}
Chat.__index = Chat

---@param id? string
---@return pairls.Chat
function Chat.new(id)
  return setmetatable({
    id = id,
    is_connected = false,
    last_number = 0,
    entries = {},
    reply = {},
    calls = {},
    subagents = {},
    prompts = {},
    is_running = false,
    is_by_hand = false,
    tokens = 0,
    cost = 0,
  }, Chat)
end

function Chat:end_turn()
  log.stop_calls(self)
  subagents.stop_all(self)
  self:end_reply()
  self.prompts, self.is_running, self.spent = {}, false, nil
end

function Chat:end_reply()
  for _, entry in ipairs(self.reply) do
    entry.state, entry.block = "done", nil
  end
  self.reply = {}
end

---@param entry pairls.Entry
---@return pairls.Entry
function Chat:add(entry)
  entry.number = self.last_number
  log.add(self, entry)
  tell.changed()
  return entry
end

---Adds a notice, unless it would only repeat the last entry.
---@param message string
---@param level "info"|"warning"
function Chat:note(message, level)
  local last = self.entries[#self.entries]
  if not (last and last.text == message) then
    self:add({ kind = "notice", text = message, level = level })
  end
end

---@return string
function Chat:title()
  if self.status and (self.status.title or "") ~= "" then
    return text.one_line(self.status.title)
  end
  local first = vim.iter(self.entries):find(function(entry)
    return entry.kind == "user"
  end)
  return first and text.one_line(first.text:sub(1, 400), 60) or "New chat"
end

---@return boolean
function Chat:is_blank()
  local has_draft = self.draft and vim.api.nvim_buf_is_loaded(self.draft)
  local is_drafting = has_draft and table.concat(vim.api.nvim_buf_get_lines(self.draft, 0, -1, true)) ~= ""
  return self.status ~= nil and self.status.last_number == 0 and not self.has_spoken and not is_drafting
end

---Whether an event has just happened, rather than being replayed.
---@param event pairls.Event
---@return boolean
function Chat:is_news(event)
  return self.status ~= nil and event.number > self.status.last_number
end

---@param usage pairls.Usage|pairls.Event
---@return integer
function Chat.prompt_tokens(usage)
  return usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens
end

---@type table<string, fun(chat: pairls.Chat, event: pairls.Event)>
local on = {
  tool_output = log.update_call,
  tool_executed = log.update_call,
  subagent_started = subagents.start,
  subagent_event = subagents.receive,
}

function on.user_message(chat, event)
  chat:add({ kind = "user", text = event.text, event = event })
end

function on.turn_started(chat, event)
  chat:end_turn()
  chat.is_running, chat.is_by_hand = true, event.model == ""
  if chat:is_news(event) then
    chat.status.unfinished = nil
  end
end

function on.assistant_chunk(chat, event)
  local last = chat.reply[#chat.reply]
  if last and last.kind == event.channel then
    last.text, last.block = last.text .. event.text, nil
    return
  elseif last then
    last.state, last.block = "done", nil
  end
  local kind = event.channel == "thinking" and "thinking" or "answer"
  table.insert(chat.reply, chat:add({ kind = kind, text = event.text, state = "running" }))
end

function on.reply_discarded(chat)
  chat.entries = vim.tbl_filter(function(entry)
    return not vim.list_contains(chat.reply, entry)
  end, chat.entries)
  chat.reply = {}
end

function on.reply_finished(chat, event)
  chat:end_reply()
  -- Some replies come with no count, which does not mean an empty window.
  local used = Chat.prompt_tokens(event.usage) + event.usage.output_tokens
  chat.tokens = used > 0 and used or chat.tokens
end

function on.tool_requested(chat, event)
  chat.calls[event.id] =
    chat:add({ kind = "tool", text = "", event = event, state = "running", is_open = chat.is_by_hand })
end

function on.todos_changed(chat, event)
  chat.todos = { kind = "todos", text = "", event = event, is_open = chat.todos and chat.todos.is_open }
end

function on.compression_finished(chat, event)
  chat.tokens = event.after_tokens
  chat:add({ kind = "compaction", text = event.summary, event = event })
end

function on.budget_used(chat, event)
  chat.spent = event
end

---@param chat pairls.Chat
---@param event pairls.Event
local function open_prompt(chat, event)
  table.insert(chat.prompts, event)
end

---@param chat pairls.Chat
---@param event pairls.Event
local function close_prompt(chat, event)
  chat.prompts = vim.tbl_filter(function(prompt)
    return prompt.id ~= event.id
  end, chat.prompts)
end

on.permission_requested, on.question_requested, on.review_requested = open_prompt, open_prompt, open_prompt
on.permission_replied, on.question_answered, on.review_finished = close_prompt, close_prompt, close_prompt

function on.chat_rewound(chat, event)
  chat.entries = vim.tbl_filter(function(entry)
    return entry.number < event.turn
  end, chat.entries)
  chat.subagents = {}
  log.walk(chat.entries, function(entry)
    if entry.kind == "subagent" then
      chat.subagents[entry.event.id] = entry --[[@as pairls.Subagent]]
    end
  end)
end

function on.agent_notice(chat, event)
  chat:note(event.text, event.level)
end

function on.run_cost_summary(chat, event)
  chat.cost = chat.cost + (event.cost_usd or 0)
  chat:add({ kind = "summary", text = "", event = event })
end

function on.turn_finished(chat, event)
  chat:end_turn()
  if event.outcome ~= "completed" then
    chat:note(event.reason or "Stopped.", event.outcome == "cancelled" and "info" or "warning")
  end
end

---@param event pairls.Event
function Chat:receive(event)
  self.last_number = event.number
  if on[event.type] then
    on[event.type](self, event)
  end
  tell.changed()
end

return Chat
