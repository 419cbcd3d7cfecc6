-- The bars above the transcript and the draft, and the words for a status line.

local chats = require("pairls.chats")
local hunks = require("pairls.review.hunks")
local text = require("pairls.text")

local SPINNER = { "◐", "◓", "◑", "◒" }

local M = {}

M.FRAME_MS = 200

---In a bar, `%` would start an expression.
---@param group string
---@param words string
---@return string
local function paint(group, words)
  return ("%%#%s#%s%%*"):format(group, (text.one_line(words):gsub("%%", "%%%%")))
end

---@param chat pairls.Chat
---@return string?
function M.activity(chat)
  return chat.prompts[1] and "waiting for you" or chat.is_running and "working" or nil
end

---@param chat pairls.Chat
---@return string
function M.above_transcript(chat)
  local waiting = vim.tbl_filter(function(other)
    return other ~= chat and other.prompts[1] ~= nil
  end, chats.all)
  local others = #waiting > 0 and paint("PairlsWarning", #waiting .. " waiting · gs")
    or #chats.all > 1 and paint("PairlsMuted", #chats.all .. " chats · gs")
    or ""
  local status, facts = chat.status, {}
  if status and status.model then
    table.insert(facts, status.mode .. (status.yolo and " yolo" or ""))
    if chat.tokens > 0 and status.window > 0 then
      table.insert(facts, math.ceil(100 * chat.tokens / status.window) .. "%")
    end
  end
  if chat.cost > 0 then
    table.insert(facts, (chat.cost < 0.1 and "$%.3f" or "$%.2f"):format(chat.cost))
  end
  local model = status and (status.model or "no model") or "pairls"
  return ("  %%<%s  %s%%=  %s "):format(
    paint("PairlsAccent", model),
    paint("PairlsMuted", table.concat(facts, " · ")),
    others
  )
end

---@param chat pairls.Chat
---@return string
function M.above_draft(chat)
  local selection, left, right = chat.selection, paint("PairlsMuted", "Message"), "Enter sends · g? keys"
  if selection then
    local verb, name = selection.rewrite and "Rewrite" or "About", vim.fs.basename(selection.path)
    left = paint("PairlsAccent", ("%s %s:%d-%d"):format(verb, name, selection.first_line, selection.last_line))
    right = "gx drops it"
  elseif chat.prompts[1] then
    left, right = paint("PairlsWarning", "Waiting for you"), "use normal mode"
  elseif chat.is_running then
    local frame = SPINNER[math.floor(vim.uv.now() / M.FRAME_MS) % #SPINNER + 1]
    left, right = paint("PairlsAccent", frame .. " Working"), "Ctrl-C stops"
  end
  return ("  %s%%=%%<%s "):format(left, paint("PairlsMuted", right))
end

---@return string
function M.summary()
  local activities = vim.iter(chats.all):map(M.activity):totable()
  local to_review = #hunks.list()
  local words = vim.list_contains(activities, "waiting for you") and "waiting for you"
    or activities[1]
    or to_review > 0 and to_review .. " to review"
  return words and "pairls: " .. words or ""
end

return M
