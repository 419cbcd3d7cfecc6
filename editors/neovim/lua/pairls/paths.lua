-- Comparing paths. On Windows, one file has many spellings: either slash, and letters in either case.

local M = {}

M.IS_WINDOWS = vim.fn.has("win32") == 1

---One spelling for all, as long as the path itself, so that a prefix can be cut off either.
---@param path string
---@return string
local function folded(path)
  return M.IS_WINDOWS and path:gsub("\\", "/"):lower() or path
end

---Whether they spell the same name. Links are not followed.
---@param first string
---@param second string
---@return boolean
function M.is_same(first, second)
  return folded(first) == folded(second)
end

---@param path string
---@param outer string A folder, or the file itself.
---@return boolean
function M.is_within(path, outer)
  return vim.startswith(folded(path) .. "/", folded(outer) .. "/")
end

---@param path string
---@return boolean
function M.is_absolute(path)
  return vim.startswith(folded(path), "/") or M.IS_WINDOWS and path:find("^%a:[/\\]") ~= nil
end

---@param path string
---@return string
function M.resolved(path)
  return vim.fs.normalize(vim.fn.resolve(path), { expand_env = false })
end

---The same for all paths that lead to one file. It is only for comparing.
---@param path string
---@return string
function M.key(path)
  return folded(M.resolved(path))
end

return M
