-- A buffer is not saved with characters that its file's encoding lacks.

local user = require("user")

user.runs("edit ++enc=latin1 latin.txt")
user.runs("Pairls ask Go.")
user.sees("Save latin.txt")
user.finds("getline(2)", "→")
user.finds_file("latin.txt", "one\ntwo\n")
user.runs("Pairls cancel")
user.sees("g.  Go on")
