-- Answers permissions, questions and reviews. Only a command or its key does so, and only for a prompt that is shown.

local chats = require("pairls.chats")
local messages = require("pairls.messages")
local panel = require("pairls.panel")
local server = require("pairls.server")
local tell = require("pairls.tell")

local M = {}

---Shows the chat that waits for an answer, preferring the current one.
---@return boolean was_shown
function M.reveal()
  local chat = chats.current()
  chat = chat.state.prompts[1] and chat
    or vim.iter(chats.all):find(function(other)
      return other.state.prompts[1] ~= nil
    end)
    or chat
  local was_shown = panel.shows(chat) and panel.is_at_end()
  chats.choose(chat)
  panel.open()
  return was_shown
end

---@return pairls.Prompt?
local function shown_prompt()
  local was_shown, prompt = M.reveal(), chats.current().state.prompts[1]
  if not prompt then
    tell.briefly("nothing is waiting for an answer")
  elseif not was_shown then
    tell.briefly("this is what is asked; answer again")
  end
  return was_shown and prompt or nil
end

---@param prompt pairls.Prompt
---@param answer table
local function send(prompt, answer)
  server.request("prompt/answer", vim.tbl_extend("error", answer, { id = prompt.id }), function(_, failure)
    if failure then
      tell.fully(failure.message)
    end
  end)
end

---@param prompt pairls.Prompt
---@param reply string An answer, the number of an option, or nothing to be asked for one.
local function answer_question(prompt, reply)
  if reply ~= "" and not prompt.is_secret then
    send(prompt, { text = reply:find("^%d$") and prompt.options[tonumber(reply)] or reply })
    return
  end
  local label = prompt.is_secret and "Password" or "Answer"
  messages.read({ label = label, value = "", is_secret = prompt.is_secret }, function(typed)
    send(prompt, { text = typed })
  end)
end

---@param decision "allow"|"always"|"edit"|"auto"|"deny"
---@param reason? string
function M.decide(decision, reason)
  local prompt = shown_prompt()
  if prompt and prompt.kind == "question" and decision ~= "deny" then
    answer_question(prompt, "")
  elseif prompt then
    send(prompt, { decision = decision, reason = reason ~= "" and reason or nil })
  end
end

function M.deny_with_reason()
  local prompt = shown_prompt()
  if prompt then
    messages.read({ label = "Reason", value = "", is_secret = false }, function(reason)
      send(prompt, { decision = "deny", reason = reason })
    end)
  end
end

---@param reply string
function M.answer(reply)
  local prompt = shown_prompt()
  if prompt and prompt.kind == "question" then
    answer_question(prompt, reply)
  elseif prompt then
    tell.briefly("this takes :Pairls allow, always or deny")
  end
end

return M
