-- The model hears of new problems, and never of those of an older text.

local user = require("user")

user.lua("dofile(vim.g.tests .. '/checker.lua')")
user.runs("edit a.py")
user.finds("luaeval('#vim.diagnostic.get(0)')", 1)
user.asks("Break it.", "Broken.")

user.lua("require('checker').is_holding = true")
user.asks("Break it and mend it.", "Mended late.")

user.lua("require('checker').is_versioned = false")
user.asks("Again, with no versions.", "Mended again.")
