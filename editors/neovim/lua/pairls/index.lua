-- The code index's answers, as a quickfix list.

local paths = require("pairls.paths")
local server = require("pairls.server")
local tell = require("pairls.tell")
local text = require("pairls.text")

local LIMIT = 50

local M = {}

---@param title string
---@param describe fun(hit: table): string
---@return pairls.Callback
local function lister(title, describe)
  return function(hits, failure)
    local client = server.client()
    if failure or not client or #hits == 0 then
      tell.briefly(failure and failure.message or "nothing matches")
      return
    end
    local items = vim.tbl_map(function(hit)
      return {
        filename = paths.is_absolute(hit.path) and hit.path or vim.fs.joinpath(client.root_dir, hit.path),
        lnum = hit.line,
        col = (hit.column or 0) + 1,
        text = text.one_line(describe(hit), 200),
      }
    end, hits)
    vim.fn.setqflist({}, " ", { title = "pairls: " .. title, nr = "$", items = items })
    vim.cmd("belowright copen " .. math.min(#items, 8))
  end
end

---@param query string
function M.search(query)
  local show = lister(query, function(hit)
    return hit.text
  end)
  server.request("index/search", { query = query, limit = LIMIT }, show)
end

---@param name string
function M.symbols(name)
  local show = lister(name, function(symbol)
    return ("%s %s%s"):format(symbol.kind, symbol.owner and symbol.owner .. "." or "", symbol.name)
  end)
  server.request("index/symbols", { name = name, limit = LIMIT }, show)
end

return M
