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
  diff = "v",
  ["commit-message"] = "g",
}
local SAME_KEY = { keep = "accept", revert = "reject" }

---In normal mode. No single key answers a prompt.
local IN_PANEL = {
  ga = "allow",
  gA = "always",
  gE = "widen",
  gS = "auto",
  gb = "background",
  gc = "diff",
  gC = "diff rivals",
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

---The key that runs a command, if the user has given a prefix.
---@param command string
---@return string?
function M.global_key(command)
  local prefix, suffix = config.options.keys, SUFFIXES[SAME_KEY[command] or command]
  return prefix and vim.fn.keytrans(vim.keycode(prefix)) .. suffix
end

return M
