-- From a missing program and a wrong one, through a provider and its hidden key, to an answer.

local user = require("user")

local KEY = "sk-typed-in-secret"

user.lua("require('pairls').setup({ binary = '/nowhere/pairls' }); vim.lsp.log.set_level('trace')")
user.runs("Pairls ask Hello?")
user.sees("/nowhere/pairls is not a program")
user.finds("getbufline('pairls://draft', 1)", { "Hello?" })

local reply = '{"jsonrpc":"2.0","id":1,"result":{"capabilities":{"experimental":{"pairls":{"protocol":2}}}}}'
local newer = vim.env.HOME .. "/newer"
local script = ([[read -r _; printf 'Content-Length: %d\r\n\r\n%%s' '%s'; exec cat >/dev/null]]):format(#reply, reply)
vim.fn.writefile({ "#!/bin/sh", script }, newer)
vim.fn.setfperm(newer, "rwx------")
user.lua("require('pairls').setup({ binary = ... })", newer)
user.runs("Pairls restart")
user.sees("speaks protocol 2", "pairls setup")

-- The provider that wants a key is pointed at the scripted model.
local settings = { model = "openai/scripted", provider = { openai = { options = {} } } }
settings.provider.openai.options.baseURL = vim.env.GENERIC_OPENAI_BASE_URL
vim.fn.writefile({ vim.json.encode(settings) }, vim.env.HOME .. "/.config/pairls/config.json")
user.lua("require('pairls').setup()")
user.runs("Pairls restart")
user.sees("pairls needs a model", "no model")
user.runs("Pairls")
user.types("<Esc>gp")
user.picks("openai ")
user.finds("getcmdprompt()", "key: ")
user.types(KEY)
user.sees("key: " .. ("*"):rep(#KEY))
user.types("<CR>")
user.picks("openai/")
user.sees_no("pairls needs a model")
user.types("<CR>")
user.sees("Hello to you.")

local traces = user.lua([[
  local traces = { vim.fn.execute("history all"), vim.fn.execute("messages"), vim.fn.execute("registers") }
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    vim.list_extend(traces, vim.api.nvim_buf_get_lines(buffer, 0, -1, false))
  end
  return table.concat(vim.list_extend(traces, vim.fn.readfile(vim.lsp.log.get_filename())), "\n")
]])
assert(not traces:find(KEY, 1, true), "the key was kept")

user.runs("checkhealth pairls")
user.sees("The server runs in", "The model is openai/")
