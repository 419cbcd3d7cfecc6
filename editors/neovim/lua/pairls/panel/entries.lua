-- How each kind of entry looks.

local Block = require("pairls.panel.block")
local cost = require("pairls.panel.cost")
local markdown = require("pairls.panel.markdown")
local subagent = require("pairls.panel.subagent")
local text = require("pairls.text")
local todos = require("pairls.panel.todos")

local LIVE_LINES, FOLDED_TITLE_WIDTH, SHORT_CELLS_WIDTH, NAMED_FILES = 6, 80, 16, 8
local STATES = {
  running = { "● ", "PairlsAccent" },
  done = { "✓ ", "PairlsDone" },
  failed = { "✗ ", "PairlsFailed" },
  stopped = { "○ ", "PairlsWarning" },
}
local COMPACTIONS = { pruning = "Older output dropped", summary = "Summarised", handover = "Handed over" }
local FOLDS = { call = true, thought = true, subagent = true, todos = true }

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

function draw.message(entry)
  local block = Block.new():text(entry.item.text, "PairlsUser")
  if entry.item.images > 0 then
    block:text(text.count(entry.item.images, "image"), "PairlsMuted")
  end
  if entry.item.attached then
    block:text("with " .. table.concat(entry.item.attached, ", "), "PairlsMuted")
  end
  return block:bar("PairlsAccent")
end

function draw.reply(entry)
  return markdown.block(entry.item.text)
end

function draw.thought(entry)
  local is_running = entry.item.state == "running"
  local block = Block.new():line({ fold_mark(entry), { is_running and "Thinking…" or "Thought", "PairlsMuted" } })
  local shown = entry.is_open and entry.item.text or is_running and last_lines(entry.item.text, 2) or ""
  return block:text(shown, "PairlsMuted", "  ")
end

function draw.call(entry)
  local call = entry.item
  local name = text.one_line(call.tool)
  local subject = call.subject ~= ""
      and " " .. text.one_line(call.subject, not entry.is_open and FOLDED_TITLE_WIDTH or nil)
    or ""
  local summary = call.state == "stopped" and "not finished" or text.one_line(call.summary)
  local ending = summary ~= "" and { " · " .. summary, "PairlsMuted" } or nil
  local block = Block.new()
    :line({ fold_mark(entry), STATES[entry.item.state], { name, "PairlsAccent" }, { subject }, ending })
  if entry.is_open then
    local arguments = entry.item.arguments
    for key, value in vim.spairs(type(arguments) == "table" and arguments or {}) do
      if value ~= vim.trim(subject) then
        block:text(
          ("%s: %s"):format(key, type(value) == "string" and value or vim.inspect(value)),
          "PairlsMuted",
          "    "
        )
      end
    end
    block:text(call.output, nil, "    ")
  elseif entry.item.state == "running" then
    block:text(last_lines(call.output, LIVE_LINES), "PairlsMuted", "    ")
  else
    block:text(call.gist, call.state == "failed" and "PairlsFailed" or "PairlsWarning", "    ")
  end
  return block
end

function draw.subagent(entry)
  return subagent.block(entry, M.block)
end

function draw.compaction(entry)
  local compaction = entry.item
  local sizes = (" · %s → %s tokens ──"):format(
    text.rounded(compaction.before_tokens),
    text.rounded(compaction.after_tokens)
  )
  local block = Block.new():line({
    M.folds(entry) and fold_mark(entry) or { "" },
    { "── ", "PairlsMuted" },
    { COMPACTIONS[compaction.method] or "Compacted", "PairlsAccent" },
    { sizes, "PairlsMuted" },
  })
  block:text(compaction.method == "handover" and "What came before is not in context." or "", "PairlsMuted", "  ")
  if entry.is_open then
    block:append(markdown.block(compaction.summary):railed())
  end
  return block
end

function draw.notice(entry)
  return Block.new():text(entry.item.text, entry.item.level == "warning" and "PairlsWarning" or "PairlsMuted")
end

function draw.ending(entry)
  local ending = entry.item
  local block, names = Block.new(), vim.tbl_map(text.file_name, vim.list_slice(ending.files, 1, NAMED_FILES))
  if names[1] then
    local more = #ending.files > #names and (" and %d more"):format(#ending.files - #names) or ""
    block:line({ fold_mark(entry), { "± ", "PairlsAccent" }, { table.concat(names, ", ") .. more } })
  end
  block:text(ending.cost and cost.in_full(ending.cost) or "", "PairlsMuted")
  if ending.outcome ~= "completed" then
    block:text(ending.reason or "Stopped.", ending.outcome == "cancelled" and "PairlsMuted" or "PairlsWarning")
  end
  return block:text(ending.is_undone and "Undone." or "", "PairlsMuted")
end

---A panel is too narrow for columns, so each row is its first cell, with the others below it unless they are short.
---@param view pairls.View
---@return pairls.Block
local function draw_table(view)
  local heading = table.concat(view.columns, " · ", view.columns[1] == "" and 2 or 1)
  local block = Block.new():text(text.one_line(heading), "PairlsMuted")
  for _, row in ipairs(view.rows) do
    local rest = vim.tbl_filter(function(cell)
      return cell ~= ""
    end, vim.list_slice(row, 2))
    local name, others = text.one_line(row[1] or ""), text.one_line(table.concat(rest, " · "))
    if others ~= "" and vim.api.nvim_strwidth(others) <= SHORT_CELLS_WIDTH then
      block:line({ { name, "PairlsAccent" }, { "  " .. others } })
    elseif view.columns[1] == "" and #row > 2 then
      -- Its columns are things that are compared, so each cell says whose it is.
      block:text(name, "PairlsAccent")
      for index = 2, #row do
        local column = text.one_line(view.columns[index]):gsub("^.*/", "")
        block:line({ { "  " .. column .. "  ", "PairlsMuted" }, { text.one_line(row[index]) } })
      end
    else
      block:text(name, "PairlsAccent"):text(others, nil, "  ")
    end
  end
  return block
end

---For a command's answer, and for any kind that this plugin does not know.
---@param entry pairls.Entry
---@return pairls.Block
local function draw_fallback(entry)
  local view = entry.item.fallback
  return view and (view.kind == "table" and draw_table(view) or markdown.block(view.text or "")) or Block.new()
end

---@param entry pairls.Entry
---@return pairls.Block
function M.block(entry)
  if not entry.block then
    entry.block = (draw[entry.item.kind] or draw_fallback)(entry)
    if M.folds(entry) then
      table.insert(entry.block.folds, { entry = entry, row = 0, height = #entry.block.lines })
    end
  end
  return entry.block
end

---@param entry? pairls.Entry
---@return boolean
function M.folds(entry)
  return entry ~= nil and (FOLDS[entry.item.kind] or entry.item.kind == "compaction" and entry.item.summary ~= "")
end

---Whether it is one of the agent's steps, which have no blank line between them.
---@param entry? pairls.Entry
---@return boolean
function M.is_step(entry)
  return entry ~= nil and (entry.item.kind == "call" or entry.item.kind == "thought" or entry.item.kind == "subagent")
end

return M
