-- Every key is kept while the agent edits the same file, saves it and runs commands.

local user = require("user")

local function type_through_turn(line, label, ending)
  user.runs("Pairls ask Count on.")
  user.runs("call win_gotoid(bufwinid('notes.js'))")
  user.types(line .. "GA")
  local typed, word = "", 0
  user.waits(ending, function()
    user.types("-" .. word)
    typed, word = typed .. "-" .. word, word + 1
    if word % 10 ~= 0 then
      return false
    end
    -- Even a fast typist pauses, and an edit that never finds a gap is refused.
    vim.wait(250)
    return user.can_see(ending)
  end)
  user.runs("write")
  user.finds(("getline(%d)"):format(line), label .. typed)
end

user.runs("edit notes.js")
type_through_turn(3, "// first:", "Round 1 is over.")

user.runs([[autocmd BufWritePre notes.js let view = winsaveview() | keeppatterns %s/\s\+$//e | call winrestview(view)]])
user.runs("autocmd TextChangedI notes.js silent update")
type_through_turn(4, "// second:", "Round 2 is over.")
user.finds("getline(1)", "let count = 16;")
