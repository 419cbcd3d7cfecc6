-- A rewrite fails and is offered again, streams, is refined and accepted. Another is stopped. No chat opens.

local user = require("user")

user.lua("require('pairls').setup({ keys = ',', binary = '/nowhere' })")
user.runs("edit a.py")
user.lua([[vim.diagnostic.set(vim.api.nvim_create_namespace("lint"), 0, {
  { lnum = 1, col = 0, message = "beta is never used" },
})]])
user.types("ggVjj,r")
user.finds("getcmdprompt()", "Rewrite lines 1-3: ")
user.types("!= shout<CR>")
user.sees("/nowhere is not a program")

user.lua("require('pairls').setup({ keys = ',' })")
user.types("ggVjj,r")
user.finds("getcmdline()", "!= shout")
user.types(" it<CR>")
user.sees("BETA = 2", "writing…  ,x cancel")
user.types(",y")
user.sees("still being written")
user.signals("streamed")
user.sees("to be cut", "proposed  ,y accept  ,n reject  ,r rewrite")
user.finds("line('.')", 2)

user.types(",r")
user.finds("[getcmdprompt(), getcmdline()]", { "Refine: ", "" })
user.types("/times ten<CR>")
user.sees("GAMMA = 30", ",y accept")
user.types(",y")
user.finds("getline(1, '$')", { "a = 1", "BETA = 20", "GAMMA = 30", "delta = 4" })

user.runs("1Pairls rewrite Shout this too.")
user.sees("ALPHA = 1", "writing…")
user.types(",x")
user.sees_no("writing…")
user.signals("stopped")
user.finds("[getline(1), winnr('$'), mode()]", { "a = 1", 1, "n" })
