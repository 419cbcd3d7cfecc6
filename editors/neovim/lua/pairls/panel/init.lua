-- The panel's two windows: the current chat's transcript, and its draft below. Each tab page can have them.

local bars = require("pairls.panel.bars")
local chats = require("pairls.chats")
local config = require("pairls.config")
local draft = require("pairls.panel.draft")
local transcript = require("pairls.panel.transcript")

local DRAW_PAUSE_MS = 30
local MIN_WIDTH, MIN_DRAFT_HEIGHT, MAX_DRAFT_HEIGHT = 36, 3, 12
local WINDOW_OPTIONS = {
  number = false,
  relativenumber = false,
  signcolumn = "yes:1",
  statuscolumn = "%{%v:lua.require'pairls.panel.transcript'.margin()%}",
  foldcolumn = "0",
  foldenable = false,
  colorcolumn = "",
  cursorline = false,
  list = false,
  spell = false,
  wrap = true,
  linebreak = true,
  breakindent = true,
  breakindentopt = "list:-1",
  showbreak = "NONE",
  smoothscroll = true,
  scrolloff = 0,
  conceallevel = 2,
  concealcursor = "nc",
  fillchars = "eob: ",
  winfixwidth = true,
  winfixbuf = true,
}

local M = {}

local timer = assert(vim.uv.new_timer())

---@param role "transcript"|"draft"
---@return integer?
local function window_of(role)
  return vim.iter(vim.api.nvim_tabpage_list_wins(0)):find(function(window)
    return vim.w[window].pairls == role
  end)
end

---@return integer
local function wanted_width()
  local width = config.options.width --[[@as number]]
  return math.floor(width <= 1 and math.max(vim.o.columns * width, MIN_WIDTH) or width)
end

