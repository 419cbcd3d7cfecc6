-- Telling the user, and telling the rest of Neovim.

local text = require("pairls.text")

local M = {}

---Says one line that fits, since a longer message waits for a key and would swallow the user's typing.
---@param message string
---@param level? integer
function M.briefly(message, level)
  vim.notify(text.one_line("pairls: " .. message, math.max(vim.v.echospace, 20)), level)
end

---For a failure of what the user has just asked for, which is worth reading in full.
---@param message string
function M.fully(message)
  vim.notify("pairls: " .. text.one_line(message), vim.log.levels.WARN)
end

---Has the panel and status lines drawn again.
function M.changed()
  vim.api.nvim_exec_autocmds("User", { pattern = "PairlsUpdate", modeline = false })
end

return M
