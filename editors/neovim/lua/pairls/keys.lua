-- The keys of the panel, and the global ones that the user can opt into.

local config = require("pairls.config")

---What follows the user's prefix, by command.
local SUFFIXES = {
  toggle = "t",
  ask = "a",
  rewrite = "r",
  fix = "f",
  cancel = "x",
  undo = "u",
  chats = "s",
  allow = "p",
  deny = "d",
  accept = "y",
  reject = "n",
  amend = "e",
  next = "]",
  previous = "[",
  changes = "c",
}

---In normal mode. No answer to a prompt is a single key, or a key that a sentence holds.
local IN_PANEL = {
  ga = "allow",
  gA = "always",
  gd = "deny",
  gl = "changes",
  gm = "model",
  gM = "mode",
  gp = "provider",
  gs = "chats",
  gn = "new",
  gh = "resume",
  ["g."] = "continue",
  ["g?"] = "help",
  ["<C-c>"] = "cancel",
  q = "toggle",
}

local M = {}

function M.map_globally()
  for command, suffix in pairs(config.options.keys and SUFFIXES or {}) do
    local plug = ("<Plug>(pairls-%s)"):format(command)
    vim.keymap.set({ "n", "x" }, config.options.keys .. suffix, plug, { desc = "Pairls " .. command })
  end
end

---@param buffer integer
function M.map_in_panel(buffer)
  local commands = vim.deepcopy(IN_PANEL)
  for option = 1, 9 do
    commands["g" .. option] = "answer " .. option
  end
  for key, command in pairs(commands) do
    local options = { buffer = buffer, nowait = true, desc = "Pairls " .. command }
    vim.keymap.set("n", key, ("<Cmd>Pairls %s<CR>"):format(command), options)
  end
  vim.keymap.set("n", "gD", function()
    require("pairls.prompts").deny_with_reason()
  end, { buffer = buffer, desc = "Pairls deny, with a reason" })
end

---How to decide on a hunk, in a few words.
---@param state "proposed"|"applied"
---@return string
function M.hunk_hint(state)
  local yes, no = unpack(state == "proposed" and { "accept", "reject" } or { "keep", "revert" })
  if not config.options.keys then
    return (":Pairls %s · %s"):format(yes, no)
  end
  local prefix = vim.fn.keytrans(vim.keycode(config.options.keys))
  return ("%s%s %s · %s%s %s"):format(prefix, SUFFIXES.accept, yes, prefix, SUFFIXES.reject, no)
end

return M
