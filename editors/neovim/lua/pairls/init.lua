-- The plugin's Lua interface. It draws and forwards; the agent itself is `pairls lsp`.

local M = {}

---Optional: `:Pairls` works without it.
---@param options? pairls.Options
function M.setup(options)
  local config = require("pairls.config")
  config.set(options or {})
  vim.cmd.runtime("plugin/pairls.lua")
  require("pairls.keys").map_globally()
  if config.options.autostart then
    require("pairls.wiring")
    require("pairls.server").start()
  end
end

---A few words for a status line, or none while there is nothing to tell. Any `User PairlsUpdate` may change them.
---@return string
function M.status()
  return package.loaded["pairls.wiring"] and require("pairls.panel.bars").summary() or ""
end

return M
