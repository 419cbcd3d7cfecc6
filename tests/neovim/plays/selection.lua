-- Asking about lines, at once or in the draft, and fixing a diagnostic.

local user = require("user")

user.runs("edit a.py")
user.types("ggVj:Pairls ask What is 100% of this | that?<CR>")
user.sees("Two names.")
user.sees_no("Working")

user.types("3GV:Pairls ask<CR>")
user.sees("About a.py:3-3")
user.types("Shout it.<CR>")
user.sees("Shouted.")
user.sees_no("Working")

user.types("<Esc><C-w>p")
user.runs("Pairls fix")
user.sees("there is no diagnostic here")
user.lua([[vim.diagnostic.set(vim.api.nvim_create_namespace("lint"), 0, {
  { lnum = 0, col = 0, message = "on another line" },
  { lnum = 3, col = 0, message = "delta is never used" },
})]])
user.runs("4Pairls fix")
user.sees("Fix this.", "Fixed.")
