-- Sends what the user says, and shows the views with which slash commands answer.

local chats = require("pairls.chats")
local screen = require("pairls.editor.screen")
local tell = require("pairls.tell")
local text = require("pairls.text")

local M = {}

---Asks for one line. A secret is typed hidden, and reaches no buffer or history.
---@param field pairls.Field
---@param done fun(value: string) Not called if the user gives up.
function M.read(field, done)
  local prompt = text.one_line(field.label) .. ": "
  ---@param value string?
  local function on_input(value)
    if value and value ~= "" then
      done(value)
    end
  end
  if field.is_secret then
    local is_typed, secret = pcall(vim.fn.inputsecret, prompt)
    on_input(is_typed and secret or nil)
  else
    vim.ui.input({ prompt = prompt, default = field.value }, on_input)
  end
end

---@type table<string, fun(chat: pairls.Chat, view: pairls.View)>
local show = {}

function show.markdown(chat, view)
  chat:add({ kind = "view", fallback = view })
end

show.table = show.markdown

function show.picker(chat, view)
  vim.ui.select(view.choices, {
    prompt = text.one_line(view.title),
    kind = "pairls",
    format_item = function(choice)
      return text.one_line(choice.detail == "" and choice.label or choice.label .. " · " .. choice.detail)
    end,
  }, function(choice)
    if choice then
      M.send(chat, choice.command)
    end
  end)
end

function show.form(chat, view)
  chat:note(view.title .. ".", "info")
  ---@param index integer
  ---@param command string
  local function fill(index, command)
    if not view.fields[index] then
      M.send(chat, command)
      return
    end
    M.read(view.fields[index], function(value)
      fill(index + 1, command .. " " .. value)
    end)
  end
  -- The title is to be drawn before the question holds the screen.
  require("pairls.panel").draw()
  vim.cmd.redraw()
  fill(1, view.command)
end

---Sends a message, a `!command` or a slash command. The last is never shown, since it may hold a key.
---@param chat pairls.Chat
---@param content string
---@param selection? pairls.Selection
---@param on_failure? fun()
function M.send(chat, content, selection, on_failure)
  chat.has_spoken = chat.has_spoken or not content:find("^%s*/")
  local message = { content = content, selection = selection or screen.cursor(), screen = screen.describe(content) }
  chats.request(chat, "session/send", message, function(sent, failure)
    if failure then
      if on_failure then
        on_failure()
      end
      return
    end
    chats.refresh_status(chat)
    if sent.switch_to then
      chats.open(sent.switch_to)
      -- In the transcript it would come above the history, which is yet to arrive.
      tell.briefly(sent.view.text or "")
    elseif sent.view and show[sent.view.kind] then
      show[sent.view.kind](chat, sent.view)
    end
    if content:find("^%s*/delete%s") then
      chats.drop_deleted()
    end
  end)
end

return M
