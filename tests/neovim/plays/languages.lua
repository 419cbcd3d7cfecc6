-- The model asks another language server about a file that is not open.

local user = require("user")

user.lua("dofile(vim.g.tests .. '/checker.lua')")
user.asks("Rename it.", "Renamed.")
user.finds_file("a.py", "sum = 1\nprint('😀', sum)\n")
user.finds("bufloaded('a.py')", 0)

user.runs("Pairls symbols sum")
user.sees("a.py|1 col 1| variable sum")
user.runs("Pairls search print")
user.sees("a.py|2 col 1| print(")
