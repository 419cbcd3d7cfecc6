-- What the user is looking at when they send a message.

local documents = require("pairls.editor.documents")

local TERMINAL_LINES = 200

local M = {}

---@param window integer
---@return boolean
local function shows_file(window)
  return documents.is_file(vim.api.nvim_win_get_buf(window))
end

---@param window integer
---@param first string
---@param last string
---@return pairls.Selection
local function lines_in(window, first, last)
  local path = vim.api.nvim_buf_get_name(vim.api.nvim_win_get_buf(window))
  return { path = path, first_line = vim.fn.line(first, window), last_line = vim.fn.line(last, window) }
end

---The cursor's line in this window or, from the panel, in the one that the user came from.
---@return pairls.Selection?
function M.cursor()
  local windows = { vim.fn.win_getid(), vim.fn.win_getid(vim.fn.winnr("#")), unpack(vim.api.nvim_tabpage_list_wins(0)) }
  local window = vim.iter(windows):find(function(candidate)
    return candidate ~= 0 and shows_file(candidate)
  end)
  return window and lines_in(window, ".", ".")
end

---@return string?
local function terminal()
  local terminals = vim.tbl_filter(function(buffer)
    return vim.bo[buffer.bufnr].buftype == "terminal"
  end, vim.fn.getbufinfo({ bufloaded = 1 }))
  table.sort(terminals, function(one, other)
    return one.lastused > other.lastused
  end)
  return terminals[1] and table.concat(vim.api.nvim_buf_get_lines(terminals[1].bufnr, -TERMINAL_LINES, -1, false), "\n")
end

---@param message string
---@return { visible: pairls.Selection[], terminal: string? }
function M.describe(message)
  local visible = vim.tbl_map(function(window)
    return lines_in(window, "w0", "w$")
  end, vim.tbl_filter(shows_file, vim.api.nvim_tabpage_list_wins(0)))
  return { visible = visible, terminal = message:find("@terminal", 1, true) and terminal() or nil }
end

return M
