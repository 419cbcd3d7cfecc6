-- On a screen of 44 by 12, with a long draft, a plan and a question are read and answered.

local user = require("user")

user.runs("set columns=44 lines=12")
user.runs("Pairls ask Plan it.")
user.runs("Pairls")
user.types(("a line<C-j>"):rep(12))
user.sees("Keep planning", "PageUp for more")
user.types(("<PageUp>"):rep(20))
user.sees("Plan it.")
user.types("<PageDown>")
for _, words in ipairs({ "A plan to approve", "Look at all of it.", "The last step", "carry out" }) do
  user.waits(words .. " to scroll into view", function()
    return user.can_see(words) or user.types("<PageDown>") and false
  end)
end
user.types("<Esc>g1")
user.sees("g9  the ninth")
user.types("g9")
user.sees("Settled.")
