-- A quick edit in place: one instruction, whose result grows in a proposed hunk. No chat takes part.

local hunks = require("pairls.review.hunks")
local input = require("pairls.input")
local server = require("pairls.server")
local tell = require("pairls.tell")

local NAMESPACE = vim.api.nvim_create_namespace("pairls.rewrite")

local M = {}

---The hunk holds only the lines that differ. A cursor that has waited in the others goes to it, where its keys work.
---@param selection pairls.Selection
---@param hunk pairls.Hunk
local function point_at(selection, hunk)
  local line = vim.fn.line(".")
  local has_waited = vim.api.nvim_buf_get_name(0) == selection.path
    and vim.api.nvim_get_mode().mode == "n"
    and selection.first_line <= line
    and line <= selection.last_line
  -- Added lines are reached from the line above them too, and that one was selected.
  local first = hunk.line_count == 0 and math.max(hunk.first_line - 1, selection.first_line) or hunk.first_line
  if has_waited and (line < first or line >= first + math.max(hunk.line_count, 1)) then
    vim.fn.cursor(first, 0)
  end
end

---@param selection pairls.Selection
---@param instruction string
local function send(selection, instruction)
  local params = vim.tbl_extend("error", selection, { instruction = instruction })
  server.request("edit/quick", params, function(hunk, failure)
    if failure then
      input.keep("instruction", instruction)
      tell.fully(failure.message)
    elseif hunk then
      point_at(selection, hunk)
    else
      tell.briefly("nothing was changed")
    end
  end)
end

---@param selection pairls.Selection Of the current buffer.
---@return string
local function label(selection)
  local first, last = selection.first_line, selection.last_line
  local refines = vim.iter(hunks.on_lines(first, last)):any(hunks.is_quick)
  return refines and "Refine"
    or first == last and "Rewrite line " .. first
    or ("Rewrite lines %d-%d"):format(first, last)
end

---@param selection pairls.Selection Of the current buffer.
---@param instruction string If it is empty, the user is asked for one.
function M.start(selection, instruction)
  if instruction ~= "" then
    send(selection, instruction)
    return
  end
  -- The agent may move the lines while the user types.
  local buffer = vim.api.nvim_get_current_buf()
  vim.api.nvim_buf_set_extmark(
    buffer,
    NAMESPACE,
    selection.first_line - 1,
    0,
    { id = 1, end_row = selection.last_line - 1 }
  )
  input.compose("instruction", label(selection), function(typed)
    local mark = vim.api.nvim_buf_get_extmark_by_id(buffer, NAMESPACE, 1, { details = true })
    selection.first_line, selection.last_line = mark[1] + 1, math.max(mark[1], assert(mark[3]).end_row) + 1
    send(selection, typed)
  end)
end

return M
