-- What the user does with hunks: going to them, and deciding on them.

local amend = require("pairls.review.amend")
local chats = require("pairls.chats")
local hunks = require("pairls.review.hunks")
local marks = require("pairls.review.marks")
local panel = require("pairls.panel")
local paths = require("pairls.paths")
local places = require("pairls.editor.places")
local quickfix = require("pairls.review.quickfix")
local server = require("pairls.server")
local tell = require("pairls.tell")

---For a hunk that is pointed at, either word for yes or no will do, so that one key serves both states.
local ACTIONS = {
  accept = { proposed = "accept", applied = "keep" },
  keep = { proposed = "accept", applied = "keep" },
  reject = { proposed = "reject", applied = "revert" },
  revert = { proposed = "reject", applied = "revert" },
}
local STILL_STREAMING = "it is still being written; :Pairls cancel stops it"

local M = {}

---@param params table
local function resolve(params)
  server.request("review/resolve", params, function(resolved, failure)
    if failure then
      tell.fully(failure.message)
    elseif #resolved == 0 then
      tell.briefly("there is nothing to " .. params.action)
    end
  end)
end

---@param hunk pairls.Hunk
---@return integer
local function line_of(hunk)
  return math.min(hunk.first_line, vim.fn.line("$"))
end

---@param first integer
---@param last integer
---@return pairls.Hunk[]
local function pointed_at(first, last)
  local found = quickfix.hunks_on(first, last) or hunks.on_lines(first, last)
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
    local file = paths.resolved(vim.api.nvim_buf_get_name(0))
    resolve({ scope = scope == "all" and all or { file = file }, action = action, reason = reason })
    return
  elseif reason and ACTIONS[action].proposed == "accept" then
    tell.briefly(action .. " takes `file`, `all` or nothing")
    return
  end
  local ids = {}
  for _, hunk in ipairs(pointed_at(first, last)) do
    if hunk.is_streaming and ACTIONS[action].proposed == "accept" then
      tell.briefly(STILL_STREAMING)
      return
    end
    ids[hunk.state] = vim.list_extend(ids[hunk.state] or {}, { hunk.id })
  end
  for state, chosen in pairs(ids) do
    resolve({ scope = { hunks = chosen }, action = ACTIONS[action][state], reason = reason })
  end
end

---@param line integer
function M.amend(line)
  local hunk = pointed_at(line, line)[1]
  if hunk and hunk.is_streaming then
    tell.briefly(STILL_STREAMING)
  elseif hunk then
    amend.open(hunk)
  end
end

---Stops the rewrites that are being written in the current buffer.
---@return boolean were_any
function M.stop_streaming()
  local streaming = vim.iter(hunks.in_buffer(0)):map(function(hunk)
    return hunk.is_streaming and hunk.id or nil
  end)
  local ids = streaming:totable()
  if ids[1] then
    resolve({ scope = { hunks = ids }, action = "reject" })
  end
  return ids[1] ~= nil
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
    local its_file = paths.key(hunk.path)
    if its_file == file then
      return (line_of(hunk) - line) * direction > 0
    end
    return (its_file > file) == (direction == 1)
  end) or ordered[1]
  places.go(target.path, target.first_line)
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
