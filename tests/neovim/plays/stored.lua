-- The chat that the first release stored is shown.

local user = require("user")

user.runs("Pairls resume")
user.picks("Mend the sum")
user.sees(unpack(vim.split(vim.env.PAIRLS_SHOWN, "\n")))
