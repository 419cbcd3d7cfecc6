-- Sends what the user says, and shows the views with which slash commands answer.

local chats = require("pairls.chats")
local input = require("pairls.input")
local screen = require("pairls.editor.screen")
local tell = require("pairls.tell")
local text = require("pairls.text")

local M = {}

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
    input.read(view.fields[index], function(value)
      fill(index + 1, command .. " " .. value)
    end)
  end
  -- The title is to be drawn before the question holds the screen.
  require("pairls.panel").draw()
  vim.cmd.redraw()
  fill(1, view.command)
end

---Keeps what could not be sent, unless it is a key.
---@param chat pairls.Chat
---@param content string
---@param selection? pairls.Selection
local function keep(chat, content, selection)
  local command = text.command_of(content)
  if command then
    chat.failed_command = command ~= "auth" and content or nil
  else
    chat.selection = chat.selection or selection
    chat:add_to_draft(content)
  end
  tell.changed()
end

---Sends a message, a `!command` or a slash command. The last is never shown, since it may hold a key.
---@param chat pairls.Chat
---@param content string
---@param selection? pairls.Selection
function M.send(chat, content, selection)
  chat.has_spoken = chat.has_spoken or not text.command_of(content)
  local message = { content = content, selection = selection or screen.cursor(), screen = screen.describe(content) }
  chats.request(chat, "session/send", message, function(sent, failure)
    if failure then
      keep(chat, content, selection)
      return
    elseif text.command_of(content) then
      chat.failed_command = nil
    end
    chats.refresh_status(chat)
    if sent.switch_to then
      chats.open(sent.switch_to)
      -- In the transcript it would come above the history, which is yet to arrive.
      tell.briefly(sent.view.text or "")
    elseif sent.view and show[sent.view.kind] then
      show[sent.view.kind](chat, sent.view)
    end
    if text.command_of(content) == "delete" then
      chats.drop_deleted()
    end
  end)
end

return M
