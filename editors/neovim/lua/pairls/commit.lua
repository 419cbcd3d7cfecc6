-- Has a model write a commit message into the buffer that git has opened for one.

local server = require("pairls.server")
local tell = require("pairls.tell")
local text = require("pairls.text")

local M = {}

---The work tree whose message the buffer holds, if its path tells.
---@param buffer integer
---@return string?
local function work_tree(buffer)
  local folder = vim.fs.dirname(vim.api.nvim_buf_get_name(buffer))
  local link = vim.fs.joinpath(folder, "gitdir")
  local dot_git = vim.fn.filereadable(link) == 1 and vim.fn.readfile(link)[1] or folder
  return vim.fs.basename(dot_git) == ".git" and vim.fs.dirname(dot_git) or nil
end

---The message goes at the top, unless the user has begun one there: then it goes below theirs.
---@param buffer integer
---@param message string[]
local function insert(buffer, message)
  local lines, row = vim.api.nvim_buf_get_lines(buffer, 0, -1, true), 0
  for index, line in ipairs(lines[1]:find("%S") and lines or {}) do
    if line:find("^[#;]") then
      break
    end
    row = line:find("%S") and index or row
  end
  local is_empty = #lines == 1 and lines[1] == ""
  vim.api.nvim_buf_set_lines(
    buffer,
    row,
    is_empty and 1 or row,
    true,
    vim.list_extend(row > 0 and { "" } or {}, message)
  )
  if buffer == vim.api.nvim_get_current_buf() and vim.fn.mode() == "n" then
    vim.fn.cursor(row > 0 and row + 2 or 1, 1)
  end
end

function M.write()
  local buffer = vim.api.nvim_get_current_buf()
  if vim.bo[buffer].filetype ~= "gitcommit" then
    tell.briefly("this is for the buffer that `git commit` opens")
    return
  end
  tell.briefly("writing the message…")
  server.request("commit/message", { folder = work_tree(buffer) }, function(message, failure)
    if failure then
      tell.fully(failure.message)
    elseif vim.api.nvim_buf_is_loaded(buffer) then
      insert(buffer, text.lines(message))
      tell.briefly("the message is written; u takes it back")
    end
  end)
end

return M
