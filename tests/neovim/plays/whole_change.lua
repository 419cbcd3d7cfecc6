-- Rows say what came of each call; the change of a turn and of the chat is read whole, and described for git.

local user = require("user")

user.commits_the_project()

user.runs("edit a.py")
user.runs("Pairls ask Go.")
user.sees("with a.py:1", "· 2 results", "new.txt +1 -0 new file", "old.txt +0 -1 deleted file")
assert(user.screen():find("%s%s%s%sno such target"), "a failure does not show its gist")
user.runs("Pairls allow")
user.sees("First turn done.", "± a.py, new.txt, old.txt")
user.runs("Pairls ask More.")
user.sees("1 proposed change")
user.runs("Pairls allow")
user.sees("Second turn done.")
user.sees_no("Working")

user.runs("Pairls diff turn")
user.sees("The turn changed 1 file", "+three = 33")
assert(not user.can_see("+two = 22"), "the earlier turn is in the diff")
user.types("q<C-w>l")
user.finds("&filetype", "pairls")
user.types("gg/±<CR><CR>")
user.sees("The turn changed 3 files", "+two = 22", "-obsolete")
user.types("q")

user.runs("Pairls diff")
user.sees("The chat changed 3 files", "a.py +2 -2", "new.txt +1 -0 new file")
user.types("]]]]")
user.finds("getline('.', line('.') + 1)", { "--- /dev/null", "+++ b/new.txt" })
user.types("ggd")
user.finds("[&diff, &filetype, getline(2), getbufoneline(winbufnr(1), 2)]", { 1, "python", "two = 22", "two = 2" })
user.types("q/^+three<CR><CR>")
user.finds("[tabpagenr(), bufname(), line('.'), &diff]", { 1, "a.py", 3, 0 })

user.runs("write | edit .git/COMMIT_EDITMSG")
user.types("ccMy own words<CR><CR># A comment of git's<Esc>")
user.runs("Pairls commit-message")
local message = { "My own words", "", "Double the digits", "", "They were too small.", "", "# A comment of git's" }
user.finds("getline(1, '$')", message)
