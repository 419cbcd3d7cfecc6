-- A list of entries with the calls among them. The chat has one, and so has each subagent.

---How many of the latest entries keep their whole output, and how much the older ones keep.
local WHOLE_ENTRIES, OLD_BYTES = 200, 1000

---@class pairls.Entry One thing in a transcript.
---@field kind "user"|"answer"|"thinking"|"tool"|"notice"|"table"|"summary"|"compaction"|"subagent"|"todos"
---@field text string
---@field number? integer Of the event that began it, or of the last one before it.
---@field event? pairls.Event
---@field level? "info"|"warning"
---@field view? pairls.View
---@field state? "running"|"done"|"failed"|"stopped"
---@field parent? pairls.Subagent The one whose step it is.
---@field is_open? boolean Whether it is unfolded.
---@field is_old? boolean Whether it keeps only the ends of its output.
---@field block? pairls.Block How it is drawn. Any change clears it.

---@class pairls.Log
---@field entries pairls.Entry[]
---@field calls table<string, pairls.Entry> Those with no result yet, by id. It may come in a later turn.

local M = {}

---Has an entry drawn again, with the subagents that hold it.
---@param entry? pairls.Entry
function M.touch(entry)
  while entry do
    entry.block = nil
    entry = entry.parent
  end
end

---Visits entries, and the steps of the subagents among them.
---@param entries pairls.Entry[]
---@param visit fun(entry: pairls.Entry)
function M.walk(entries, visit)
  for _, entry in ipairs(entries) do
    visit(entry)
    if entry.kind == "subagent" then
      ---@cast entry pairls.Subagent
      M.walk(entry.entries, visit)
    end
  end
end

---Both ends of a text are kept, since the last line tells how a command ended.
---@param value any
---@return any
local function shortened(value)
  if type(value) == "table" then
    return vim.tbl_map(shortened, value)
  elseif type(value) ~= "string" or #value <= 2 * OLD_BYTES then
    return value
  end
  local head = value:sub(1, OLD_BYTES / 2):gsub("[\192-\255][\128-\191]*$", "")
  local tail = value:sub(-OLD_BYTES / 2):gsub("^[\128-\191]+", "")
  return head .. "\n[The rest is in /export.]\n" .. tail
end

---@param entry pairls.Entry
local function shed(entry)
  if entry.kind == "tool" and not entry.is_old then
    entry.is_old, entry.text, entry.event.arguments = true, shortened(entry.text), shortened(entry.event.arguments)
    M.touch(entry)
  end
end

---@param log pairls.Log
---@param entry pairls.Entry
function M.add(log, entry)
  table.insert(log.entries, entry)
  M.walk({ log.entries[#log.entries - WHOLE_ENTRIES] }, shed)
end

---Takes in a `tool_output` or a `tool_executed`.
---@param log pairls.Log
---@param event pairls.Event
function M.update_call(log, event)
  local call, output = log.calls[event.id], event.output or event.text
  if not call then
    return
  end
  call.text, call.state = call.is_old and shortened(output) or output, "running"
  if event.type == "tool_executed" then
    call.state, log.calls[event.id] = event.is_error and "failed" or "done", nil
  end
  M.touch(call)
end

---@param log pairls.Log
function M.stop_calls(log)
  for _, call in pairs(log.calls) do
    if call.state == "running" then
      call.state = "stopped"
      M.touch(call)
    end
  end
end

return M
