-- A hunk's new text in a split of its own. Writing it puts it in the hunk's place.

local server = require("pairls.server")
local tell = require("pairls.tell")
local text = require("pairls.text")

local TIMEOUT_MS = 10000

local M = {}

---Waits for the server, so that `:wq` fails as it would for a file, and the text stays.
---@param hunk pairls.Hunk
---@param buffer integer
local function write(hunk, buffer)
  local model = hunk.new_text ~= "" and hunk.new_text or hunk.old_text
  local line_end = model:match("\r?\n") or "\n"
  local amended = table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), line_end)
  amended = amended .. (amended ~= "" and vim.endswith(model, "\n") and line_end or "")
  local is_answered, problem = false, "The server does not answer." ---@type boolean, string?
  local params = { scope = { hunks = { hunk.id } }, action = "amend", text = amended }
  server.request("review/resolve", params, function(resolved, failure)
    is_answered, problem = true, failure and failure.message or #resolved == 0 and "The change is gone." or nil
  end)
  vim.wait(TIMEOUT_MS, function()
    return is_answered
  end, 5)
  vim.bo[buffer].modified = problem ~= nil
  if problem then
    tell.briefly("not applied: " .. problem, vim.log.levels.WARN)
    return
  end
  vim.schedule(function()
    pcall(vim.api.nvim_buf_delete, buffer, {})
  end)
end

---@param hunk pairls.Hunk
function M.open(hunk)
  local buffer, lines = vim.api.nvim_create_buf(false, true), text.lines(hunk.new_text)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, lines)
  vim.api.nvim_buf_set_name(buffer, "pairls://amend/" .. buffer)
  vim.bo[buffer].filetype = vim.filetype.match({ filename = hunk.path }) or ""
  vim.bo[buffer].buftype, vim.bo[buffer].bufhidden, vim.bo[buffer].modified = "acwrite", "wipe", false
  local window = vim.api.nvim_open_win(buffer, true, { split = "below", height = math.min(#lines + 4, 16) })
  vim.wo[window][0].winbar = " Amend the change%=%#PairlsMuted#:w applies it · :q! gives up "
  vim.api.nvim_create_autocmd("BufWriteCmd", {
    buffer = buffer,
    nested = true,
    callback = function()
      write(hunk, buffer)
    end,
  })
end

return M
