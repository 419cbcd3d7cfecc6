-- A user at a second Neovim, who types keys and reads the screen.

local DEADLINE_MS = 30000

local user = { last_screen = "" }
local editor

-- The picker is Neovim's own. This only passes on what it lists, since some versions cannot be asked meanwhile.
local SETUP = [[
  local tests, parent = ...
  vim.g.tests, vim.o.columns, vim.o.lines, vim.o.more = tests, 180, 60, false
  local select = vim.ui.select
  vim.ui.select = function(items, options, done)
    vim.rpcnotify(parent, "nvim_set_var", "offered", vim.tbl_map(options.format_item, items))
    select(items, options, done)
  end
]]

local SCREEN = [[
  vim.cmd.redraw()
  local rows = {}
  for row = 1, vim.o.lines do
    local cells = {}
    for column = 1, vim.o.columns do
      cells[column] = vim.fn.screenstring(row, column)
    end
    rows[row] = table.concat(cells):gsub("%s+$", "")
  end
  return table.concat(rows, "\n")
]]

function user.start()
  local tests = vim.fs.dirname(vim.fs.abspath(arg[0]))
  local plugin = vim.fs.normalize(tests .. "/../../editors/neovim")
  local command = { vim.v.progpath, "--clean", "--embed", "--headless", "-n", "--cmd", "set rtp^=" .. plugin }
  editor = vim.fn.jobstart(command, { rpc = true })
  user.lua(SETUP, tests, vim.rpcrequest(editor, "nvim_get_api_info")[1])
end

function user.quit()
  pcall(vim.rpcnotify, editor, "nvim_input", "<Esc><C-\\><C-n>:qall!<CR>")
  vim.fn.jobwait({ editor }, 3000)
  vim.fn.jobstop(editor)
end

function user.waits(what, holds)
  assert(vim.wait(DEADLINE_MS, holds, 20), "gave up waiting for " .. what)
end

function user.lua(code, ...)
  user.waits("Neovim to stop waiting for a key", function()
    return not vim.rpcrequest(editor, "nvim_get_mode").blocking
  end)
  return vim.rpcrequest(editor, "nvim_exec_lua", code, { ... })
end

function user.eval(expression)
  return user.lua("return vim.fn.eval(...)", expression)
end

function user.types(keys)
  vim.rpcrequest(editor, "nvim_input", keys)
end

function user.runs(command)
  user.types("<C-\\><C-n>:" .. command:gsub("<", "<lt>") .. "<CR>")
end

function user.screen()
  user.last_screen = user.lua(SCREEN)
  return user.last_screen
end

function user.can_see(text)
  return user.screen():find(text, 1, true) ~= nil
end

function user.sees(...)
  for _, text in ipairs({ ... }) do
    user.waits(text .. " on the screen", function()
      return user.can_see(text)
    end)
  end
end

function user.sees_no(text)
  user.waits(text .. " to leave the screen", function()
    return not user.can_see(text)
  end)
end

-- Waits until a Vim expression has this value.
function user.finds(expression, expected)
  local found
  local is_found = vim.wait(DEADLINE_MS, function()
    found = user.eval(expression)
    return vim.deep_equal(found, expected)
  end, 20)
  user.screen()
  assert(is_found, ("%s is %s, not %s"):format(expression, vim.inspect(found), vim.inspect(expected)))
end

-- Sends a message, and waits for the turn that ends with these words.
function user.asks(message, ending)
  user.runs("Pairls ask " .. message)
  user.sees(ending)
  user.sees_no("Working")
end

function user.picks(label)
  user.waits("a picker", function()
    return vim.g.offered ~= nil
  end)
  local offered = vim.g.offered
  vim.g.offered = nil
  for index, item in ipairs(offered) do
    if vim.startswith(item, label) then
      return user.types(index .. "<CR>")
    end
  end
  error(label .. " is not among " .. vim.inspect(offered))
end

function user.read(path)
  local file = io.open(path, "rb")
  local content = file and file:read("*a")
  return content, file and file:close()
end

function user.finds_file(path, expected)
  local is_found = vim.wait(DEADLINE_MS, function()
    return user.read(path) == expected
  end, 20)
  assert(is_found, ("%s holds %s"):format(path, vim.inspect((user.read(path)))))
end

function user.git(...)
  local result = vim.system({ "git", ... }):wait()
  assert(result.code == 0, result.stderr)
  return result.stdout
end

function user.commits_the_project()
  user.git("init")
  user.git("config", "user.name", "A user")
  user.git("config", "user.email", "user@example.com")
  user.git("add", ".")
  user.git("commit", "--message", "Start")
end

-- Lets a reply of the model's go on.
function user.signals(name)
  vim.fn.writefile({}, vim.fs.joinpath(vim.env.HOME, name))
end

function user.saw_no_error()
  local messages = user.eval("execute('messages')")
  assert(not messages:find("stack traceback") and not messages:find("E%d+:") and not messages:find("LSP%["), messages)
end

return user
