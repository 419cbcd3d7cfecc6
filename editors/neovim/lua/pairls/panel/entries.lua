-- How each kind of entry looks.

local Block = require("pairls.panel.block")
local Chat = require("pairls.chat")
local markdown = require("pairls.panel.markdown")
local subagent = require("pairls.panel.subagent")
local text = require("pairls.text")
local todos = require("pairls.panel.todos")

local LIVE_LINES, FOLDED_TITLE_WIDTH, SHORT_CELLS_WIDTH = 6, 80, 16
local STATES = {
  running = { "● ", "PairlsAccent" },
  done = { "✓ ", "PairlsDone" },
  failed = { "✗ ", "PairlsFailed" },
  stopped = { "○ ", "PairlsWarning" },
}
local COMPACTIONS = { pruning = "Older output dropped", summary = "Summarised", handover = "Handed over" }
local FOLDS = { tool = true, thinking = true, subagent = true, todos = true }

local M = {}

---@type table<string, fun(entry: pairls.Entry): pairls.Block>
local draw = { todos = todos.block }
local fold_mark = Block.fold_mark

---@param content string
---@param count integer
---@return string
local function last_lines(content, count)
  local lines = text.lines(content)
  return table.concat(lines, "\n", math.max(#lines - count + 1, 1))
end

---The line of a failed call's output that says the most: how a command ended, or else the first.
---@param output string
---@return string
local function gist(output)
  local ending = last_lines(output, 1)
  local is_ending = vim.startswith(ending, "[") and not vim.startswith(output, "Error: ")
  return text.one_line(is_ending and ending or output:gsub("^Error: ", ""):match("[^\n]*"), 200)
end

function draw.user(entry)
  local block = Block.new():text(entry.text, "PairlsUser")
  if entry.event.images > 0 then
    block:text(text.count(entry.event.images, "image"), "PairlsMuted")
  end
  return block:bar("PairlsAccent")
end

function draw.answer(entry)
  return markdown.block(entry.text)
end

function draw.thinking(entry)
  local is_running = entry.state == "running"
  local block = Block.new():line({ fold_mark(entry), { is_running and "Thinking…" or "Thought", "PairlsMuted" } })
  local shown = entry.is_open and entry.text or is_running and last_lines(entry.text, 2) or ""
  return block:text(shown, "PairlsMuted", "  ")
end

function draw.tool(entry)
  local name, subject =
    text.one_line(entry.event.title, not entry.is_open and FOLDED_TITLE_WIDTH or nil):match("^(%S*)(.*)")
  local ending = entry.state == "stopped" and { " · not finished", "PairlsMuted" } or nil
  local block = Block.new()
    :line({ fold_mark(entry), STATES[entry.state], { name, "PairlsAccent" }, { subject }, ending })
  if entry.is_open then
    local arguments = entry.event.arguments
    for key, value in vim.spairs(type(arguments) == "table" and arguments or {}) do
      if value ~= vim.trim(subject) then
        block:text(
          ("%s: %s"):format(key, type(value) == "string" and value or vim.inspect(value)),
          "PairlsMuted",
          "    "
        )
      end
    end
    block:text(entry.text, nil, "    ")
  elseif entry.state == "running" then
    block:text(last_lines(entry.text, LIVE_LINES), "PairlsMuted", "    ")
  elseif entry.state == "failed" then
    block:text(gist(entry.text), "PairlsFailed", "    ")
  end
  return block
end

function draw.subagent(entry)
  return subagent.block(entry --[[@as pairls.Subagent]], M.block)
end

function draw.compaction(entry)
  local event = entry.event --[[@as pairls.Event]]
  local sizes = (" · %s → %s tokens ──"):format(
    text.rounded(event.before_tokens),
    text.rounded(event.after_tokens)
  )
  local block = Block.new():line({
    M.folds(entry) and fold_mark(entry) or { "" },
    { "── ", "PairlsMuted" },
    { COMPACTIONS[event.method] or "Compacted", "PairlsAccent" },
    { sizes, "PairlsMuted" },
  })
  block:text(event.method == "handover" and "What came before is not in context." or "", "PairlsMuted", "  ")
  if entry.is_open then
    block:append(markdown.block(entry.text):railed())
  end
  return block
end

function draw.notice(entry)
  return Block.new():text(entry.text, entry.level == "warning" and "PairlsWarning" or "PairlsMuted")
end

function draw.summary(entry)
  local used = entry.event --[[@as pairls.Event]]
  local parts = { ("%d tokens in, %d out"):format(Chat.prompt_tokens(used), used.output_tokens) }
  if (used.cost_usd or 0) > 0 then
    table.insert(parts, ("$%.4f"):format(used.cost_usd))
  end
  table.insert(parts, ("%.1f s"):format(used.duration_ms / 1000))
  return Block.new():text(table.concat(parts, " · "), "PairlsMuted")
end

---A panel is too narrow for columns, so each row is its first cell, with the others below it unless they are short.
function draw.table(entry)
  local block = Block.new():text(text.one_line(table.concat(entry.view.columns, " · ")), "PairlsMuted")
  for _, row in ipairs(entry.view.rows) do
    local rest = vim.tbl_filter(function(cell)
      return cell ~= ""
    end, vim.list_slice(row, 2))
    local name, others = text.one_line(row[1] or ""), text.one_line(table.concat(rest, " · "))
    if others ~= "" and vim.api.nvim_strwidth(others) <= SHORT_CELLS_WIDTH then
      block:line({ { name, "PairlsAccent" }, { "  " .. others } })
    else
      block:text(name, "PairlsAccent"):text(others, nil, "  ")
    end
  end
  return block
end

---@param entry pairls.Entry
---@return pairls.Block
function M.block(entry)
  if not entry.block then
    entry.block = draw[entry.kind](entry)
    if M.folds(entry) then
      table.insert(entry.block.folds, { entry = entry, row = 0, height = #entry.block.lines })
    end
  end
  return entry.block
end

---@param entry? pairls.Entry
---@return boolean
function M.folds(entry)
  return entry ~= nil and (FOLDS[entry.kind] or entry.kind == "compaction" and entry.text ~= "")
end

---Whether it is one of the agent's steps, which have no blank line between them.
---@param entry? pairls.Entry
---@return boolean
function M.is_step(entry)
  return entry ~= nil and (entry.kind == "tool" or entry.kind == "thinking" or entry.kind == "subagent")
end

return M
