-- `workspace/applyEdit`. Neovim's own handler claims success for edits that it skips, and checks few versions.

local documents = require("pairls.editor.documents")
local files = require("pairls.editor.files")
local text = require("pairls.text")

---@diagnostic disable-next-line: deprecated
local diff = vim.text.diff or vim.diff

local LINE_BREAKS = { unix = "\n", dos = "\r?\n", mac = "[\r\n]" }

local M = {}

---@param old string
---@param edits lsp.TextEdit[] Sorted, with positions in bytes.
---@return string
local function edited(old, edits)
  local starts = { 0 }
  for ending, after in old:gmatch("([\r\n])()") do
    if ending == "\n" or old:sub(after, after) ~= "\n" then
      table.insert(starts, after - 1)
    end
  end
  ---@param position lsp.Position
  ---@return integer
  local function offset(position)
    return math.min((starts[position.line + 1] or #old) + position.character, #old)
  end
  local parts, done = {}, 0
  for _, edit in ipairs(edits) do
    assert(offset(edit.range.start) >= done, "the edits overlap")
    vim.list_extend(parts, { old:sub(done + 1, offset(edit.range.start)), edit.newText })
    done = offset(edit.range["end"])
  end
  return table.concat(parts) .. old:sub(done + 1)
end

---Changes only what differs, so that marks, folds and cursors stay with their text.
---@param buffer integer
---@param new string[]
local function set_lines(buffer, new)
  local old = vim.api.nvim_buf_get_lines(buffer, 0, -1, true)
  local runs = diff(table.concat(old, "\n") .. "\n", table.concat(new, "\n") .. "\n", { result_type = "indices" })
  ---@cast runs integer[][]
  for run in vim.iter(runs):rev() do
    local old_first, old_count, new_first, new_count = unpack(run)
    local row, paired = old_count == 0 and old_first or old_first - 1, math.min(old_count, new_count)
    if old_count ~= new_count then
      local rest = vim.list_slice(new, new_first + paired, new_first + new_count - 1)
      vim.api.nvim_buf_set_lines(buffer, row + paired, row + old_count, true, rest)
    end
    for index = 0, paired - 1 do
      local was, now = old[old_first + index], new[new_first + index]
      local head, tail = text.shared_ends(was, now)
      vim.api.nvim_buf_set_text(buffer, row + index, head, row + index, #was - tail, { now:sub(head + 1, #now - tail) })
    end
  end
end

---@param buffer integer
local function end_undo_step(buffer)
  vim.api.nvim_buf_call(buffer, function()
    vim.cmd("noautocmd let &l:undolevels = &l:undolevels")
  end)
end

---@param change lsp.TextDocumentEdit
local function edit_document(change)
  local document = documents.find(change.textDocument.uri) or error("the file is not open", 0)
  local buffer = document.buffer
  -- Edited as it is, a buffer that is behind its file could not be saved without a question.
  files.catch_up(document)
  local is_same = documents.find(document.uri) == document and document.version == change.textDocument.version
  assert(is_same, "the buffer has changed")
  assert(vim.bo[buffer].modifiable, "the buffer is not modifiable")

  local new = edited(document.text, change.edits)
  local lines = vim.split(new, LINE_BREAKS[vim.bo[buffer].fileformat])
  local has_final_end = #lines > 1 and lines[#lines] == ""
  if has_final_end then
    table.remove(lines)
  end

  end_undo_step(buffer)
  set_lines(buffer, lines)
  end_undo_step(buffer)
  if new ~= "" and vim.bo[buffer].endofline ~= has_final_end then
    vim.bo[buffer].endofline, vim.bo[buffer].modified = has_final_end, true
  end
  documents.sync(document, true)
end

---@param params lsp.ApplyWorkspaceEditParams
---@return lsp.ApplyWorkspaceEditResult
function M.apply(params)
  documents.flush()
  for index, change in ipairs(params.edit.documentChanges) do
    local operations = { edit = edit_document, rename = files.rename, delete = files.delete }
    local is_done, reason = pcall(operations[change.kind or "edit"], change)
    if not is_done then
      return { applied = false, failureReason = tostring(reason), failedChange = index - 1 }
    end
  end
  return { applied = true }
end

return M
