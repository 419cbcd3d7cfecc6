-- A chat's buffer. Each drawing rewrites it only from the first block that has changed.

local entries = require("pairls.panel.entries")
local footer = require("pairls.panel.footer")
local keys = require("pairls.keys")

local NAMESPACE = vim.api.nvim_create_namespace("pairls.transcript")

---@class pairls.Placed
---@field block pairls.Block
---@field row integer Where it starts, from 0.
---@field entry? pairls.Entry

---@class pairls.Transcript
---@field buffer integer
---@field placed pairls.Placed[]

local M = {}

---@param chat pairls.Chat
---@return pairls.Placed[]
local function lay_out(chat)
  local placed, row = {}, 0
  ---@param block pairls.Block
  ---@param entry? pairls.Entry
  local function place(block, entry)
    if #block.lines > 0 then
      local last = placed[#placed]
      local is_tight = not last or entries.folds(entry) and entries.folds(last.entry)
      row = row + (is_tight and 0 or 1)
      table.insert(placed, { block = block, row = row, entry = entry })
      row = row + #block.lines
    end
  end
  for _, entry in ipairs(chat.entries) do
    place(entries.block(entry), entry)
  end
  place(footer.block(chat))
  return placed
end

---Lines that stay the same are left alone, and with them the user's cursor and selection.
---@param buffer integer
---@param row integer
---@param lines string[]
local function set_tail(buffer, row, lines)
  local old, same = vim.api.nvim_buf_get_lines(buffer, row, -1, false), 0
  while same < #lines and old[same + 1] == lines[same + 1] do
    same = same + 1
  end
  if same < #old or same < #lines then
    vim.bo[buffer].modifiable = true
    vim.api.nvim_buf_set_lines(buffer, row + same, -1, false, vim.list_slice(lines, same + 1))
    vim.bo[buffer].modifiable, vim.bo[buffer].modified = false, false
  end
end

---@param chat pairls.Chat
function M.draw(chat)
  local buffer = M.buffer(chat)
  local old, new, kept = chat.transcript.placed, lay_out(chat), 0
  while new[kept + 1] and old[kept + 1] and new[kept + 1].block == old[kept + 1].block do
    kept = kept + 1
  end
  local first_row, changed = kept > 0 and new[kept].row + #new[kept].block.lines or 0, vim.list_slice(new, kept + 1)
  local lines = {}
  for _, placed in ipairs(changed) do
    if first_row + #lines < placed.row then
      table.insert(lines, "")
    end
    vim.list_extend(lines, placed.block.lines)
  end
  vim.api.nvim_buf_clear_namespace(buffer, NAMESPACE, first_row, -1)
  set_tail(buffer, first_row, lines)
  for _, placed in ipairs(changed) do
    for _, mark in ipairs(placed.block.marks) do
      local row, options = placed.row + mark.row, mark.options
      options.end_row, options.strict = mark.height and row + mark.height, false
      vim.api.nvim_buf_set_extmark(buffer, NAMESPACE, row, mark.column, options)
    end
  end
  chat.transcript.placed = new
end

---@param chat pairls.Chat
local function toggle_fold(chat)
  local here = vim.iter(chat.transcript.placed):rfind(function(placed)
    return placed.row < vim.fn.line(".")
  end)
  if here and entries.folds(here.entry) then
    here.entry.is_open, here.entry.block = not here.entry.is_open, nil
    M.draw(chat)
    vim.api.nvim_win_set_cursor(0, { here.row + 1, 0 })
  end
end

---@param chat pairls.Chat
---@param is_open boolean
local function fold_all(chat, is_open)
  for entry in vim.iter(chat.entries):filter(entries.folds) do
    entry.is_open, entry.block = is_open, nil
  end
  M.draw(chat)
end

---The chat's buffer, which is made if it is missing.
---@param chat pairls.Chat
---@return integer
function M.buffer(chat)
  if chat.transcript and vim.api.nvim_buf_is_loaded(chat.transcript.buffer) then
    return chat.transcript.buffer
  end
  local buffer = vim.api.nvim_create_buf(false, true)
  chat.transcript = { buffer = buffer, placed = {} }
  vim.api.nvim_buf_set_name(buffer, "pairls://chat/" .. buffer)
  vim.bo[buffer].undolevels, vim.bo[buffer].modifiable = -1, false
  -- A wrapped list item or tool call hangs under its own text.
  vim.bo[buffer].formatlistpat = [[^\s*\([-*+]\|\d\+\.\|[▸▾] [●✓✗]\) ]]
  keys.map_in_panel(buffer)
  for _, key in ipairs({ "<CR>", "<Tab>", "za" }) do
    vim.keymap.set("n", key, function()
      toggle_fold(chat)
    end, { buffer = buffer, desc = "Fold or unfold" })
  end
  for key, is_open in pairs({ zR = true, zM = false }) do
    vim.keymap.set("n", key, function()
      fold_all(chat, is_open)
    end, { buffer = buffer, desc = is_open and "Unfold all" or "Fold all" })
  end
  for _, key in ipairs({ "i", "a", "o" }) do
    vim.keymap.set("n", key, "<Cmd>Pairls focus<CR>", { buffer = buffer, desc = "Write a message" })
  end
  vim.bo[buffer].filetype = "pairls"
  return buffer
end

return M
