-- The bars above the transcript and the draft, and the words for a status line.

local chats = require("pairls.chats")
local hunks = require("pairls.review.hunks")
local text = require("pairls.text")

local MIN_TITLE_WIDTH, TITLE_GAP = 8, 2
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
  return chat.state.prompts[1] and "waiting for you" or chat.state.is_running and "working" or nil
end

---A chat's line in a picker.
---@param chat pairls.Chat
---@return string
function M.describe(chat)
  local facts = { chat:title() }
  table.insert(facts, chat:has_copy() and "in a copy" or nil)
  table.insert(facts, chat:draft_text() ~= "" and "has a draft" or nil)
  table.insert(facts, M.activity(chat) or chat == chats.current() and "shown" or nil)
  return table.concat(facts, " · ")
end

---@param chat pairls.Chat
---@param width integer
---@return string
function M.above_transcript(chat, width)
  local waiting = vim.tbl_filter(function(other)
    return other ~= chat and other.state.prompts[1] ~= nil
  end, chats.all)
  local drafted = vim.tbl_filter(function(other)
    return other ~= chat and other:draft_text() ~= ""
  end, chats.all)
  local others = #waiting > 0 and #waiting .. " waiting · gs"
    or #drafted > 0 and text.count(#drafted, "draft") .. " · gs"
    or #chats.all > 1 and #chats.all .. " chats · gs"
    or ""
  local status, facts = chat.status, { chat:has_copy() and "copy" or nil }
  local essential = #facts
  if status and status.model then
    if status.tier then
      table.insert(facts, status.tier)
    end
    table.insert(facts, status.mode .. (status.yolo and " yolo" or ""))
    essential = #facts
    if (status.effort or "zen") ~= "zen" then
      table.insert(facts, status.effort)
    end
    if chat.state.used_tokens > 0 and status.window > 0 then
      table.insert(facts, math.ceil(100 * chat.state.used_tokens / status.window) .. "%")
    end
  end
  if chat.state.cost_usd > 0 then
    table.insert(facts, (chat.state.cost_usd < 0.1 and "$%.3f" or "$%.2f"):format(chat.state.cost_usd))
  end
  local model = status and (status.model or "no model") or "pairls"
  local title, said = status and status.title or "", table.concat(facts, " · ")
  local function room()
    return width - vim.api.nvim_strwidth(text.one_line(model) .. said .. others) - 9
  end
  -- The provider's name gives way to the title, the title to all else, and then figures to the model and the mode.
  if vim.api.nvim_strwidth(text.one_line(title)) > room() then
    model = model:gsub("^[^/]*/", "")
  end
  if room() < -TITLE_GAP then
    said = table.concat(facts, " · ", 1, essential)
  end
  if room() < -TITLE_GAP and #waiting + #drafted == 0 then
    others = ""
  end
  return ("  %%<%s%s  %s%%=  %s "):format(
    title ~= "" and room() >= MIN_TITLE_WIDTH and paint("PairlsUser", text.one_line(title, room())) .. "  " or "",
    paint("PairlsAccent", model),
    paint("PairlsMuted", said),
    paint(#waiting > 0 and "PairlsWarning" or "PairlsMuted", others)
  )
end

---What the running turn has spent, and how many subagents work for it.
---@param chat pairls.Chat
---@return string
local function progress(chat)
  local facts, spent, working = {}, chat.state.spent, chat.state.working_subagents
  if spent then
    local limits = spent.limits
    table.insert(facts, "step " .. spent.steps .. (limits.steps and "/" .. limits.steps or ""))
    table.insert(
      facts,
      text.rounded(spent.tokens) .. (limits.tokens and "/" .. text.rounded(limits.tokens) or "") .. " tokens"
    )
    if spent.usd and limits.usd then
      table.insert(facts, ("$%.2f/%s"):format(spent.usd, limits.usd))
    end
  end
  if working > 0 then
    table.insert(facts, text.count(working, "subagent"))
  end
  return table.concat(facts, " · ")
end

---@param chat pairls.Chat
---@param width integer
---@param is_cut boolean Whether the start of the transcript's footer is out of view.
---@return string
function M.above_draft(chat, width, is_cut)
  local selection, left, right = chat.selection, paint("PairlsMuted", "Message"), "Enter sends · g? keys"
  local autopilot = chat.status and chat.status.autopilot and paint("PairlsWarning", "AUTOPILOT") .. " " or ""
  if selection then
    local name = vim.fs.basename(selection.path)
    left = paint("PairlsAccent", ("About %s:%d-%d"):format(name, selection.first_line, selection.last_line))
    right = "gx drops it"
  elseif chat.state.prompts[1] then
    left, right = paint("PairlsWarning", "Waiting for you"), is_cut and "PageUp for more" or "use normal mode"
  elseif chat.state.is_running then
    local frame = SPINNER[math.floor(vim.uv.now() / M.FRAME_MS) % #SPINNER + 1]
    local state = autopilot == "" and frame .. " Working" or frame
    local room = width - 4 - vim.api.nvim_strwidth(state) - (autopilot == "" and 0 or #"AUTOPILOT ")
    local facts = text.one_line(progress(chat), math.max(room, 1))
    left = paint("PairlsAccent", state) .. " " .. paint("PairlsMuted", facts)
    right = vim.api.nvim_strwidth(facts .. "  Ctrl-C stops") <= room and "Ctrl-C stops" or ""
  elseif chat.failed_command then
    left, right =
      paint("PairlsKey", "Up") .. " " .. paint("PairlsMuted", "brings back /" .. text.command_of(chat.failed_command)),
      ""
  end
  return ("  %s%s%%=%%<%s "):format(autopilot, left, paint("PairlsMuted", right))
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
