-- Defines the command and the <Plug> maps. Nothing else is loaded until one of them is used.

if vim.g.loaded_pairls then
  return
end
vim.g.loaded_pairls = true

if vim.fn.has("nvim-0.11") == 0 then
  vim.notify("pairls needs Neovim 0.11 or later.", vim.log.levels.ERROR)
  return
end

vim.api.nvim_create_user_command("Pairls", function(call)
  require("pairls.commands").run(call)
end, {
  desc = "Talk to pairls, and review its changes",
  nargs = "*",
  range = true,
  complete = function(_, line, column)
    return require("pairls.commands").complete(line:sub(1, column))
  end,
})

local commands = "toggle focus ask rewrite fix cancel continue undo redo new chats resume model mode "
  .. "background trust allow always widen auto deny answer accept reject keep revert amend next previous changes "
  .. "diff commit-message workcopy merge"
for name in commands:gmatch("%S+") do
  local plug, options = ("<Plug>(pairls-%s)"):format(name), { silent = true, desc = "Pairls " .. name }
  vim.keymap.set("n", plug, ("<Cmd>Pairls %s<CR>"):format(name), options)
  vim.keymap.set("x", plug, (":Pairls %s<CR>"):format(name), options)
end
