-- A chat's subagents. Each is one entry, which holds its steps and its own subagents.

local log = require("pairls.chat.log")

---@class pairls.Subagent: pairls.Entry, pairls.Log
---@field event pairls.Event Its `subagent_started`.
---@field is_resumed boolean
---@field todos? pairls.Entry Its own list.
---@field cost? pairls.Entry

local M = {}

---@param subagent pairls.Subagent
---@param step pairls.Entry
---@return pairls.Entry
local function add(subagent, step)
  step.parent = subagent
  log.add(subagent, step)
  return step
end

---Ends a subagent, and stops those under it that still show as working.
---@param subagent pairls.Subagent
---@param state "done"|"failed"|"stopped"
local function finish(subagent, state)
  log.walk({ subagent }, function(entry)
    if entry.kind == "subagent" and entry.state == "running" then
      ---@cast entry pairls.Subagent
      entry.state = entry == subagent and state or "stopped"
      log.stop_calls(entry)
      log.touch(entry)
    end
  end)
end

---@type table<string, fun(subagent: pairls.Subagent, event: pairls.Event)>
local on = { tool_output = log.update_call, tool_executed = log.update_call }

function on.assistant_chunk(subagent, event)
  add(subagent, { kind = "answer", text = event.text })
end

function on.tool_requested(subagent, event)
  subagent.calls[event.id] = add(subagent, { kind = "tool", text = "", event = event, state = "running" })
end

function on.agent_notice(subagent, event)
  add(subagent, { kind = "notice", text = event.text, level = event.level })
end

function on.compression_finished(subagent, event)
  add(subagent, { kind = "compaction", text = event.summary, event = event })
end

function on.todos_changed(subagent, event)
  local is_open = subagent.todos and subagent.todos.is_open
  subagent.todos = { kind = "todos", text = "", event = event, parent = subagent, is_open = is_open }
end

function on.run_cost_summary(subagent, event)
  subagent.cost = { kind = "summary", text = "", event = event, parent = subagent }
end

function on.turn_finished(subagent, event)
  if event.reason then
    add(subagent, { kind = "notice", text = event.reason, level = "warning" })
  end
  finish(subagent, event.outcome == "completed" and "done" or event.outcome == "failed" and "failed" or "stopped")
end

---A resumed subagent gets a new entry, where the user is looking. Its open calls stay in the earlier one.
---@param chat pairls.Chat
---@param event pairls.Event
function M.start(chat, event)
  local earlier, parent = chat.subagents[event.id], chat.subagents[event.id:match("^(.*)%.")]
  ---@type pairls.Subagent
  local subagent = {
    kind = "subagent",
    text = "",
    number = event.number,
    event = event,
    state = "running",
    entries = {},
    calls = earlier and earlier.calls or {},
    is_resumed = earlier ~= nil,
  }
  if earlier then
    finish(earlier, "stopped")
  end
  chat.subagents[event.id] = subagent
  if parent then
    log.touch(add(parent, subagent))
  else
    chat:add(subagent)
  end
end

---@param chat pairls.Chat
---@param event pairls.Event
function M.receive(chat, event)
  local subagent, handle = chat.subagents[event.id], on[event.event.type]
  if subagent and handle then
    handle(subagent, event.event)
    log.touch(subagent)
  end
end

---@param chat pairls.Chat
---@return pairls.Subagent[]
function M.working(chat)
  return vim.tbl_filter(function(subagent)
    return subagent.state == "running"
  end, chat.subagents)
end

---@param chat pairls.Chat
function M.stop_all(chat)
  for _, subagent in ipairs(M.working(chat)) do
    finish(subagent, "stopped")
  end
end

return M
