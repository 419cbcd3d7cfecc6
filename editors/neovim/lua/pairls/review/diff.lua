-- The whole change of a turn or a chat, as a patch in a tab page of its own.

local Block = require("pairls.panel.block")
local chats = require("pairls.chats")
local panel = require("pairls.panel")
local places = require("pairls.editor.places")
local tell = require("pairls.tell")
local text = require("pairls.text")

local NAMESPACE = vim.api.nvim_create_namespace("pairls.diff")
local LINE_GROUPS = { ["+"] = "PairlsAdded", ["-"] = "PairlsRemoved" }

---@class pairls.Spot What a line of the patch stands for.
---@field file pairls.FileDiff
---@field line integer In the new text.

---@class pairls.Patch
---@field block pairls.Block
---@field spots table<integer, pairls.Spot> By line.
---@field starts table<pairls.FileDiff, integer> The line on which each file's part begins.

local M = {}

---@param patch pairls.Patch
---@param file pairls.FileDiff
local function add_part(patch, file)
  local block, name, next_line = patch.block:line({}), text.one_line(file.name), 1
  patch.starts[file] = #block.lines + 1
  local old, new = "a/" .. name, "b/" .. name
  block:text("--- " .. (file.fate == "created" and "/dev/null" or old), "PairlsUser")
  block:text("+++ " .. (file.fate == "deleted" and "/dev/null" or new), "PairlsUser")
  if not file.texts then
    block:text(file.fate == "moved" and "Moved." or "Not shown: it is binary, secret or very large.", "PairlsMuted")
  end
  local lines = text.lines(file.texts and file.texts.patch or "")
  for row = patch.starts[file], #block.lines do
    patch.spots[row] = { file = file, line = math.max(tonumber((lines[1] or ""):match("%+(%d+)")) or 1, 1) }
  end
  for _, line in ipairs(lines) do
    local start, sign = line:match("^@@ %S+ %+(%d+)"), line:sub(1, 1)
    next_line = tonumber(start) or next_line
    block:line({ { line, start and "PairlsMuted" } })
    if LINE_GROUPS[sign] then
      local options = { hl_group = LINE_GROUPS[sign], hl_eol = true, end_row = #block.lines }
      table.insert(block.marks, { row = #block.lines - 1, column = 0, options = options })
    end
    patch.spots[#block.lines] = { file = file, line = math.max(next_line, 1) }
    next_line = next_line + ((sign == " " or sign == "+") and 1 or 0)
  end
end

---A list of the files, and then the part of each.
---@param files pairls.FileDiff[]
---@return pairls.Patch
local function lay_out(files)
  local patch = { block = Block.new(), spots = {}, starts = {} }
  for row, file in ipairs(files) do
    patch.block:file(file)
    patch.spots[row] = { file = file, line = 1 }
  end
  patch.block:text(files[1] and "" or "No file was changed.", "PairlsMuted")
  for _, file in ipairs(files) do
    add_part(patch, file)
  end
  return patch
end

---@param name string
---@param lines string[]
---@return integer
local function scratch_buffer(name, lines)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, lines)
  vim.api.nvim_buf_set_name(buffer, ("pairls://diff/%d/%s"):format(buffer, name))
  vim.bo[buffer].modifiable, vim.bo[buffer].bufhidden = false, "wipe"
  return buffer
end

---Opens a tab page with a window for each buffer. `q` closes it, and goes back to where the user was.
---@param buffers integer[]
---@return integer[] windows
local function open_tab(buffers)
  local origin, windows = vim.api.nvim_get_current_win(), {}
  vim.cmd("stopinsert | tab sbuffer " .. buffers[1])
  for index, buffer in ipairs(buffers) do
    windows[index] = index == 1 and vim.api.nvim_get_current_win()
      or vim.api.nvim_open_win(buffer, false, { split = "right", win = windows[index - 1] })
    vim.keymap.set("n", "q", function()
      vim.cmd(vim.fn.tabpagenr("$") > 1 and "tabclose" or "only | enew")
      pcall(vim.api.nvim_set_current_win, origin)
    end, { buffer = buffer, nowait = true, desc = "Close the diff" })
  end
  vim.cmd.wincmd("=")
  return windows
end

---@param window integer
---@param title string
---@param hint string
local function set_bar(window, title, hint)
  vim.wo[window][0].winbar = (" %s%%=%%<%%#PairlsMuted# %s "):format(text.one_line(title):gsub("%%", "%%%%"), hint)
end

---@param spot pairls.Spot
local function open_side_by_side(spot)
  local file, texts = spot.file, spot.file.texts
  if not texts then
    tell.briefly("this file has no text to compare")
    return
  end
  local buffers = vim.tbl_map(function(content)
    local buffer = scratch_buffer(text.one_line(file.name), text.lines(content))
    vim.bo[buffer].filetype = vim.filetype.match({ filename = file.path }) or ""
    return buffer
  end, { texts.old, texts.new })
  for index, window in ipairs(open_tab(buffers)) do
    set_bar(window, (index == 1 and "Before: " or "After: ") .. file.name, index == 2 and "q closes" or "")
    vim.api.nvim_set_current_win(window)
    vim.cmd.diffthis()
  end
  vim.fn.cursor(spot.line, 1)
end

---@param buffer integer
---@param patch pairls.Patch
---@param origin integer The window from which the patch was opened.
local function map_keys(buffer, patch, origin)
  ---@param key string
  ---@param description string
  ---@param act fun(spot: pairls.Spot)
  local function map(key, description, act)
    vim.keymap.set("n", key, function()
      local spot = patch.spots[vim.fn.line(".")] or patch.spots[vim.fn.line(".") + 1]
      if spot then
        act(spot)
      end
    end, { buffer = buffer, nowait = true, desc = description })
  end
  map("<CR>", "Go to this file's part, or to this line in the file", function(spot)
    if vim.fn.line(".") < patch.starts[spot.file] then
      vim.cmd(("normal! %dGzt"):format(patch.starts[spot.file]))
    elseif spot.file.fate == "deleted" then
      tell.briefly("this file was deleted")
    else
      if not pcall(vim.api.nvim_set_current_win, origin) then
        vim.cmd.tabnew()
      end
      panel.leave()
      places.go(spot.file.path, spot.line)
    end
  end)
  map("d", "Compare this file side by side", open_side_by_side)
  local starts = vim.tbl_values(patch.starts)
  for key, direction in pairs({ ["]]"] = 1, ["[["] = -1 }) do
    map(key, direction == 1 and "Go to the next file" or "Go to the previous file", function()
      table.sort(starts, function(one, other)
        return one * direction < other * direction
      end)
      local start = vim.iter(starts):find(function(line)
        return (line - vim.fn.line(".")) * direction > 0
      end)
      vim.cmd(("normal! %dGzt"):format(start or direction == 1 and vim.fn.line("$") or 1))
    end)
  end
end

---@param changes { title: string, files: pairls.FileDiff[] }[]
local function show(changes)
  local origin = vim.api.nvim_get_current_win()
  local buffers = vim.tbl_map(function(change)
    local patch = lay_out(change.files)
    local buffer = scratch_buffer("changes", patch.block.lines)
    vim.bo[buffer].filetype = "diff"
    for _, mark in ipairs(patch.block.marks) do
      vim.api.nvim_buf_set_extmark(buffer, NAMESPACE, mark.row, mark.column, mark.options)
    end
    map_keys(buffer, patch, origin)
    return buffer
  end, changes)
  for index, window in ipairs(open_tab(buffers)) do
    set_bar(window, changes[index].title, #changes == 1 and "Enter goes there · d side by side · q closes" or "")
    vim.wo[window][0].number, vim.wo[window][0].relativenumber = false, false
  end
end

---@param chat pairls.Chat
---@param turn? integer Without it, the whole chat's.
function M.open(chat, turn)
  chats.request(chat, "review/diff", { turn = turn }, function(files, failure)
    if failure then
      tell.fully(failure.message)
    elseif files[1] then
      show({
        { title = (turn and "The turn" or "The chat") .. " changed " .. text.count(#files, "file"), files = files },
      })
    else
      tell.briefly(("this %s has changed no file"):format(turn and "turn" or "chat"))
    end
  end)
end

---Of the latest turn that changed files.
---@param chat pairls.Chat
function M.open_turn(chat)
  local ending = vim.iter(chat.entries):rfind(function(entry)
    return entry.item.kind == "ending" and entry.item.turn ~= nil and entry.item.files[1] ~= nil
  end)
  if ending then
    M.open(chat, ending.item.turn)
  else
    tell.briefly("no turn has changed a file")
  end
end

---Shows side by side what each of the models that were given one task has made of it.
---@param chat pairls.Chat
function M.open_rivals(chat)
  local rivals, changes, answered = chat:rivals(), {}, 0
  if not rivals[1] then
    tell.briefly("this chat has no rivals; see :help :Pairls-compare")
  end
  for index, rival in ipairs(rivals) do
    chats.request(chats.add(rival.session), "review/diff", {}, function(files, failure)
      changes[index] = { title = rival.model .. (failure and ": " .. failure.message or ""), files = files or {} }
      answered = answered + 1
      if answered == #rivals then
        show(changes)
      end
    end)
  end
end

return M
