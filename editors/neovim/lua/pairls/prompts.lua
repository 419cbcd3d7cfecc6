-- Answers permissions, questions and reviews. Only a command or its key does so, and only for a prompt that is shown.

local chats = require("pairls.chats")
local input = require("pairls.input")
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
  local was_shown = panel.shows(chat) and panel.shows_footer()
  if not was_shown then
    chats.choose(chat)
    panel.open()
  end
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

---Words that come too late, as when another client has answered first, go to the draft.
---@param prompt pairls.Prompt
---@return fun(answer: { decision: string?, reason: string?, text: string? })
local function sender(prompt)
  local chat = chats.current()
  return function(answer)
    -- The user may have scrolled up to read it, and what follows comes at the end.
    if panel.shows(chat) then
      panel.open()
    end
    server.request("prompt/answer", vim.tbl_extend("error", answer, { id = prompt.id }), function(_, failure)
      local words = not prompt.is_secret and (answer.text or answer.reason)
      if not failure then
        input.keep(prompt.kind == "question" and "answer" or "reason", nil)
      elseif words and not vim.list_contains(prompt.options or {}, words) then
        chat:add_to_draft(words)
        chat:note(failure.message .. "\nWhat you wrote is in the draft.", "warning")
      else
        tell.fully(failure.message)
      end
    end)
  end
end

---@param prompt pairls.Prompt
---@param reply string An answer, the number of an option, or nothing to be asked for one.
local function answer_question(prompt, reply)
  local send = sender(prompt)
  ---@param typed string
  local function answer(typed)
    send({ text = typed })
  end
  if prompt.is_secret then
    input.read({ label = "Password", value = "", is_secret = true }, answer)
  elseif reply == "" then
    input.compose("answer", "Answer", answer)
  else
    answer(reply:find("^%d+$") and prompt.options[tonumber(reply)] or reply)
  end
end

---@param decision "allow"|"always"|"edit"|"auto"|"deny"
---@param reason? string
function M.decide(decision, reason)
  local prompt = shown_prompt()
  if prompt and prompt.kind == "question" and decision ~= "deny" then
    answer_question(prompt, "")
  elseif prompt then
    sender(prompt)({ decision = decision, reason = reason ~= "" and reason or nil })
  end
end

function M.deny_with_reason()
  local prompt = shown_prompt()
  if prompt then
    local send = sender(prompt)
    input.compose("reason", "Reason", function(reason)
      send({ decision = "deny", reason = reason })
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
