-- Going to a place in a file.

local paths = require("pairls.paths")

local M = {}

---Shows it in the current window, as a jump that CTRL-O takes back.
---@param path string
---@param line integer From 1. One past the end stands for the last.
---@param column? integer From 1. By default, that of the line's first word.
function M.go(path, line, column)
  vim.cmd("normal! m'")
  if paths.key(vim.api.nvim_buf_get_name(0)) ~= paths.key(path) then
    local buffer = vim.fn.bufadd(vim.fn.fnamemodify(path, ":."))
    vim.bo[buffer].buflisted = true
    vim.cmd("hide buffer " .. buffer)
  end
  vim.fn.cursor(math.min(line, vim.fn.line("$")), column or 1)
  vim.cmd(column and "normal! zv" or "normal! ^zv")
end

return M
