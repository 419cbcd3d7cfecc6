-- A rename is offered at its next places, in another file too, until it is turned down. Then Tab is the user's again.

local user = require("user")

user.lua("require('pairls').setup({ autostart = true })")
user.runs("edit prices.py")
user.runs("nnoremap <Tab> <Cmd>let g:is_mine = 1<CR>")
user.runs("Pairls symbols price_of")
user.finds("&buftype", "quickfix")
user.runs("cclose")

user.types("ggwcwcost_of<Esc>")
user.sees("Tab → line 6")
user.types("<Tab>")
user.sees("Tab takes it")
user.finds("getline('.')", "    return 2 * price_of(name)")
user.types("<Tab>")
user.finds("getline(6)", "    return 2 * cost_of(name)")

user.sees("Tab → cart.py:1")
user.types("<Tab><Tab>")
user.finds("[bufname(), getline(1)]", { "cart.py", "from prices import cost_of" })
user.sees("Tab → line 3")
user.types("<Esc>")
user.sees_no("Tab →")
user.finds("exists('g:is_mine')", 0)
user.types("<Tab>")
user.finds("[exists('g:is_mine'), getline(3)]", { 1, "TOTAL = price_of('tea')" })
