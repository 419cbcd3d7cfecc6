-- Plays the user's part of the story that the first argument names, in a real Neovim with the plugin.

local here = vim.fs.dirname(vim.fs.abspath(arg[0]))
package.path = here .. "/?.lua;" .. package.path

local user = require("user")

user.start()
local has_passed, failure = xpcall(function()
  dofile(("%s/plays/%s.lua"):format(here, arg[1]))
  user.saw_no_error()
end, debug.traceback)
if not has_passed then
  io.write(failure, "\n", user.last_screen, "\n")
end
user.quit()
os.exit(has_passed and 0 or 1)
