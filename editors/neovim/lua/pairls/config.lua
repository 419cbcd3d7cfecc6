-- The user's options.

local paths = require("pairls.paths")

---@class pairls.Options
---@field binary? string The program. Without it, `pairls` is looked for on PATH, in ~/.local/bin and in ~/.cargo/bin.
---@field autostart? boolean Whether `setup` starts the server, rather than the first `:Pairls`.
---@field side? "left"|"right"
---@field width? number Of the panel: columns or, up to 1, a share of the screen.
---@field keys? string A prefix, such as "<Leader>a", under which to map the common commands.
---@field ghost_text? boolean Whether to show what a completion model suggests, once `/completion` has named one.
---@field next_edits? boolean Whether to offer a change that the user has made at its next place.
---@field take? { all: string, word: string, line: string } The keys that take a suggestion.

local DEFAULTS = {
  autostart = false,
  side = "right",
  width = 0.38,
  ghost_text = true,
  next_edits = true,
  take = { all = "<Tab>", word = "<M-Right>", line = "<M-Down>" },
}

local M = {}

---@type pairls.Options
M.options = DEFAULTS

---@param options pairls.Options
function M.set(options)
  for name, value in pairs(options) do
    local example = vim.tbl_extend("error", DEFAULTS, { binary = "", keys = "" })[name]
    vim.validate(name, value, example ~= nil and type(example) or error("pairls has no option " .. name, 0))
  end
  for name, key in pairs(options.take or {}) do
    vim.validate(
      "take." .. name,
      key,
      DEFAULTS.take[name] and "string" or error("pairls has no option take." .. name, 0)
    )
  end
  assert(vim.list_contains({ "left", "right" }, options.side or "right"), 'side: expected "left" or "right"')
  M.options = vim.tbl_deep_extend("force", DEFAULTS, options)
end

---Windows would also look in the project for a bare name, so there each folder of PATH is named in full.
---@return string[]
local function usual_places()
  local places = { "pairls" }
  if paths.IS_WINDOWS then
    local folders = vim.iter((vim.env.PATH or ""):gmatch('[^;"]+')):filter(paths.is_absolute)
    places = vim.tbl_map(function(folder)
      return vim.fs.joinpath(folder, "pairls")
    end, folders:totable())
  end
  return vim.list_extend(places, { "~/.local/bin/pairls", "~/.cargo/bin/pairls" })
end

---@return string? path
---@return string? problem What to do, if there is no program.
function M.find_binary()
  local chosen = M.options.binary
  for _, name in ipairs(chosen and { chosen } or usual_places()) do
    local path = vim.fn.exepath(vim.fs.normalize(name))
    if path ~= "" then
      return path
    end
  end
  if chosen then
    return nil, ("%s is not a program. Correct `binary` in pairls's setup(), or leave it out."):format(chosen)
  end
  return nil, "The pairls program is not on PATH. Install it, or name it as `binary` in setup()."
end

return M