---@param window integer
local function scroll_to_end(window)
  local buffer = vim.api.nvim_win_get_buf(window)
  local last_line = vim.api.nvim_buf_get_lines(buffer, -2, -1, true)[1]
  vim.api.nvim_win_set_cursor(window, { vim.api.nvim_buf_line_count(buffer), #last_line })
end

---@param window integer
---@param buffer integer
local function dress(window, buffer)
  vim.wo[window].winfixbuf = false
  vim.api.nvim_win_set_buf(window, buffer)
  for name, value in pairs(WINDOW_OPTIONS) do
    vim.wo[window][0][name] = value
  end
  -- The bars say it all, but a status line that all windows share is not the panel's to blank.
  vim.wo[window][0].statusline = vim.o.laststatus == 3 and "" or " "
  scroll_to_end(window)
end

---@param window integer
---@param buffer integer
---@param bar string
local function show(window, buffer, bar)
  if vim.api.nvim_win_get_buf(window) ~= buffer then
    dress(window, buffer)
  end
  if vim.wo[window].winbar ~= bar then
    vim.wo[window][0].winbar = bar
  end
end

---On a low screen the draft gives way, so that a prompt above it can be read.
---@param window integer
---@param upper integer
local function fit_draft(window, upper)
  local rows = vim.api.nvim_win_text_height(window, {}).all
  local share = math.floor((vim.api.nvim_win_get_height(window) + vim.api.nvim_win_get_height(upper)) / 4)
  local height = math.min(math.max(rows, MIN_DRAFT_HEIGHT), MAX_DRAFT_HEIGHT, math.max(share - 1, 1)) + 1
  -- A height that the user has set stays until the text needs another.
  if vim.w[window].pairls_height ~= height then
    vim.w[window].pairls_height = height
    vim.api.nvim_win_set_height(window, height)
  end
end

---@param delay_ms integer
local function draw_within(delay_ms)
  if not timer:is_active() or timer:get_due_in() > delay_ms then
    timer:start(delay_ms, 0, vim.schedule_wrap(M.draw))
  end
end

---@return boolean
function M.is_open()
  return window_of("transcript") ~= nil
end

---@param chat pairls.Chat
---@return boolean
function M.shows(chat)
  return M.is_open() and chats.current() == chat
end

---Whether the transcript's last line is in view.
---@param window integer
---@return boolean
local function is_at_end(window)
  return math.max(vim.fn.line("w$", window), vim.fn.line(".", window)) == vim.fn.line("$", window)
end

---The line on which the last block of the current chat begins. While there is a prompt, that is it.
---@return integer
local function footer_line()
  local placed = chats.current().transcript.placed
  return placed[1] and placed[#placed].row + 1 or 1
end

---Whether any of the current chat's footer is in view.
---@return boolean
function M.shows_footer()
  local window = window_of("transcript")
  local drawn = chats.current().transcript
  return window ~= nil
    and drawn ~= nil
    and vim.api.nvim_win_get_buf(window) == drawn.buffer
    and (is_at_end(window) or vim.fn.line("w$", window) >= footer_line())
end

---Scrolls the transcript by half its height.
---@param direction integer Down if it is positive.
function M.scroll(direction)
  vim.api.nvim_win_call(assert(window_of("transcript")), function()
    vim.cmd("normal! " .. vim.keycode(direction > 0 and "<C-d>" or "<C-u>"))
  end)
  M.draw()
end

function M.draw()
  local upper, lower = window_of("transcript"), window_of("draft")
  if not (upper and lower) then
    return
  end
  local chat = chats.current()
  show(upper, transcript.buffer(chat), bars.above_transcript(chat, vim.api.nvim_win_get_width(upper)))
  -- The view follows new text, unless the user is reading further up.
  local is_reading = upper == vim.api.nvim_get_current_win()
  local follows = is_at_end(upper) and not (is_reading and vim.fn.line(".") < vim.fn.line("$"))
  local tick, line_count = vim.b[chat.transcript.buffer].changedtick, vim.fn.line("$", upper)
  transcript.draw(chat)
  if follows and not (is_reading and tick == vim.b[chat.transcript.buffer].changedtick) then
    -- Coming from the top fills the rows that a prompt has left empty.
    if vim.fn.line("$", upper) < line_count then
      vim.api.nvim_win_set_cursor(upper, { 1, 0 })
    end
    scroll_to_end(upper)
  end
  local is_cut = vim.fn.line("w0", upper) > footer_line()
  show(lower, draft.buffer(chat), bars.above_draft(chat, vim.api.nvim_win_get_width(lower), is_cut))
  fit_draft(lower, upper)
  if chat.state.is_running then
    draw_within(bars.FRAME_MS)
  end
end

---Shows the end of the current chat, and leaves the cursor where it is.
function M.open()
  local chat = chats.current()
  if not (window_of("transcript") and window_of("draft")) then
    M.close()
    local width = wanted_width()
    local upper_buffer, lower_buffer = transcript.buffer(chat), draft.buffer(chat)
    local upper = vim.api.nvim_open_win(upper_buffer, false, { split = config.options.side, win = -1, width = width })
    local lower =
      vim.api.nvim_open_win(lower_buffer, false, { split = "below", win = upper, height = MIN_DRAFT_HEIGHT })
    vim.w[upper].pairls, vim.w[lower].pairls, vim.wo[lower].winfixheight = "transcript", "draft", true
    dress(upper, upper_buffer)
    dress(lower, lower_buffer)
  end
  M.draw()
  scroll_to_end(assert(window_of("transcript")))
end

---Puts the cursor at the end of the draft, in insert mode.
function M.focus()
  M.open()
  vim.api.nvim_set_current_win(assert(window_of("draft")))
  vim.fn.cursor(vim.fn.line("$"), 1)
  vim.cmd("startinsert!")
end

---@return integer[]
local function other_windows()
  return vim.tbl_filter(function(window)
    return not vim.w[window].pairls and vim.api.nvim_win_get_config(window).relative == ""
  end, vim.api.nvim_tabpage_list_wins(0))
end

---Moves the cursor to a window that can show a file, making one if there is none.
function M.leave()
  local windows = { vim.api.nvim_get_current_win(), vim.fn.win_getid(vim.fn.winnr("#")) }
  local others = other_windows()
  local found = vim.iter(vim.list_extend(windows, others)):find(function(window)
    return vim.list_contains(others, window) and vim.bo[vim.api.nvim_win_get_buf(window)].buftype == ""
  end)
  if found then
    vim.api.nvim_set_current_win(found)
  else
    vim.cmd("topleft vnew")
  end
end

function M.close()
  for _, role in ipairs({ "draft", "transcript" }) do
    local window = window_of(role)
    if window then
      if #other_windows() == 0 then
        M.leave()
      end
      vim.api.nvim_win_close(window, true)
    end
  end
end

function M.watch()
  local group = vim.api.nvim_create_augroup("pairls.panel", {})
  local function draw_soon()
    draw_within(DRAW_PAUSE_MS)
  end
  vim.api.nvim_create_autocmd("User", { group = group, pattern = "PairlsUpdate", callback = draw_soon })
  vim.api.nvim_create_autocmd({ "TabEnter", "WinResized" }, { group = group, callback = draw_soon })
  vim.api.nvim_create_autocmd("VimResized", {
    group = group,
    callback = function()
      local window = window_of("transcript")
      if window then
        vim.api.nvim_win_set_width(window, wanted_width())
      end
    end,
  })
  vim.api.nvim_create_autocmd("WinClosed", {
    group = group,
    callback = vim.schedule_wrap(function()
      if not (window_of("transcript") and window_of("draft")) then
        M.close()
      end
    end),
  })
  -- `:quit` in the last window of the user's own is meant to quit.
  vim.api.nvim_create_autocmd("QuitPre", {
    group = group,
    callback = function()
      if vim.deep_equal(other_windows(), { vim.api.nvim_get_current_win() }) then
        M.close()
      end
    end,
  })
end

return M
