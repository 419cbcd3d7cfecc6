-- Two chats run at once; one is cancelled and continued; both are back after a crash and a restart.

local user = require("user")

local function server_id()
  return user.lua([[
    local children = vim.api.nvim_get_proc_children(vim.fn.getpid())
    return vim.iter(children):find(function(child) return vim.api.nvim_get_proc(child).name == "pairls" end)
  ]])
end

user.runs("Pairls ask First topic")
user.sees("The first answer")
user.runs("Pairls new Second topic")
user.sees("The second answer", "2 chats")
assert(not user.can_see("The first answer"), "the chats are mixed")
user.runs("Pairls cancel")
user.sees("The last turn was not finished.", "g.  Go on")
user.signals("cancelled")
user.runs("Pairls continue")
user.sees("Continued.")

user.signals("first")
user.sees("1 waiting")
user.runs("Pairls allow")
user.sees("First topic", "Allow this?")
assert(not user.read("allowed"), "a prompt was answered unseen")

vim.uv.kill(server_id(), "sigkill")
user.sees("The server crashed (signal 9)", "g.  Go on")
user.sees_no("Allow this?")
user.asks("Still there?", "Back again.")

user.runs("Pairls new")
user.sees("Mention a file")
user.runs("Pairls restart")
user.sees("3 chats")
user.runs("Pairls resume")
user.picks("Second topic")
user.sees("Continued.", "2 chats")
user.runs("Pairls chats")
user.picks("First topic")
user.sees("Back again.")
assert(select(2, user.screen():gsub("The first answer", "")) == 1, "an event was repeated")
