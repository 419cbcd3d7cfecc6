-- How a subagent looks: its latest steps while it works, its last word once it has ended, and all when unfolded.

local Block = require("pairls.panel.block")
local Chat = require("pairls.chat")
local text = require("pairls.text")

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

---In money or, where the price is not known, in tokens.
---@param used pairls.Event
---@return string
local function spent(used)
  if (used.cost_usd or 0) > 0 then
    return ("$%.4f"):format(used.cost_usd)
  end
  return text.rounded(Chat.prompt_tokens(used) + used.output_tokens) .. " tokens"
end

---@param subagent pairls.Subagent
---@return pairls.Block
local function head(subagent)
  local started, calls = subagent.event, 0
  for _, step in ipairs(subagent.entries) do
    calls = calls + (step.kind == "tool" and 1 or 0)
  end
  local mark, group, state = unpack(STATES[subagent.state])
  local facts = (subagent.is_resumed and " · resumed" or "")
    .. (" · " .. state .. (started.is_background and subagent.state == "running" and " in background" or ""))
    .. (calls > 0 and " · " .. text.count(calls, "call") or "")
    .. (subagent.cost and " · " .. spent(subagent.cost.event) or "")
  return Block.new():line({
    Block.fold_mark(subagent),
    { mark, group },
    { text.one_line(started.agent .. " " .. started.id), "PairlsKey" },
    { " " .. text.one_line(started.title, not subagent.is_open and FOLDED_TITLE_WIDTH or nil) },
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

---@param subagent pairls.Subagent
---@param draw fun(entry: pairls.Entry): pairls.Block
---@return pairls.Block
function M.block(subagent, draw)
  local body, steps, is_working = Block.new(), subagent.entries, subagent.state == "running"
  local hidden = subagent.is_open and 0 or #steps - (is_working and LIVE_STEPS or 1)
  for index, step in ipairs(steps) do
    -- What still runs, or is being read, does not scroll away.
    if index > hidden or is_working and (step.state == "running" or step.is_open) then
      body:append(step.kind == "answer" and not subagent.is_open and brief(step.text) or draw(step))
    end
  end
  if subagent.todos and (is_working or subagent.is_open) then
    body:append(draw(subagent.todos))
  end
  if subagent.cost and subagent.is_open then
    body:append(draw(subagent.cost))
  end
  local block, _, parents = head(subagent), subagent.event.id:gsub("%.", "")
  block:append(parents < MAX_INDENTS and body:railed() or body)
  return block
end

return M
