-- Asks the user for one line.

local text = require("pairls.text")

local M = {}

---What was typed and never delivered, by what it was for. It is offered the next time that is asked for.
---@type table<string, string>
M.unsent = {}

---@param purpose string
---@param typed? string
function M.keep(purpose, typed)
  M.unsent[purpose] = typed ~= "" and typed or nil
end

---A secret is typed hidden, and reaches no buffer or history.
---@param field pairls.Field
---@param done fun(value: string) Not called if the user gives up.
function M.read(field, done)
  local prompt = text.one_line(field.label) .. ": "
  ---@param value string?
  local function on_input(value)
    if value and value ~= "" then
      done(value)
    end
  end
  if field.is_secret then
    local is_typed, secret = pcall(vim.fn.inputsecret, prompt)
    on_input(is_typed and secret or nil)
  else
    vim.ui.input({ prompt = prompt, default = field.value }, on_input)
  end
end

---Asks for the user's own words, and keeps them if they leave off, as they must to look something up.
---@param purpose "answer"|"reason"|"instruction"
---@param label string
---@param done fun(words: string)
function M.compose(purpose, label, done)
  local listener = vim.api.nvim_create_autocmd("CmdlineChanged", {
    pattern = "@",
    callback = function()
      M.keep(purpose, vim.fn.getcmdline())
    end,
  })
  local is_asked, problem = pcall(M.read, { label = label, value = M.unsent[purpose] or "" }, function(words)
    M.keep(purpose, nil)
    done(words)
  end)
  vim.api.nvim_del_autocmd(listener)
  assert(is_asked, problem)
end

return M
