-- Whatever the model writes stays text.

local user = require("user")

user.runs("Pairls ask Go.")
user.sees("%{execute('let g:ran=1')}", "^[]0;title^G", "[docs](http://127.0.0.1/hidden)", "␀")
user.sees("Allow this?", "touch a^Mb", "touch second-line")
user.runs("Pairls deny")
user.sees("1 proposed change")
user.runs("Pairls next")
user.finds("bufname()", "%{x} | let g:ran=1.txt")
user.runs("Pairls reject")
user.sees("Still bold.")
user.finds("[exists('g:ran'), getbufvar('pairls://chat', '&tabstop')]", { 0, 8 })
