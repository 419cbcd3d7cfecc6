-- The unreviewed hunks, as the server last placed them.

local M = {}

---By file, with links resolved.
---@type table<string, pairls.Hunk[]>
local by_file = {}

---@param path string
---@return string
local function resolved(path)
  return vim.fs.normalize(vim.fn.resolve(path), { expand_env = false })
end

---@param uri string
---@param hunks pairls.Hunk[]
---@return string file
function M.set(uri, hunks)
  local file = resolved(vim.uri_to_fname(uri))
  by_file[file] = hunks[1] and hunks or nil
  return file
end

---@param hunks pairls.Hunk[]
function M.set_all(hunks)
  by_file = {}
  for _, hunk in ipairs(hunks) do
    local file = resolved(hunk.path)
    by_file[file] = vim.list_extend(by_file[file] or {}, { hunk })
  end
end

---@param buffer integer
---@return string
function M.file_of(buffer)
  return resolved(vim.api.nvim_buf_get_name(buffer))
end

---@param buffer integer
---@return pairls.Hunk[]
function M.in_buffer(buffer)
  return by_file[M.file_of(buffer)] or {}
end

---By file and line.
---@param state? "proposed"|"applied"
---@return pairls.Hunk[]
function M.list(state)
  local listed = {}
  for _, hunks in vim.spairs(by_file) do
    for _, hunk in ipairs(hunks) do
      if hunk.state == (state or hunk.state) then
        table.insert(listed, hunk)
      end
    end
  end
  return listed
end

---@param id string
---@return pairls.Hunk?
function M.find(id)
  for _, hunks in pairs(by_file) do
    for _, hunk in ipairs(hunks) do
      if hunk.id == id then
        return hunk
      end
    end
  end
end

return M
