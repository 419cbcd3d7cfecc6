-- The edit that the user is likely to make next. It is offered in Normal mode, when their own change is complete.

local Asker = require("pairls.suggest.asker")
local config = require("pairls.config")
local documents = require("pairls.editor.documents")
local keys = require("pairls.suggest.keys")
local paths = require("pairls.paths")
local places = require("pairls.editor.places")
local server = require("pairls.server")
local text = require("pairls.text")

local NAMESPACE = vim.api.nvim_create_namespace("pairls.next_edit")

---@class pairls.NextEdit
---@field text string
---@field textDocument { uri: string, version: integer? }
---@field range lsp.Range

---@class pairls.Offer
---@field edit pairls.NextEdit
---@field buffer integer Where it shows, which need not be where the edit is.
---@field tick integer
---@field give_back fun()

local M = {}

local asker = Asker.new("pairls/edit/next")
---@type pairls.Offer?
local offer

function M.hide()
  asker:cancel()
  if offer then
    offer.give_back()
    if vim.api.nvim_buf_is_valid(offer.buffer) then
      vim.api.nvim_buf_clear_namespace(offer.buffer, NAMESPACE, 0, -1)
    end
    offer = nil
  end
end

---@return pairls.NextEdit? edit The one on offer, unless a buffer has changed since.
local function current()
  if not (offer and offer.buffer == vim.api.nvim_get_current_buf() and offer.tick == vim.b.changedtick) then
    return nil
  end
  local named = offer.edit.textDocument
  local document = documents.find(named.uri)
  return (not named.version or document and document.version == named.version) and offer.edit or nil
end

---@param edit pairls.NextEdit
---@return boolean
local function is_in_buffer(edit)
  local path = vim.uri_to_fname(edit.textDocument.uri)
  return paths.key(path) == paths.key(vim.api.nvim_buf_get_name(0))
end

---@param edit pairls.NextEdit
---@return boolean
local function is_at_cursor(edit)
  local row = vim.fn.line(".") - 1
  return is_in_buffer(edit) and edit.range.start.line <= row and row <= edit.range["end"].line
end

---A position after the final line end is taken to be before it, since a buffer does not hold that.
---@param position lsp.Position
---@return integer row
---@return integer column
local function in_buffer(position)
  local row = math.min(position.line, vim.fn.line("$") - 1)
  local length = #vim.fn.getline(row + 1)
  return row, row < position.line and length or math.min(position.character, length)
end

---@param edit pairls.NextEdit
---@return string[]
local function new_lines(edit)
  local lines = vim.split(edit.text, "\r?\n")
  if edit.range.start.line >= vim.fn.line("$") then
    table.insert(lines, 1, "")
  end
  if edit.range["end"].line >= vim.fn.line("$") and #lines > 1 and lines[#lines] == "" then
    table.remove(lines)
  end
  return lines
end

---@param edit pairls.NextEdit
local function draw_change(edit)
  local row, column = in_buffer(edit.range.start)
  local end_row, end_column = in_buffer(edit.range["end"])
  local lines, tab = new_lines(edit), (" "):rep(vim.bo.tabstop)
  local removed = { end_row = end_row, end_col = end_column, hl_group = "PairlsRemovedText" }
  vim.api.nvim_buf_set_extmark(0, NAMESPACE, row, column, removed)
  if #lines == 1 then
    local added = { { (lines[1]:gsub("\t", tab)), "PairlsAddedText" } }
    vim.api.nvim_buf_set_extmark(0, NAMESPACE, end_row, end_column, { virt_text = added, virt_text_pos = "inline" })
    return
  end
  lines[1] = vim.fn.getline(row + 1):sub(1, column) .. lines[1]
  lines[#lines] = lines[#lines] .. vim.fn.getline(end_row + 1):sub(end_column + 1)
  local added = vim.tbl_map(function(line)
    return { { (line:gsub("\t", tab)), "PairlsAdded" } }
  end, lines)
  vim.api.nvim_buf_set_extmark(0, NAMESPACE, end_row, 0, { virt_lines = added })
end

---The hint stays on the cursor's line, so that the key is never taken unseen.
local function draw()
  local edit = current()
  if not edit then
    M.hide()
    return
  end
  vim.api.nvim_buf_clear_namespace(0, NAMESPACE, 0, -1)
  local line = edit.range.start.line + 1
  local place = ("%s:%d"):format(text.file_name(vim.uri_to_fname(edit.textDocument.uri)), line)
  if is_in_buffer(edit) then
    place = "line " .. line
    draw_change(edit)
  end
  local key = vim.fn.keytrans(vim.keycode(config.options.take.all)):gsub("^<(.*)>$", "%1")
  local hint =
    { { " " .. key, "PairlsKey" }, { is_at_cursor(edit) and " takes it" or " → " .. place, "PairlsMuted" } }
  -- Beside a long line it would be cut off.
  local room = vim.fn.winwidth(0) - vim.fn.getwininfo(vim.fn.win_getid())[1].textoff - vim.fn.virtcol("$")
  local fits = vim.api.nvim_strwidth(hint[1][1] .. hint[2][1] .. (is_at_cursor(edit) and edit.text or "")) < room
  local options = fits and { virt_text = hint, hl_mode = "combine" }
    or { virt_lines = { hint }, virt_lines_above = vim.fn.line(".") > vim.fn.line("w0") }
  vim.api.nvim_buf_set_extmark(0, NAMESPACE, vim.fn.line(".") - 1, 0, options)
end

---@type fun(edit: pairls.NextEdit)
local show

---@return boolean
local function go_or_take()
  local edit = current()
  local is_there = edit and is_at_cursor(edit)
  M.hide()
  if edit and is_there then
    local row, column = in_buffer(edit.range.start)
    local end_row, end_column = in_buffer(edit.range["end"])
    vim.api.nvim_buf_set_text(0, row, column, end_row, end_column, new_lines(edit))
    vim.fn.cursor(row + 1, column + 1)
  elseif edit then
    places.go(vim.uri_to_fname(edit.textDocument.uri), edit.range.start.line + 1, edit.range.start.character + 1)
    show(edit)
  end
  return edit ~= nil
end

---@return boolean
local function dismiss()
  local was_shown = current() ~= nil
  M.hide()
  if was_shown then
    server.request("completion/dismiss", {}, function() end)
  end
  return was_shown
end

function show(edit)
  local give_back = keys.borrow("n", { [config.options.take.all] = go_or_take, ["<Esc>"] = dismiss })
  offer = { edit = edit, buffer = vim.api.nvim_get_current_buf(), tick = vim.b.changedtick, give_back = give_back }
  draw()
end

local function ask()
  -- Entering a buffer that has changed meanwhile counts as a change too.
  if current() then
    return
  end
  M.hide()
  if config.options.next_edits then
    asker:ask({}, function(answer)
      if answer.edits[1] and vim.startswith(vim.fn.mode(), "n") then
        show(answer.edits[1])
      end
    end)
  end
end

function M.watch()
  local group = vim.api.nvim_create_augroup("pairls.next_edit", {})
  -- A write moves `changedtick` too.
  vim.api.nvim_create_autocmd({ "TextChanged", "BufWritePost" }, { group = group, callback = ask })
  vim.api.nvim_create_autocmd("ModeChanged", { group = group, pattern = "[iR]*:n", callback = ask })
  vim.api.nvim_create_autocmd({ "InsertEnter", "BufLeave" }, { group = group, callback = M.hide })
  vim.api.nvim_create_autocmd("CursorMoved", {
    group = group,
    callback = function()
      if offer then
        draw()
      end
    end,
  })
end

return M
