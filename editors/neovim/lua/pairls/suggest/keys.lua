-- Borrows keys in one buffer while a suggestion shows. At other times nothing of ours is mapped, so they are the user's.

local M = {}

---@param buffer integer
---@param mode string
---@param key string
---@return table? mapping As `maparg` describes it.
local function local_mapping(buffer, mode, key)
  local mapping = vim.api.nvim_buf_call(buffer, function()
    return vim.fn.maparg(key, mode, false, true)
  end)
  return mapping.buffer == 1 and mapping or nil
end

---@param mode "i"|"n"
---@param actions table<string, fun(): boolean> By key. If one returns false, the key does what it did before.
---@return fun() give_back
function M.borrow(mode, actions)
  local buffer, earlier, ours = vim.api.nvim_get_current_buf(), {}, {}

  local function give_back()
    for key, callback in pairs(vim.api.nvim_buf_is_valid(buffer) and ours or {}) do
      -- A mapping that someone has made meanwhile stays.
      if (local_mapping(buffer, mode, key) or {}).callback == callback then
        vim.keymap.del(mode, key, { buffer = buffer })
        if earlier[key] then
          vim.api.nvim_buf_call(buffer, function()
            vim.fn.mapset(mode, false, earlier[key])
          end)
        end
      end
    end
  end

  for key, act in pairs(actions) do
    earlier[key] = local_mapping(buffer, mode, key)
    ours[key] = function()
      if not act() then
        give_back()
        vim.api.nvim_feedkeys(vim.keycode(key), "im", false)
      end
    end
    vim.keymap.set(mode, key, ours[key], { buffer = buffer, nowait = true, desc = "Pairls suggestion" })
  end
  return give_back
end

return M
