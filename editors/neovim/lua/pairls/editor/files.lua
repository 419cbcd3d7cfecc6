-- Saves, reloads, renames and deletes the files of open buffers, without ever asking the user a question.

local documents = require("pairls.editor.documents")
local paths = require("pairls.paths")

local M = {}

---Writes a buffer as it is: with no formatter of the user's, and no final line end added.
---@param buffer integer
---@return boolean
local function write(buffer)
  local fixes_end = vim.bo[buffer].fixendofline
  vim.bo[buffer].fixendofline = false
  vim.api.nvim_buf_call(buffer, function()
    vim.cmd("silent! noautocmd lockmarks write")
  end)
  vim.bo[buffer].fixendofline = fixes_end
  return not vim.bo[buffer].modified
end

---Neovim writes a stand-in for each character that the file's encoding lacks, and only then complains.
---@param document pairls.Document
---@return boolean
local function fits_encoding(document)
  local encoding = vim.bo[document.buffer].fileencoding
  local encoded = encoding ~= "" and vim.iconv(document.text, "utf-8", encoding)
  return not encoded or vim.iconv(encoded, encoding, "utf-8") == document.text
end

---@param document pairls.Document
---@return boolean
local function save(document)
  local buffer = document.buffer
  if not vim.bo[buffer].modified then
    return true
  end
  documents.sync(document)
  if vim.bo[buffer].readonly or documents.is_behind_disk(document) or not fits_encoding(document) then
    return false
  end
  local is_saved = write(buffer)
  if is_saved then
    documents.saved(document)
  end
  return is_saved
end

---Loads a buffer again if its file has changed, unless it has unsaved text.
---@param document pairls.Document
---@return boolean is_current
function M.catch_up(document)
  if documents.is_behind_disk(document) and not vim.bo[document.buffer].modified then
    documents.check_disk(document)
  end
  return not documents.is_behind_disk(document)
end

---@param uris string[]
---@param act fun(document: pairls.Document): boolean
---@return boolean
local function for_all(uris, act)
  local is_done = true
  for _, uri in ipairs(uris) do
    local document = documents.find(uri)
    is_done = (not document or act(document)) and is_done
  end
  return is_done
end

---@param params { uris: string[] }
---@return boolean
function M.save(params)
  return for_all(params.uris, save)
end

---@param params { uris: string[] }
---@return boolean
function M.reload(params)
  return for_all(params.uris, M.catch_up)
end

---The buffers of a file, or of the files in a folder. It fails if one has unsaved text.
---@param path string
---@return integer[]
local function clean_buffers(path)
  return vim.tbl_filter(function(buffer)
    local name = vim.api.nvim_buf_get_name(buffer)
    local is_within = vim.api.nvim_buf_is_loaded(buffer) and paths.is_within(name, path)
    assert(not (is_within and vim.bo[buffer].modified), name .. " has unsaved changes")
    return is_within
  end, vim.api.nvim_list_bufs())
end

---Deletes a buffer and keeps its windows, which show its successor.
---@param buffer integer
---@param successor? integer Without one, an empty buffer.
local function replace(buffer, successor)
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    local view = vim.api.nvim_win_call(window, vim.fn.winsaveview)
    successor = successor or vim.api.nvim_create_buf(true, false)
    vim.api.nvim_win_set_buf(window, successor)
    vim.api.nvim_win_call(window, function()
      vim.fn.winrestview(view)
    end)
  end
  if vim.api.nvim_buf_is_valid(buffer) then
    vim.api.nvim_buf_delete(buffer, {})
  end
end

---@param change lsp.RenameFile
function M.rename(change)
  local from, to = vim.uri_to_fname(change.oldUri), vim.uri_to_fname(change.newUri)
  local buffers = clean_buffers(from)
  assert(not vim.uv.fs_lstat(to), to .. " exists")
  assert(vim.uv.fs_rename(from, to))
  -- A buffer that is only given a new name cannot be written without `!`, so the file is opened afresh.
  for _, buffer in ipairs(buffers) do
    local successor = vim.fn.bufadd(vim.fn.fnamemodify(to .. vim.api.nvim_buf_get_name(buffer):sub(#from + 1), ":."))
    vim.bo[successor].buflisted = vim.bo[buffer].buflisted
    vim.fn.bufload(successor)
    replace(buffer, successor)
  end
end

---@param change lsp.DeleteFile
function M.delete(change)
  local path = vim.uri_to_fname(change.uri)
  local buffers = clean_buffers(path)
  assert(vim.uv.fs_unlink(path))
  for _, buffer in ipairs(buffers) do
    replace(buffer)
  end
end

return M
