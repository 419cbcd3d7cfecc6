-- Connects what the server sends to the modules that deal with it. Loading this readies the plugin.

local chats = require("pairls.chats")
local diagnostics = require("pairls.editor.diagnostics")
local documents = require("pairls.editor.documents")
local edits = require("pairls.editor.edits")
local files = require("pairls.editor.files")
local ghost = require("pairls.suggest.ghost")
local hunks = require("pairls.review.hunks")
local languages = require("pairls.editor.languages")
local marks = require("pairls.review.marks")
local next_edit = require("pairls.suggest.next_edit")
local panel = require("pairls.panel")
local quickfix = require("pairls.review.quickfix")
local recovery = require("pairls.recovery")
local server = require("pairls.server")
local tell = require("pairls.tell")

---@param handle fun(params: any): any
---@return lsp.Handler
local function handler(handle)
  return function(_, params)
    local result = handle(server.without_nulls(params))
    return result == nil and vim.NIL or result
  end
end

---@param changed pairls.TranscriptChanged
local function on_transcript(changed)
  local chat = chats.find(changed.session)
  local before, seen = chat and chat.state.prompts[#chat.state.prompts], chat and chat.last_number
  chats.receive(changed)
  if not chat or changed.page or panel.shows(chat) then
    return
  end
  local prompt, last = chat.state.prompts[#chat.state.prompts], chat.entries[#chat.entries]
  if prompt and prompt.id ~= (before and before.id) then
    tell.briefly("waiting for your answer; see :Pairls", vim.log.levels.WARN)
  elseif last and last.item.kind == "ending" and last.item.id > seen then
    tell.briefly(("%s: %s"):format(last.item.outcome, chat:title()))
  end
end

---@param params { uri: string, hunks: pairls.Hunk[] }
local function on_hunks(params)
  marks.draw_file(hunks.set(params.uri, params.hunks))
  quickfix.refresh()
  tell.changed()
end

---@param params lsp.ShowMessageParams
local function on_message(params)
  local message = params.message:gsub("^pairls: ", "")
  chats.current():note(message, params.type <= vim.lsp.protocol.MessageType.Warning and "warning" or "info")
  if not panel.is_open() then
    tell.briefly(message)
  end
end

---@param problem? string
local function on_lost(problem)
  documents.stop()
  ghost.hide()
  next_edit.hide()
  hunks.set_all({})
  marks.draw_all()
  quickfix.refresh()
  chats.disconnect(problem)
  if problem and not panel.is_open() then
    tell.fully(problem)
  end
end

server.listener = {
  handlers = {
    ["pairls/transcript"] = handler(on_transcript),
    ["pairls/hunks"] = handler(on_hunks),
    ["pairls/buffers/save"] = handler(files.save),
    ["pairls/buffers/reload"] = handler(files.reload),
    ["pairls/language/diagnostics"] = handler(diagnostics.report),
    ["pairls/language/request"] = handler(languages.ask),
    ["workspace/applyEdit"] = handler(edits.apply),
    ["window/showMessage"] = handler(on_message),
  },
  on_ready = function()
    documents.start()
    chats.reconnect()
  end,
  on_lost = on_lost,
  before_request = documents.flush,
}

require("pairls.highlights").define()
diagnostics.watch()
ghost.watch()
marks.watch()
next_edit.watch()
panel.watch()
recovery.watch()
