-- How a cost is shown.

local text = require("pairls.text")

local M = {}

---@param usage pairls.Usage
---@return integer
local function prompt_tokens(usage)
  return usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens
end

---In money or, where the price is not known, in tokens.
---@param cost pairls.Cost
---@return string
function M.brief(cost)
  if (cost.cost_usd or 0) > 0 then
    return ("$%.4f"):format(cost.cost_usd)
  end
  return text.rounded(prompt_tokens(cost) + cost.output_tokens) .. " tokens"
end

---@param cost pairls.Cost
---@return string
function M.in_full(cost)
  local money = (cost.cost_usd or 0) > 0 and (" · $%.4f"):format(cost.cost_usd) or ""
  return ("%d tokens in, %d out%s · %.1f s"):format(
    prompt_tokens(cost),
    cost.output_tokens,
    money,
    cost.duration_ms / 1000
  )
end

return M
