-- Leaving plan mode, a handover, autopilot, and naming, copying and deleting the chat.

local user = require("user")

local function is_dimmed(words)
  return user.lua(
    [[
      local buffer = vim.fn.bufnr("pairls://chat")
      local row = vim.fn.match(vim.fn.getbufline(buffer, 1, "$"), ...)
      return vim.iter(vim.inspect_pos(buffer, row, 0).extmarks):any(function(mark)
        return mark.opts.hl_group == "PairlsHandedOver"
      end)
    ]],
    words
  )
end

user.runs("Pairls mode plan")
user.sees("scripted  plan")
user.runs("Pairls ask Think first. " .. ("Take your time. "):rep(20))
user.sees("Leave plan mode", "▎ First look.", "▎ Then leap.", "g4  Keep planning")
user.runs("Pairls answer 2")
user.sees("The early answer.", "scripted  apply")
user.sees_no("Working")

user.runs("Pairls title Leaping")
user.sees("Leaping  generic_openai/scripted")
user.runs("Pairls compact")
user.sees("▸ ── Handed over", "What came before is not in context.")
assert(is_dimmed("The early answer") and not is_dimmed("Handed over"), "the wrong lines are dimmed")
assert(not user.can_see("What the next one must know."), "the summary is unfolded")
user.runs("Pairls")
user.types("<Esc><C-w>k?Handed over<CR><CR>G")
user.sees("What the next one must know.")
user.sees_no("Working")

user.runs("Pairls autopilot on --max-steps 9 Fly.")
user.sees("Flying on.", "AUTOPILOT", "/9 · ")
user.signals("landed")
user.sees("Landed.")
user.sees_no("AUTOPILOT")

user.runs("Pairls fork")
user.sees("Fork: Leaping", "2 chats", "Landed.")
user.runs("Pairls delete")
user.picks("Leaping")
user.picks("Delete it for good")
user.sees("Deleted")
user.sees_no("2 chats")
