-- A stream, a prompt, two applied hunks amid typing, a command that sees them, a formatter, and undo.

local user = require("user")

user.lua("require('pairls').setup()")
user.runs("edit calc.py")
user.runs("Pairls ask Fix the operators.")
user.sees("Let me look at th")
assert(not user.can_see("operators first"), "the reply did not stream")
user.finds("bufname()", "calc.py")

user.runs("Pairls")
user.types("may I")
user.signals("streamed")
user.sees("Let me look at the operators first.", "Allow this?", "touch checked", "denied in")
user.types(" say y or 1, again")
user.finds("[mode(), getline(1)]", { "i", "may I say y or 1, again" })
user.types("<Esc><C-w>pGoy 1 ga<CR>y<CR><Esc>")
user.finds("getline('$') . getline(11)", "y 1 ga")
user.types("u")
user.finds("line('$')", 10)
assert(user.can_see("Allow this?") and not user.read("checked"), "typing answered the prompt")
user.types("<C-w>pga<C-w>p")
user.finds_file("checked", "")

user.sees("Fixing both.")
user.types("ggO# typed")
user.finds("getline(1)", "# typed")
user.signals("typed")
user.sees("Both are fixed", "return a - b", "return a + b", "return a / b", "return a * b", "calc.py +2 -2")
user.types(" on")
user.finds("[getline(1), &modified]", { "# typed on", 1 })

user.runs("Pairls next")
user.finds("line('.')", 3)
user.runs("Pairls keep")
user.sees_no("return a - b")
user.runs("Pairls next")
user.finds("line('.')", 11)
user.runs("Pairls revert")
user.sees_no("return a * b")

local kept = "# typed on\ndef add(a, b):\n    return a + b\n\n\ndef greet(name):\n    return 'Hello, ' + name\n\n\n"
  .. "def mul(a, b):\n    return a / b"
user.asks("Check it, and format.", "Formatted.")
user.finds([[join(getline(1, '$'), "\n")]], (kept:gsub("'", '"')))
user.runs("Pairls undo")
user.finds([[join(getline(1, '$'), "\n")]], kept)
user.sees("Restored calc.py", "may I say y or 1, again")
