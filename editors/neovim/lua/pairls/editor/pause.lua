-- Waiting in a request's handler, which Neovim runs as a coroutine, while the editor goes on.

local POLL_MS = 15

local M = {}

---@generic T
---@param timeout_ms integer
---@param find fun(): T?
---@return T? found Nil if the time ran out.
function M.until_found(timeout_ms, find)
  local handler, deadline = assert(coroutine.running()), vim.uv.now() + timeout_ms
  local found = find()
  while not found and vim.uv.now() < deadline do
    vim.defer_fn(function()
      assert(coroutine.resume(handler))
    end, POLL_MS)
    coroutine.yield()
    found = find()
  end
  return found
end

return M
