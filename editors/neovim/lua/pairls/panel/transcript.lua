-- A chat's buffer. Each drawing rewrites only the blocks that have changed.

local Block = require("pairls.panel.block")
local Chat = require("pairls.chat")
local chats = require("pairls.chats")
local entries = require("pairls.panel.entries")
local footer = require("pairls.panel.footer")
local keys = require("pairls.keys")

local NAMESPACE = vim.api.nvim_create_namespace("pairls.transcript")
local EARLIER = Block.new():text("⋯ Press Enter here for earlier messages", "PairlsMuted")

---@class pairls.Placed
---@field block pairls.Block
---@field row integer Where it starts, from 0.
---@field gap integer How many blank lines are above it.
---@field entry? pairls.Entry
---@field mark_ids? integer[]

---@class pairls.Transcript
---@field buffer integer
---@field placed pairls.Placed[]
---@field dimming? integer The mark over what a handover has left behind.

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
      local gap = (not last or entries.is_step(entry) and entries.is_step(last.entry)) and 0 or 1
      row = row + gap
      table.insert(placed, { block = block, row = row, gap = gap, entry = entry })
      row = row + #block.lines
    end
  end
  if chat.earlier then
    place(EARLIER)
  end
  for _, entry in ipairs(chat.entries) do
    place(entries.block(entry), entry)
  end
  -- A prompt may be about this very list, and needs the room.
  if chat.todos and not chat.state.prompts[1] then
    place(entries.block(chat.todos), chat.todos)
  end
  place(footer.block(chat))
  return placed
end

---Lines that stay the same are left alone, and with them the user's cursor and selection.
---@param buffer integer
---@param first integer
---@param last integer Exclusive, or -1.
---@param lines string[]
local function set_lines(buffer, first, last, lines)
  local old, head, tail = vim.api.nvim_buf_get_lines(buffer, first, last, false), 0, 0
  local most = math.min(#old, #lines)
  while head < most and old[head + 1] == lines[head + 1] do
    head = head + 1
  end
  while tail < most - head and old[#old - tail] == lines[#lines - tail] do
    tail = tail + 1
  end
  if head + tail < math.max(#old, #lines) then
    local changed = vim.list_slice(lines, head + 1, #lines - tail)
    vim.bo[buffer].modifiable = true
    vim.api.nvim_buf_set_lines(buffer, first + head, first + #old - tail, false, changed)
    vim.bo[buffer].modifiable, vim.bo[buffer].modified = false, false
  end
end

---@param buffer integer
---@param placed? pairls.Placed
local function unmark(buffer, placed)
  for _, id in ipairs(placed and placed.mark_ids or {}) do
    vim.api.nvim_buf_del_extmark(buffer, NAMESPACE, id)
  end
end

---Puts a block where `old` is, or else at the end. All above it must be in place.
---@param buffer integer
---@param old? pairls.Placed
---@param new pairls.Placed
local function replace(buffer, old, new)
  local first, lines = new.row - new.gap, vim.list_extend(new.gap > 0 and { "" } or {}, new.block.lines)
  unmark(buffer, old)
  set_lines(buffer, first, old and first + old.gap + #old.block.lines or -1, lines)
  new.mark_ids = {}
  for index, mark in ipairs(new.block.marks) do
    local row, options = new.row + mark.row, mark.options
    options.end_row, options.strict = mark.height and row + mark.height, false
    new.mark_ids[index] = vim.api.nvim_buf_set_extmark(buffer, NAMESPACE, row, mark.column, options)
  end
end

---@param chat pairls.Chat
local function dim_before_handover(chat)
  local transcript, end_row = assert(chat.transcript, "it is being drawn"), 0
  for _, placed in ipairs(transcript.placed) do
    if placed.entry and not placed.entry.is_note and placed.entry.item.id == chat.state.context_start then
      end_row = placed.row
    end
  end
  if end_row > 0 or transcript.dimming then
    local options = { id = transcript.dimming, end_row = end_row, hl_group = "PairlsHandedOver", priority = 5000 }
    transcript.dimming = vim.api.nvim_buf_set_extmark(transcript.buffer, NAMESPACE, 0, 0, options)
  end
end

---@param chat pairls.Chat
function M.draw(chat)
  local buffer = M.buffer(chat)
  local old, new = chat.transcript.placed, lay_out(chat)
  for index, placed in ipairs(new) do
    local before = old[index]
    if before and before.block == placed.block and before.gap == placed.gap then
      placed.mark_ids = before.mark_ids
    else
      replace(buffer, before, placed)
    end
  end
  for index = #new + 1, #old do
    unmark(buffer, old[index])
  end
  if #old > #new then
    set_lines(buffer, #new > 0 and new[#new].row + #new[#new].block.lines or 0, -1, {})
  end
  chat.transcript.placed = new
  dim_before_handover(chat)
end

---Folds or unfolds the innermost entry at the cursor. A turn's end unfolds to its diff.
---@param chat pairls.Chat
local function toggle_fold(chat)
  local row = vim.fn.line(".") - 1
  local here = vim.iter(chat.transcript.placed):rfind(function(placed)
    return placed.row <= row
  end)
  if here and here.block == EARLIER then
    chats.load_earlier(chat)
  elseif here and here.entry and here.entry.item.kind == "ending" and here.entry.item.turn then
    require("pairls.review.diff").open(chat, here.entry.item.turn)
  end
  for _, fold in ipairs(here and here.block.folds or {}) do
    local first = here.row + fold.row
    if first <= row and row < first + fold.height then
      fold.entry.is_open = not fold.entry.is_open
      Chat.touch(fold.entry)
      M.draw(chat)
      vim.fn.cursor(first + 1, 1)
      return
    end
  end
end

---@param chat pairls.Chat
---@param is_open boolean
local function fold_all(chat, is_open)
  for _, entry in ipairs(vim.list_extend(vim.tbl_values(chat.by_id), { chat.todos })) do
    if entries.folds(entry) then
      entry.is_open, entry.block = is_open, nil
    end
  end
  M.draw(chat)
end

---For 'statuscolumn'. Unlike the sign column, it carries a bar down the rows of a wrapped line.
---@return string
function M.margin()
  local row = vim.v.lnum - 1
  local sign =
    vim.api.nvim_buf_get_extmarks(0, NAMESPACE, { row, 0 }, { row, -1 }, { type = "sign", details = true })[1]
  return sign and ("%%#%s#%s"):format(sign[4].sign_hl_group, sign[4].sign_text) or "  "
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
  -- A wrapped list item, tool call or choice hangs under its own text.
  vim.bo[buffer].formatlistpat = [[^\s*\([-*+]\|\d\+\.\|[▸▾] [●○✓✗◇◆±]\|[●○✓✗–]\|g\S \) ]]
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
