-- Ghost text: what the user may be about to type, drawn at the cursor.
--
-- `vim.lsp.inline_completion` is not used. It serves only attached buffers, which ours are not (see editor/documents.lua),
-- waits 200 ms after each key, and can take a suggestion only whole.

local Asker = require("pairls.suggest.asker")
local config = require("pairls.config")
local keys = require("pairls.suggest.keys")

local NAMESPACE = vim.api.nvim_create_namespace("pairls.ghost")
local AUTOMATIC = 2

---@class pairls.Ghost It is told by the text around it, so that it holds for as long as the user types what it says.
---@field buffer integer
---@field row integer Where it was suggested, from 0.
---@field column integer
---@field wanted string From the start of that row to the suggestion's end.
---@field kept string The end of the line, which follows the suggestion.
---@field rows_below integer
---@field give_back fun()

local M = {}

local asker = Asker.new("textDocument/inlineCompletion")
---@type pairls.Ghost?
local ghost

---Whether a completion menu or a snippet has a claim on the keys: Neovim's own, or a common plugin's.
---@return boolean
local function is_other_active()
  local cmp, blink, luasnip = package.loaded["cmp"], package.loaded["blink.cmp"], package.loaded["luasnip"]
  return vim.fn.pumvisible() == 1
    or vim.snippet.active({ direction = 1 })
    or cmp and cmp.visible()
    or blink and blink.is_visible()
    or luasnip and luasnip.locally_jumpable(1)
    or false
end

---@return boolean
local function may_show()
  return config.options.ghost_text == true and vim.fn.mode() == "i" and not is_other_active()
end

---Whether all the bytes of `part` come in `whole`, in order.
---@param part string
---@param whole string
---@return boolean
local function is_within(part, whole)
  local at = 0 ---@type integer?
  for byte in part:gmatch(".") do
    at = at and whole:find(byte, at + 1, true)
  end
  return at ~= nil
end

---@return string? rest What is left of the suggestion, if it still fits.
---@return string covered The text after the cursor that it includes, such as a bracket that was closed for the user.
local function remainder()
  local row, column = vim.fn.line(".") - 1, vim.fn.col(".") - 1
  local is_here = ghost and ghost.buffer == vim.api.nvim_get_current_buf() and row >= ghost.row
  if not (ghost and is_here and vim.fn.line("$") - row == ghost.rows_below and may_show()) then
    return nil, ""
  end
  local typed = table.concat(vim.api.nvim_buf_get_text(0, ghost.row, 0, row, column, {}), "\n")
  local after = vim.api.nvim_get_current_line():sub(column + 1)
  local rest, covered = ghost.wanted:sub(#typed + 1), after:sub(1, #after - #ghost.kept)
  local fits = #typed >= ghost.column and vim.startswith(ghost.wanted, typed) and vim.endswith(after, ghost.kept)
  return fits and rest ~= covered and is_within(covered, rest) and rest or nil, covered
end

function M.hide()
  asker:cancel()
  if ghost then
    ghost.give_back()
    if vim.api.nvim_buf_is_valid(ghost.buffer) then
      vim.api.nvim_buf_clear_namespace(ghost.buffer, NAMESPACE, 0, -1)
    end
    ghost = nil
  end
end

---@return boolean is_shown
local function draw()
  local rest, covered = remainder()
  if not (ghost and rest) then
    M.hide()
    return false
  end
  local after, lines = covered .. ghost.kept, vim.split(rest .. ghost.kept, "\n")
  local is_inline = vim.endswith(lines[1], after)
  lines[1] = is_inline and lines[1]:sub(1, #lines[1] - #after) or lines[1] .. (" "):rep(#after - #lines[1])
  local drawn = vim.tbl_map(function(line)
    return { { (line:gsub("\t", (" "):rep(vim.bo.tabstop))), "PairlsGhost" } }
  end, lines)
  vim.api.nvim_buf_set_extmark(0, NAMESPACE, vim.fn.line(".") - 1, vim.fn.col(".") - 1, {
    id = 1,
    virt_text = drawn[1],
    virt_text_pos = is_inline and "inline" or "overlay",
    virt_lines = vim.list_slice(drawn, 2),
  })
  return true
end

---@param pattern string Vim's, for the part of the suggestion to take.
---@return fun(): boolean
local function taker(pattern)
  return function()
    local rest, covered = remainder()
    if not rest then
      M.hide()
      return false
    end
    local part = vim.fn.matchstr(rest, pattern)
    part = part ~= "" and part or rest
    local replaced = 0
    while not is_within(covered:sub(replaced + 1), rest:sub(#part + 1)) do
      replaced = replaced + 1
    end
    local row, column, lines = vim.fn.line(".") - 1, vim.fn.col(".") - 1, vim.split(part, "\n")
    vim.api.nvim_buf_set_text(0, row, column, row, column + replaced, lines)
    vim.api.nvim_win_set_cursor(0, { row + #lines, (#lines == 1 and column or 0) + #lines[#lines] })
    draw()
    return true
  end
end

---@param answer lsp.InlineCompletionList
---@param cursor integer[]
local function show(answer, cursor)
  local item, row, column = answer.items[1], cursor[1] - 1, cursor[2]
  if not (item and vim.deep_equal(cursor, vim.api.nvim_win_get_cursor(0))) then
    return
  end
  local line, taking = vim.api.nvim_get_current_line(), config.options.take --[[@as table<string, string>]]
  local from, to = column, column
  if item.range then
    from, to = item.range.start.character, item.range["end"].character
  end
  local inserted = item.insertText --[[@as string]]
  ghost = {
    buffer = vim.api.nvim_get_current_buf(),
    row = row,
    column = column,
    wanted = line:sub(1, from) .. inserted:gsub("\r\n", "\n"),
    kept = line:sub(to + 1),
    rows_below = vim.fn.line("$") - row,
    give_back = keys.borrow("i", {
      [taking.all] = taker(".*"),
      [taking.word] = taker("^[ \t\n]*\\(\\k\\+\\|.\\)"),
      [taking.line] = taker("^\n*[^\n]*"),
      ["<C-e>"] = function()
        local was_shown = remainder() ~= nil
        M.hide()
        return was_shown
      end,
    }),
  }
  draw()
end

local function refresh()
  if not draw() and may_show() then
    asker:ask({ context = { triggerKind = AUTOMATIC } }, show)
  end
end

function M.watch()
  local group = vim.api.nvim_create_augroup("pairls.ghost", {})
  local events = { "ModeChanged", "CursorMovedI", "TextChangedI", "TextChangedP", "CompleteChanged" }
  vim.api.nvim_create_autocmd(events, { group = group, callback = refresh })
  vim.api.nvim_create_autocmd({ "BufLeave", "WinLeave" }, { group = group, callback = M.hide })
end

return M
