-- How a subagent looks: its latest steps while it works, its last word once it has ended, and all when unfolded.

local Block = require("pairls.panel.block")
local cost = require("pairls.panel.cost")
local text = require("pairls.text")
local todos = require("pairls.panel.todos")

local LIVE_STEPS, BRIEF_LINES, BRIEF_WIDTH, FOLDED_TITLE_WIDTH = 4, 2, 100, 60
---Deeper subagents get no more margin, which would leave no room for their text.
local MAX_INDENTS = 6
local STATES = {
  running = { "◇ ", "PairlsAccent", "working" },
  done = { "◆ ", "PairlsDone", "done" },
  failed = { "◆ ", "PairlsFailed", "failed" },
  stopped = { "◆ ", "PairlsWarning", "stopped" },
}

local M = {}

---@param entry pairls.Entry
---@return pairls.Block
local function head(entry)
  local subagent = entry.item
  local mark, group, state = unpack(STATES[subagent.state])
  local facts = (subagent.is_resumed and " · resumed" or "")
    .. (" · " .. state .. (subagent.is_background and subagent.state == "running" and " in background" or ""))
    .. (subagent.calls > 0 and " · " .. text.count(subagent.calls, "call") or "")
    .. (subagent.cost and " · " .. cost.brief(subagent.cost) or "")
  return Block.new():line({
    Block.fold_mark(entry),
    { mark, group },
    { text.one_line(subagent.agent .. " " .. subagent.subagent), "PairlsKey" },
    { " " .. text.one_line(subagent.title, not entry.is_open and FOLDED_TITLE_WIDTH or nil) },
    { facts, "PairlsMuted" },
  })
end

---The first lines of a reply.
---@param reply string
---@return pairls.Block
local function brief(reply)
  local block = Block.new()
  for line in reply:gmatch("%S[^\n]*") do
    if #block.lines == BRIEF_LINES then
      return block:text("…", "PairlsMuted")
    end
    block:text(text.one_line(line, BRIEF_WIDTH), "PairlsMuted")
  end
  return block
end

---@param entry pairls.Entry
---@param draw fun(entry: pairls.Entry): pairls.Block
---@return pairls.Block
function M.block(entry, draw)
  local subagent, body, is_working = entry.item, Block.new(), entry.item.state == "running"
  local hidden = entry.is_open and 0 or #entry.steps - (is_working and LIVE_STEPS or subagent.reason and 0 or 1)
  for index, step in ipairs(entry.steps) do
    -- What still runs, or is being read, does not scroll away.
    if index > hidden or is_working and (step.item.state == "running" or step.is_open) then
      body:append(step.item.kind == "reply" and not entry.is_open and brief(step.item.text) or draw(step))
    end
  end
  body:text(subagent.reason or "", "PairlsWarning")
  if subagent.todos and (is_working or entry.is_open) then
    body:append(todos.block({ item = subagent, steps = {}, is_open = entry.is_open }))
  end
  body:text(subagent.cost and entry.is_open and cost.in_full(subagent.cost) or "", "PairlsMuted")
  local block, _, parents = head(entry), subagent.subagent:gsub("%.", "")
  block:append(parents < MAX_INDENTS and body:railed() or body)
  return block
end

return M
