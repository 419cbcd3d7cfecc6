-- Keeps the server's copy of each file's buffer current.
--
-- Neovim's own synchronization is not used: its versions start again at each reload, it loses track of a missing final
-- line end, and attaching would run the user's LspAttach hooks in files that have no language server.

local paths = require("pairls.paths")
local server = require("pairls.server")

local TYPING_PAUSE_MS, BYTES_PER_PAUSE_MS = 25, 4000
local LINE_ENDS = { unix = "\n", dos = "\r\n", mac = "\r" }

---@class pairls.Document What the server was last told of a buffer.
---@field buffer integer
---@field path string
---@field uri string
---@field version integer
---@field text string
---@field state string Changes whenever the text may have.
---@field written string? The file's stamp when Neovim last read or wrote it.

local M = {}

---@type table<integer, pairls.Document>
local open = {}
local last_version = 0
local timer = assert(vim.uv.new_timer())

---@param path string
---@return string?
local function stamp(path)
  local stat = vim.uv.fs_stat(path)
  return stat and ("%d.%d %d"):format(stat.mtime.sec, stat.mtime.nsec, stat.size)
end

---@param buffer integer
---@return string
local function state_of(buffer)
  return ("%d %s %s"):format(vim.b[buffer].changedtick, vim.bo[buffer].fileformat, vim.bo[buffer].endofline)
end

---@param buffer integer
---@return string
local function text_of(buffer)
  local line_end = LINE_ENDS[vim.bo[buffer].fileformat]
  local text = table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), line_end)
  return text ~= "" and vim.bo[buffer].endofline and text .. line_end or text
end

---@param buffer integer
---@return boolean
function M.is_file(buffer)
  local name = vim.api.nvim_buf_get_name(buffer)
  return vim.bo[buffer].buftype == ""
    and name ~= ""
    and not name:find("^%a[%w+.-]*://")
    and vim.fn.isdirectory(name) == 0
end

---@param document pairls.Document
---@param is_forced? boolean Whether to report a new version even of the same text.
function M.sync(document, is_forced)
  local state = state_of(document.buffer)
  local text = state == document.state and document.text or text_of(document.buffer)
  document.state = state
  if text ~= document.text or is_forced then
    last_version = last_version + 1
    document.text, document.version = text, last_version
    server.notify("textDocument/didChange", {
      textDocument = { uri = document.uri, version = document.version },
      contentChanges = { { text = text } },
    })
  end
end

---@param buffer integer
local function close(buffer)
  if open[buffer] then
    server.notify("textDocument/didClose", { textDocument = { uri = open[buffer].uri } })
    open[buffer] = nil
  end
end

---Reports all typing that has not been reported yet.
function M.flush()
  for buffer, document in pairs(open) do
    if vim.api.nvim_buf_is_loaded(buffer) then
      M.sync(document)
    else
      close(buffer)
    end
  end
end

---How long typing goes unreported. Whole texts are sent, so a larger one waits for a longer pause.
---@param document pairls.Document
---@return integer
function M.pause_ms(document)
  return TYPING_PAUSE_MS + math.floor(#document.text / BYTES_PER_PAUSE_MS)
end

---Follows a buffer under its present name. An unlisted one is some plugin's, and an edit to it would go unseen.
---@param buffer integer
local function follow(buffer)
  local path = vim.api.nvim_buf_get_name(buffer)
  if open[buffer] and open[buffer].path == path then
    return
  end
  close(buffer)
  local is_users = vim.api.nvim_buf_is_loaded(buffer) and vim.bo[buffer].buflisted
  if not (is_users and M.is_file(buffer)) or vim.bo[buffer].binary then
    return
  end
  last_version = last_version + 1
  local uri, text, version = vim.uri_from_fname(path), text_of(buffer), last_version
  local document = { buffer = buffer, path = path, uri = uri, version = version, text = text, state = state_of(buffer) }
  document.written = stamp(path)
  open[buffer] = document
  server.notify("textDocument/didOpen", {
    textDocument = { uri = uri, languageId = vim.bo[buffer].filetype, version = version, text = text },
  })
  local function on_change()
    timer:start(M.pause_ms(document), 0, vim.schedule_wrap(M.flush))
    return open[buffer] ~= document
  end
  vim.api.nvim_buf_attach(buffer, false, { on_lines = on_change, on_reload = on_change })
end

---@param document pairls.Document
function M.saved(document)
  document.written = stamp(document.path)
  M.sync(document)
  server.notify("textDocument/didSave", { textDocument = { uri = document.uri } })
end

---Whether another program has written the file since Neovim read or wrote it.
---@param document pairls.Document
---@return boolean
function M.is_behind_disk(document)
  local now = stamp(document.path)
  return now ~= nil and now ~= document.written
end

---Has Neovim compare a buffer with its file, asking nothing: a clean one is loaded again, and a dirty one left alone.
---@param document pairls.Document
function M.check_disk(document)
  local buffer, is_behind = document.buffer, false
  local listener = vim.api.nvim_create_autocmd("FileChangedShell", {
    buffer = buffer,
    callback = function()
      is_behind = vim.v.fcs_reason == "conflict"
      vim.v.fcs_choice = (vim.bo[buffer].modified or vim.v.fcs_reason == "deleted") and "" or "reload"
    end,
  })
  vim.cmd("silent! checktime " .. buffer)
  vim.api.nvim_del_autocmd(listener)
  document.written = not is_behind and stamp(document.path) or nil
  M.sync(open[buffer] or document)
end

---@param buffer integer
---@return pairls.Document?
function M.of(buffer)
  return open[buffer]
end

---@param uri string
---@return pairls.Document?
function M.find(uri)
  local path = vim.uri_to_fname(uri)
  return vim.iter(vim.tbl_values(open)):find(function(document)
    return paths.is_same(document.path, path)
  end)
end

function M.start()
  local group = vim.api.nvim_create_augroup("pairls.documents", {})
  ---@param events vim.api.keyset.events[]
  ---@param handle fun(buffer: integer, file: string)
  local function on(events, handle)
    vim.api.nvim_create_autocmd(events, {
      group = group,
      callback = function(event)
        handle(event.buf, event.match)
      end,
    })
  end
  on({ "BufNewFile", "BufEnter", "BufAdd", "BufFilePost" }, follow)
  on({ "BufUnload" }, close)
  on({ "BufReadPost" }, function(buffer)
    follow(buffer)
    if open[buffer] then
      open[buffer].written = stamp(open[buffer].path)
    end
  end)
  on({ "BufWritePost" }, function(buffer, file)
    follow(buffer)
    if open[buffer] and paths.is_same(open[buffer].path, file) then
      M.saved(open[buffer])
    end
  end)
  vim.iter(vim.api.nvim_list_bufs()):each(follow)
  -- Their files may have changed before anyone kept track.
  vim.iter(vim.tbl_values(open)):each(M.check_disk)
end

function M.stop()
  vim.api.nvim_create_augroup("pairls.documents", {})
  open = {}
end

return M
