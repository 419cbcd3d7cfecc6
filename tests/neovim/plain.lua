-- What a user does in Neovim, one function a story. The first argument names the story to play.

local DEADLINE_MS = 60000

local function text_of(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), "\n")
end

local function wait(what, holds)
  assert(vim.wait(DEADLINE_MS, holds, 5), "gave up waiting for " .. what)
end

local function open(name)
  vim.cmd.edit(name)
  local buffer = vim.api.nvim_get_current_buf()
  wait("pairls to attach", function()
    return #vim.lsp.get_clients({ bufnr = buffer, name = "pairls" }) == 1
  end)
  return buffer
end

local function wait_for_chat(part)
  wait(part .. " in a window", function()
    return vim.iter(vim.api.nvim_list_wins()):any(function(window)
      return text_of(vim.api.nvim_win_get_buf(window)):find(part, 1, true) ~= nil
    end)
  end)
end

local function assert_text(buffer, expected)
  assert(text_of(buffer) == expected, "the buffer holds " .. vim.inspect(text_of(buffer)))
end

local stories = {}

function stories.edit_unsaved()
  local buffer = open("calc.py")
  vim.cmd("normal! 2GIface = '😀é'; ")
  vim.cmd("Ask Fix add.")
  wait_for_chat("It adds now.")
  assert_text(buffer, "def add(a, b):\n    face = '😀é'; return a + b\n\n\nprint(add(2, 2))")
  assert(vim.bo[buffer].modified and vim.api.nvim_get_current_buf() == buffer, "saved, or focus moved")
  assert(#vim.lsp.get_clients() == 1, "the chat file started a second server")
end

-- Neovim does not check the version of an edit to a buffer that has not changed yet.
function stories.typing_races_the_first_edit()
  local apply = vim.lsp.handlers["workspace/applyEdit"]
  local buffer, has_typed = open("f"), false
  vim.lsp.handlers["workspace/applyEdit"] = function(failure, params, context)
    if not has_typed and vim.endswith(params.edit.documentChanges[1].textDocument.uri, "/f") then
      has_typed = true
      vim.api.nvim_buf_set_lines(buffer, 0, 0, true, { "typed" })
    end
    return apply(failure, params, context)
  end
  vim.cmd("Ask Go.")
  wait_for_chat("Done.")
  assert_text(buffer, "typed\none\n2\nthree")
end

function stories.open_files_are_moved_and_deleted()
  local doomed = open("doomed")
  open("moved")
  vim.cmd("Ask Go.")
  wait_for_chat("Done.")
  assert(vim.endswith(vim.api.nvim_buf_get_name(0), "/sub/there"), "the buffer did not follow its file")
  assert_text(0, "edited")
  assert(not vim.api.nvim_buf_is_loaded(doomed), "the deleted file's buffer is still open")
end

-- Two keys of our own do the waiting, since the script stands still for as long as Insert mode lasts.
function stories.ghost_text_is_taken()
  local buffer = open("a.py")
  if not vim.lsp.inline_completion then
    io.write("skipped: ghost text without the plugin needs Neovim 0.12\n")
    return
  end
  local function is_shown()
    local namespace = vim.api.nvim_get_namespaces()["nvim.lsp.inline_completion"]
    return #vim.api.nvim_buf_get_extmarks(buffer, namespace, 0, -1, {}) > 0
  end
  vim.keymap.set("i", "<F1>", function()
    wait("ghost text", is_shown)
  end)
  vim.keymap.set("i", "<F2>", function()
    wait("it to be taken", function()
      return not is_shown()
    end)
  end)
  vim.api.nvim_feedkeys(vim.keycode("Gisize = <F1><Tab><F2><Esc>"), "x", false)
  assert_text(buffer, "import math\nsize = area(3)")
end

stories[arg[1]]()
