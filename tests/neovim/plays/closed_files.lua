-- A message carries the cursor and the terminal, and the model hears what it has broken in a file that is not open.

local user = require("user")

user.lua([[
  local server = vim.g.tests .. "/../servers/node_modules/.bin/typescript-language-server"
  local command = { vim.env.PAIRLS_NODE or "node", server, "--stdio" }
  vim.lsp.config("typescript", { cmd = command, filetypes = { "typescript" }, root_markers = { "tsconfig.json" } })
  vim.lsp.enable("typescript")
]])
user.runs("terminal echo no rule to make")
user.sees("no rule to make")
user.runs("new open.ts")
user.finds("luaeval('#vim.lsp.get_clients({ name = \"typescript\" })')", 1)
user.types("G:Pairls ask Why @terminal?<CR>")
user.sees("with @terminal, open.ts:3", "That broke it.")
user.finds("bufloaded('closed.ts')", 0)
