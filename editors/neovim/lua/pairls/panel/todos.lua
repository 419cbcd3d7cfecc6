-- How a todo list looks.

local Block = require("pairls.panel.block")
local text = require("pairls.text")

local FOLDED_TASKS, FOLDED_WIDTH = 4, 100
---The mark, its colour, and the colour of the task.
local STATES = {
  pending = { "○ ", "PairlsMuted" },
  in_progress = { "● ", "PairlsAccent", "PairlsUser" },
  completed = { "✓ ", "PairlsDone", "PairlsMuted" },
  failed = { "✗ ", "PairlsFailed", "PairlsFailed" },
  cancelled = { "– ", "PairlsMuted", "PairlsMuted" },
}

local M = {}

---A failed task is not settled, since it can be tried again.
---@param todo pairls.Todo
---@return boolean
local function is_left(todo)
  return todo.status ~= "completed" and todo.status ~= "cancelled"
end

---@param block pairls.Block
---@param todo pairls.Todo
---@param is_open? boolean
local function task(block, todo, is_open)
  local mark, mark_group, group = unpack(STATES[todo.status] or STATES.pending)
  local worker = todo.subagent and (is_open or todo.status == "in_progress") and " · subagent " .. todo.subagent or ""
  local content = text.one_line(todo.content, not is_open and FOLDED_WIDTH or nil)
  block:line({ { "  " }, { mark, mark_group }, { content, group }, { worker, "PairlsMuted" } })
  for _, name in ipairs(is_open and { "Requirements", "Notes", "Context", "Outcome" } or {}) do
    local detail = todo[name:lower()]
    block:text(detail and ("%s: %s"):format(name, detail) or "", "PairlsMuted", "    ")
  end
end

---Folded, it has the tasks around the one in hand, and none once the list is over.
---@param entry pairls.Entry
---@return pairls.Block
function M.block(entry)
  local block, todos = Block.new(), entry.item.todos.todos --[[@as pairls.Todo[] ]]
  if #todos == 0 then
    return block
  end
  local completed, first_left, in_hand = 0, nil, nil
  for index, todo in ipairs(todos) do
    completed = completed + (todo.status == "completed" and 1 or 0)
    first_left = first_left or is_left(todo) and index or nil
    in_hand = in_hand or todo.status == "in_progress" and index or nil
  end
  local first, last = 1, #todos
  if not entry.is_open then
    first = math.max(math.min((in_hand or first_left or 0) - 1, #todos - FOLDED_TASKS + 1), 1)
    last = first_left and math.min(first + FOLDED_TASKS - 1, #todos) or 0
  end
  local facts = (" · %d of %d done%s"):format(completed, #todos, entry.item.todos.is_approved and " · approved" or "")
  block:line({ Block.fold_mark(entry), { "Todo", "PairlsAccent" }, { facts, "PairlsMuted" } })
  for index = first, last do
    task(block, todos[index], entry.is_open)
  end
  return block:text(last > 0 and last < #todos and ("and %d more"):format(#todos - last) or "", "PairlsMuted", "  ")
end

return M
