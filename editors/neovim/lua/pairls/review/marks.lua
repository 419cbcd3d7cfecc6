-- Draws hunks in their buffers. The side that the buffer does not hold is shown as virtual lines, old above new.

local hunks = require("pairls.review.hunks")
local keys = require("pairls.keys")
local text = require("pairls.text")

local NAMESPACE = vim.api.nvim_create_namespace("pairls.hunks")
local MAX_VIRTUAL_LINES = 400
---Carries a virtual line's colour to the window's edge.
local FILL = (" "):rep(400)

local M = {}

---The bytes of a line that differ from its counterpart, if the two are alike enough for that to help.
---@param line string
---@param counterpart? string
---@return integer from
---@return integer to
local function changed_part(line, counterpart)
  local head, tail = text.shared_ends(line, counterpart or "")
  if head + tail < #line / 3 then
    return 0, 0
  end
  return head, #line - tail
end

---@param lines string[]
---@param counterparts string[]
---@param group string
---@param tab string
---@return pairls.Chunk[][]
local function virtual_lines(lines, counterparts, group, tab)
  local drawn = {}
  for index, line in ipairs(vim.list_slice(lines, 1, MAX_VIRTUAL_LINES)) do
    local from, to = changed_part(line, #lines == #counterparts and counterparts[index] or nil)
    drawn[index] = {
      { (line:sub(1, from):gsub("\t", tab)), group },
      { (line:sub(from + 1, to):gsub("\t", tab)), group .. "Text" },
      { line:sub(to + 1):gsub("\t", tab) .. FILL, group },
    }
  end
  if #lines > MAX_VIRTUAL_LINES then
    table.insert(drawn, { { "… " .. text.count(#lines - MAX_VIRTUAL_LINES, "more line"), "PairlsMuted" } })
  end
  return drawn
end

---The line above a hunk, which says how to decide on it.
---@param hunk pairls.Hunk
---@return pairls.Chunk[]
local function heading(hunk)
  local label = hunks.label(hunk)
  local state = hunk.is_streaming and "writing…" or hunk.state
  local chunks = { { label and label .. ", " .. state or state, "PairlsMuted" } }
  local commands = hunk.is_streaming and { "cancel" }
    or hunks.is_quick(hunk) and { "accept", "reject", "rewrite" }
    or hunk.state == "proposed" and { "accept", "reject" }
    or { "keep", "revert" }
  for index, command in ipairs(commands) do
    local key = keys.global_key(command)
    local lead = key and "  " .. key .. " " or index == 1 and "  :Pairls " or " · "
    vim.list_extend(chunks, { { lead, "PairlsMuted" }, { command, "PairlsKey" } })
  end
  return chunks
end

---@param buffer integer
---@param hunk pairls.Hunk
local function draw_hunk(buffer, hunk)
  local last_row = vim.api.nvim_buf_line_count(buffer) - 1
  ---@param row integer
  ---@param column integer
  ---@param options vim.api.keyset.set_extmark
  local function mark(row, column, options)
    options.strict = false
    vim.api.nvim_buf_set_extmark(buffer, NAMESPACE, math.min(row, last_row), column, options)
  end

  local is_proposed, first_row = hunk.state == "proposed", hunk.first_line - 1
  local held, other = text.lines(hunk.new_text), text.lines(hunk.old_text)
  local held_group, other_group = "PairlsAdded", "PairlsRemoved"
  if is_proposed then
    held, other, held_group, other_group = other, held, other_group, held_group
  end

  local held_count = hunk.is_whole_file and math.min(#held, last_row + 1) or hunk.line_count
  for index = 1, held_count do
    local row = first_row + index - 1
    mark(row, 0, { end_row = row + 1, hl_group = held_group, hl_eol = true, priority = 90 })
    mark(row, 0, { sign_text = "▎", sign_hl_group = held_group .. "Sign" })
    if #held == #other and #held == held_count then
      local from, to = changed_part(held[index], other[index])
      mark(row, from, { end_col = to, hl_group = held_group .. "Text", priority = 91 })
    end
  end

  local above = { heading(hunk) }
  local lines = virtual_lines(other, held, other_group, (" "):rep(vim.bo[buffer].tabstop))
  if is_proposed and held_count > 0 then
    mark(first_row + held_count - 1, 0, { virt_lines = lines })
  else
    vim.list_extend(above, lines)
  end
  mark(first_row, 0, { virt_lines = above, virt_lines_above = first_row <= last_row })
end

---Lines above the first are out of view until the window is scrolled up to them.
---@param window integer
function M.reveal_top(window)
  vim.api.nvim_win_call(window, function()
    local above = vim.api.nvim_win_text_height(window, { start_row = 0, end_row = 0 }).fill
    if above > 0 and vim.fn.line("w0") == 1 then
      vim.fn.winrestview({ topfill = math.min(above, math.floor(vim.fn.winheight(0) / 2)) })
    end
  end)
end

---@param buffer integer
local function draw(buffer)
  vim.api.nvim_buf_clear_namespace(buffer, NAMESPACE, 0, -1)
  local drawn = hunks.in_buffer(buffer)
  for _, hunk in ipairs(drawn) do
    draw_hunk(buffer, hunk)
  end
  if drawn[1] and drawn[1].first_line == 1 then
    vim.iter(vim.fn.win_findbuf(buffer)):each(M.reveal_top)
  end
end

---@param file string
function M.draw_file(file)
  for buffer in vim.iter(vim.api.nvim_list_bufs()):filter(vim.api.nvim_buf_is_loaded) do
    if hunks.file_of(buffer) == file then
      draw(buffer)
    end
  end
end

function M.draw_all()
  vim.iter(vim.api.nvim_list_bufs()):filter(vim.api.nvim_buf_is_loaded):each(draw)
end

function M.watch()
  vim.api.nvim_create_autocmd({ "BufWinEnter", "BufFilePost", "FileChangedShellPost" }, {
    group = vim.api.nvim_create_augroup("pairls.marks", {}),
    callback = function(event)
      draw(event.buf)
    end,
  })
end

return M
