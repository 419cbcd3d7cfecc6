-- `:Pairls` and its subcommands.

require("pairls.wiring")

local bars = require("pairls.panel.bars")
local chats = require("pairls.chats")
local commit = require("pairls.commit")
local diff = require("pairls.review.diff")
local documents = require("pairls.editor.documents")
local index = require("pairls.index")
local messages = require("pairls.messages")
local panel = require("pairls.panel")
local prompts = require("pairls.prompts")
local review = require("pairls.review")
local rewrite = require("pairls.rewrite")
local server = require("pairls.server")
local tell = require("pairls.tell")

---@class pairls.Call
---@field words string All that follows the subcommand, as it was typed.
---@field first integer
---@field last integer
---@field has_range boolean

---@type table<string, fun(call: pairls.Call)>
local commands = {}

---@param call pairls.Call
---@return pairls.Selection?
local function selection_of(call)
  if not documents.is_file(0) then
    tell.briefly("this buffer is not a file")
    return
  end
  return { path = vim.api.nvim_buf_get_name(0), first_line = call.first, last_line = call.last }
end

---Sends a message or, without one, lets the user write it.
---@param content string
---@param selection? pairls.Selection
local function say(content, selection)
  local chat = chats.current()
  if content == "" then
    chat.selection = selection
    panel.focus()
    return
  end
  panel.open()
  messages.send(chat, content, selection)
end

function commands.ask(call)
  local selection = call.has_range and selection_of(call) or nil
  if selection or not call.has_range then
    say(call.words, selection)
  end
end

---@param call pairls.Call
---@return pairls.Selection?
local function selection_with_problems(call)
  local selection = selection_of(call)
  if selection then
    selection.problems = {}
    for _, diagnostic in ipairs(vim.diagnostic.get(0)) do
      if diagnostic.lnum < call.last and diagnostic.end_lnum + 1 >= call.first then
        table.insert(selection.problems, diagnostic.message)
      end
    end
  end
  return selection
end

function commands.rewrite(call)
  local selection = selection_with_problems(call)
  if selection then
    rewrite.start(selection, call.words)
  end
end

function commands.fix(call)
  local selection = selection_with_problems(call)
  if not selection then
    return
  end
  if #selection.problems == 0 then
    tell.briefly("there is no diagnostic here")
    return
  end
  say(call.words ~= "" and call.words or "Fix this.", selection)
end

function commands.focus()
  prompts.reveal()
  panel.focus()
end

function commands.toggle()
  if panel.is_open() then
    panel.close()
  else
    panel.open()
  end
end

function commands.new(call)
  chats.open()
  say(call.words)
end

function commands.chats()
  vim.ui.select(chats.all, {
    prompt = "Open chats",
    kind = "pairls",
    format_item = bars.describe,
  }, function(chat)
    if chat then
      chats.choose(chat)
      panel.open()
    end
  end)
end

function commands.cancel()
  if not review.stop_streaming() then
    chats.request(chats.current(), "session/cancel", {})
  end
end

function commands.continue()
  panel.open()
  chats.request(chats.current(), "session/resume", {})
end

local SLASH_COMMANDS = "model mode agent provider resume undo redo rewind "
  .. "effort tasks todo autopilot context compact fork delete export title background trust "
  .. "workcopy compare merge branch discard completion"
for name in SLASH_COMMANDS:gmatch("%S+") do
  commands[name] = function(call)
    say(vim.trim(("/%s %s"):format(name, call.words)))
  end
end

for name, decision in pairs({ allow = "allow", always = "always", widen = "edit", auto = "auto", deny = "deny" }) do
  commands[name] = function(call)
    prompts.decide(decision, call.words)
  end
end

function commands.answer(call)
  prompts.answer(call.words)
end

local DECISIONS = { "accept", "reject", "keep", "revert" }
for _, action in ipairs(DECISIONS) do
  commands[action] = function(call)
    review.decide(action, call.words, call.first, call.last)
  end
end

function commands.amend(call)
  review.amend(call.first)
end

for name, direction in pairs({ next = 1, previous = -1 }) do
  commands[name] = function()
    review.when_known(function()
      review.go(direction)
    end)
  end
end

function commands.changes()
  review.when_known(review.list)
end

function commands.diff(call)
  local open = ({ [""] = diff.open, turn = diff.open_turn, rivals = diff.open_rivals })[call.words]
  if open then
    open(chats.current())
  else
    tell.briefly("diff takes `turn`, `rivals` or nothing")
  end
end

commands["commit-message"] = commit.write

for _, name in ipairs({ "search", "symbols" }) do
  commands[name] = function(call)
    index[name](call.words ~= "" and call.words or vim.fn.expand("<cword>"))
  end
end

commands.restart = server.restart

function commands.log()
  vim.cmd("tab sview + " .. vim.fn.fnameescape(vim.lsp.log.get_filename()))
end

function commands.help()
  vim.cmd("botright help pairls-keys")
end

local M = {}

---@param call vim.api.keyset.create_user_command.command_args
function M.run(call)
  local name, words = call.args:match("^%s*(%S*)%s*(.-)%s*$")
  local command = commands[name ~= "" and name or call.range > 0 and "ask" or "focus"]
  if not command then
    tell.briefly(("there is no :Pairls %s; :Pairls ask TEXT sends a message"):format(name), vim.log.levels.WARN)
    return
  end
  command({ words = words, first = call.line1, last = call.line2, has_range = call.range > 0 })
end

---@param typed string The command line, up to the cursor.
---@return string[]
function M.complete(typed)
  local words = vim.split(typed:match("Pa%a*%s+(.*)") or "", "%s+")
  local candidates = #words == 1 and vim.tbl_keys(commands)
    or #words == 2 and vim.list_contains(DECISIONS, words[1]) and { "all", "file" }
    or #words == 2 and words[1] == "autopilot" and { "off", "on" }
    or #words == 2 and words[1] == "diff" and { "rivals", "turn" }
    or #words == 2 and words[1] == "mode" and { "apply", "ask", "auto", "plan" }
    or {}
  table.sort(candidates)
  return vim.tbl_filter(function(candidate)
    return vim.startswith(candidate, words[#words])
  end, candidates)
end

return M
