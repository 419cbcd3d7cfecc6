-- The highlight groups. All come from the colour scheme, and the user's own definitions win.

local LINKS = {
  PairlsUser = "Title",
  PairlsAccent = "Function",
  PairlsMuted = "Comment",
  PairlsHandedOver = "Comment",
  PairlsGhost = "Comment",
  PairlsKey = "Special",
  PairlsCode = "CursorLine",
  PairlsDone = "DiagnosticOk",
  PairlsFailed = "DiagnosticError",
  PairlsWarning = "DiagnosticWarn",
  PairlsAddedSign = "Added",
  PairlsRemovedSign = "Removed",
}

---Many schemes' diff groups set a foreground, which would hide the syntax. These only tint the background.
local TINTS = {
  PairlsAdded = { colour = 0x2ea043, share = 0.2, fallback = "DiffAdd" },
  PairlsAddedText = { colour = 0x2ea043, share = 0.45, fallback = "DiffText" },
  PairlsRemoved = { colour = 0xf85149, share = 0.2, fallback = "DiffDelete" },
  PairlsRemovedText = { colour = 0xf85149, share = 0.45, fallback = "DiffDelete" },
}

local M = {}

---The tints as they were last set here, which tells them from the user's.
---@type table<string, table>
local own = {}

---@param base integer
---@param colour integer
---@param share number
---@return integer
local function blend(base, colour, share)
  local mixed = 0
  for _, unit in ipairs({ 0x10000, 0x100, 1 }) do
    local from, to = math.floor(base / unit) % 256, math.floor(colour / unit) % 256
    mixed = mixed + math.floor(from + (to - from) * share) * unit
  end
  return mixed
end

local function set_defaults()
  for name, link in pairs(LINKS) do
    vim.api.nvim_set_hl(0, name, { link = link, default = true })
  end
  local background = vim.api.nvim_get_hl(0, { name = "Normal" }).bg or (vim.o.background == "dark" and 0 or 0xffffff)
  for name, tint in pairs(TINTS) do
    local present = vim.api.nvim_get_hl(0, { name = name })
    if vim.tbl_isempty(present) or vim.deep_equal(present, own[name]) then
      local tinted = { bg = blend(background, tint.colour, tint.share) }
      vim.api.nvim_set_hl(0, name, vim.o.termguicolors and tinted or { link = tint.fallback })
      own[name] = vim.api.nvim_get_hl(0, { name = name })
    end
  end
end

function M.define()
  set_defaults()
  local group = vim.api.nvim_create_augroup("pairls.highlights", {})
  vim.api.nvim_create_autocmd({ "ColorScheme", "VimEnter" }, { group = group, callback = set_defaults })
  -- Neovim learns these from the terminal, some time after it has started.
  local options = { "background", "termguicolors" }
  vim.api.nvim_create_autocmd("OptionSet", { group = group, pattern = options, callback = set_defaults })
end

return M
