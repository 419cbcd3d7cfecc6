-- The list of changes: a quickfix list that is kept current.

local chats = require("pairls.chats")
local hunks = require("pairls.review.hunks")
local text = require("pairls.text")

local TITLE = "pairls: changes"

local M = {}

---@type integer?
local list_id
local is_refresh_due = false

---@param hunk pairls.Hunk
---@return vim.quickfix.entry
local function item(hunk)
  local old, new = text.lines(hunk.old_text), text.lines(hunk.new_text)
  local gist = hunks.label(hunk) or new[1] or old[1] or ""
  local is_own = hunks.is_quick(hunk) or hunk.session == chats.current().id
  local state = hunk.state .. (is_own and "" or " by another chat")
  return {
    filename = hunk.path,
    lnum = hunk.first_line,
    text = ("%s +%d -%d  %s"):format(state, #new, #old, text.one_line(gist, 100)),
    user_data = hunk.id,
  }
end

---@return boolean
local function is_current()
  return list_id ~= nil and vim.fn.getqflist({ id = 0 }).id == list_id
end

local function fill()
  is_refresh_due = false
  local items, index = vim.tbl_map(item, hunks.list()), vim.fn.getqflist({ id = list_id, idx = 0 }).idx
  vim.fn.setqflist({}, "r", { id = list_id, items = items, idx = math.max(math.min(index, #items), 1) })
  if #items == 0 and is_current() and vim.fn.winnr("$") > 1 then
    vim.cmd.cclose()
  end
end

function M.refresh()
  if list_id and not is_refresh_due then
    is_refresh_due = true
    vim.schedule(fill)
  end
end

function M.open()
  if not is_current() then
    vim.fn.setqflist({}, " ", { title = TITLE, nr = "$" })
    list_id = vim.fn.getqflist({ id = 0 }).id
  end
  fill()
  vim.cmd("belowright copen " .. math.min(#hunks.list(), 8))
  vim.wo[0][0].wrap = false
end

---The hunks on these lines of the current window, if it shows the list.
---@param first integer
---@param last integer
---@return pairls.Hunk[]?
function M.hunks_on(first, last)
  if vim.fn.win_gettype() ~= "quickfix" or not is_current() then
    return nil
  end
  local listed = vim.iter(vim.fn.getqflist()):slice(first, last):map(function(entry)
    return hunks.find(entry.user_data)
  end)
  return listed:totable()
end

return M
