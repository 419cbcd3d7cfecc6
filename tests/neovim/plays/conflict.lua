-- Unsaved text and another program's write are both kept, even if they came before the server started.

local user = require("user")

user.runs("set noautoread | edit clean.txt | split dirty.txt")
user.types("A typed<Esc>")
user.finds("getline(1)", "one typed")
vim.fn.writefile({ "written by another program" }, "dirty.txt")
vim.fn.writefile({ "newer" }, "clean.txt")

user.runs("Pairls ask Go.")
user.sees("Save dirty.txt")
user.finds("[getline(1, '$'), getbufline('clean.txt', 1)]", { { "one typed", "2" }, { "newer" } })
user.finds_file("dirty.txt", "written by another program\n")
user.runs("Pairls")
user.finds("mode()", "i")
user.types("<C-c>")
user.sees("g.  Go on")
