-- What the user does with hunks: going to them, and deciding on them.

local chats = require("pairls.chats")
local hunks = require("pairls.review.hunks")
local marks = require("pairls.review.marks")
local panel = require("pairls.panel")
local quickfix = require("pairls.review.quickfix")
local server = require("pairls.server")
local tell = require("pairls.tell")
local text = require("pairls.text")

---For a hunk that is pointed at, either word for yes or no will do, so that one key serves both states.
local ACTIONS = {
  accept = { proposed = "accept", applied = "keep" },
  keep = { proposed = "accept", applied = "keep" },
  reject = { proposed = "reject", applied = "revert" },
  revert = { proposed = "reject", applied = "revert" },
}

local M = {}

---@param params table
---@param done? fun()
local function resolve(params, done)
  server.request("review/resolve", params, function(resolved, failure)
    if failure then
      tell.fully(failure.message)
    elseif #resolved == 0 then
      tell.briefly("there is nothing to " .. params.action)
    elseif done then
      done()
    end
  end)
end

---@param hunk pairls.Hunk
---@return integer
local function line_of(hunk)
  return math.min(hunk.first_line, vim.fn.line("$"))
end

---The hunks on these lines. Failing that, one that lies just below them, between two lines.
---@param first integer
---@param last integer
---@return pairls.Hunk[]
local function pointed_at(first, last)
  local all = hunks.in_buffer(0)
  local found = quickfix.hunks_on(first, last)
    or vim.tbl_filter(function(hunk)
      return hunk.is_whole_file or line_of(hunk) <= last and first < line_of(hunk) + math.max(hunk.line_count, 1)
    end, all)
  found = found[1] and found
    or vim.tbl_filter(function(hunk)
      return hunk.line_count == 0 and hunk.first_line == last + 1
    end, all)
  if not found[1] then
    tell.briefly("there is no change here; :Pairls next goes to one")
  end
  return found
end

---@param action "accept"|"reject"|"keep"|"revert"
---@param words string `file` or `all`, if either, and then any reason.
---@param first integer
---@param last integer
function M.decide(action, words, first, last)
  local scope, rest = words:match("^(%S*)%s*(.*)")
  local is_wide = scope == "all" or scope == "file"
  local reason = is_wide and rest or words
  reason = reason ~= "" and reason or nil
  if scope == "file" and not hunks.in_buffer(0)[1] then
    tell.briefly("this buffer has no changes")
    return
  elseif is_wide then
    -- A chat in which nothing was said can only mean the others'.
    local all = chats.current().was_stored and { chat = chats.current().id } or "all"
    resolve({ scope = scope == "all" and all or { file = hunks.file_of(0) }, action = action, reason = reason })
    return
  elseif reason and ACTIONS[action].proposed == "accept" then
    tell.briefly(action .. " takes `file`, `all` or nothing")
    return
  end
  local ids = {}
  for _, hunk in ipairs(pointed_at(first, last)) do
    ids[hunk.state] = vim.list_extend(ids[hunk.state] or {}, { hunk.id })
  end
  for state, chosen in pairs(ids) do
    resolve({ scope = { hunks = chosen }, action = ACTIONS[action][state], reason = reason })
  end
end

---Opens a hunk's new text in a split. Writing it puts it in the hunk's place.
---@param line integer
function M.amend(line)
  local hunk = pointed_at(line, line)[1]
  if not hunk then
    return
  end
  local buffer, lines = vim.api.nvim_create_buf(false, true), text.lines(hunk.new_text)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, lines)
  vim.api.nvim_buf_set_name(buffer, "pairls://amend/" .. buffer)
  vim.bo[buffer].filetype = vim.filetype.match({ filename = hunk.path }) or ""
  vim.bo[buffer].buftype, vim.bo[buffer].bufhidden, vim.bo[buffer].modified = "acwrite", "wipe", false
  local window = vim.api.nvim_open_win(buffer, true, { split = "below", height = math.min(#lines + 4, 16) })
  vim.wo[window][0].winbar = " Amend the change%=%#PairlsMuted#:w applies it · :q! gives up "

  local model = hunk.new_text ~= "" and hunk.new_text or hunk.old_text
  local line_end = model:match("\r?\n") or "\n"
  vim.api.nvim_create_autocmd("BufWriteCmd", {
    buffer = buffer,
    callback = function()
      local amended = table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), line_end)
      amended = amended .. (amended ~= "" and vim.endswith(model, "\n") and line_end or "")
      vim.bo[buffer].modified = false
      resolve({ scope = { hunks = { hunk.id } }, action = "amend", text = amended }, function()
        pcall(vim.api.nvim_buf_delete, buffer, {})
      end)
    end,
  })
end

---Goes to the next or the previous hunk, in this file or another, and round from the last to the first.
---@param direction 1|-1
function M.go(direction)
  local all = hunks.list()
  if not all[1] then
    tell.briefly("there are no changes to review")
    return
  end
  panel.leave()
  local file, line = hunks.file_of(0), vim.fn.line(".")
  local ordered = direction == 1 and all or vim.iter(all):rev():totable()
  local target = vim.iter(ordered):find(function(hunk)
    if hunk.path == file then
      return (line_of(hunk) - line) * direction > 0
    end
    return (hunk.path > file) == (direction == 1)
  end) or ordered[1]
  vim.cmd("normal! m'")
  if target.path ~= file then
    local buffer = vim.fn.bufadd(vim.fn.fnamemodify(target.path, ":."))
    vim.bo[buffer].buflisted = true
    vim.cmd("hide buffer " .. buffer)
  end
  vim.fn.cursor(line_of(target), 1)
  vim.cmd("normal! ^zv")
  marks.reveal_top(vim.api.nvim_get_current_win())
end

---Runs `act` once the hunks are known. Those of an earlier day are, only when the server has started.
---@param act fun()
function M.when_known(act)
  if server.client() then
    act()
    return
  end
  server.request("review/list", {}, function(listed)
    if listed then
      hunks.set_all(listed)
      act()
    end
  end)
end

function M.list()
  if not hunks.list()[1] then
    tell.briefly("there are no changes to review")
    return
  end
  panel.leave()
  quickfix.open()
end

return M
