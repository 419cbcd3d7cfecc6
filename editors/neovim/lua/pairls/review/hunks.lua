-- The unreviewed hunks, as the server last placed them.

local paths = require("pairls.paths")
local text = require("pairls.text")

local M = {}

---By the key of their file's path.
---@type table<string, pairls.Hunk[]>
local by_file = {}

---@param uri string
---@param hunks pairls.Hunk[]
---@return string file
function M.set(uri, hunks)
  local file = paths.key(vim.uri_to_fname(uri))
  by_file[file] = hunks[1] and hunks or nil
  return file
end

---@param hunks pairls.Hunk[]
function M.set_all(hunks)
  by_file = {}
  for _, hunk in ipairs(hunks) do
    local file = paths.key(hunk.path)
    by_file[file] = vim.list_extend(by_file[file] or {}, { hunk })
  end
end

---@param buffer integer
---@return string
function M.file_of(buffer)
  return paths.key(vim.api.nvim_buf_get_name(buffer))
end

---@param buffer integer
---@return pairls.Hunk[]
function M.in_buffer(buffer)
  return by_file[M.file_of(buffer)] or {}
end

---The current buffer's hunks on these lines. Failing that, one that lies just below them, between two lines.
---@param first integer
---@param last integer
---@return pairls.Hunk[]
function M.on_lines(first, last)
  local all = M.in_buffer(0)
  local found = vim.tbl_filter(function(hunk)
    local line = math.min(hunk.first_line, vim.fn.line("$"))
    return hunk.is_whole_file or line <= last and first < line + math.max(hunk.line_count, 1)
  end, all)
  return found[1] and found
    or vim.tbl_filter(function(hunk)
      return hunk.line_count == 0 and hunk.first_line == last + 1
    end, all)
end

---Whether it comes of `:Pairls rewrite`, rather than of a chat.
---@param hunk pairls.Hunk
---@return boolean
function M.is_quick(hunk)
  return hunk.session == ""
end

---What a change to a file as a whole does, in a few words.
---@param hunk pairls.Hunk
---@return string?
function M.label(hunk)
  -- The title of a move says where to.
  return hunk.fate ~= "moved" and text.FATES[hunk.fate] or hunk.is_whole_file and text.one_line(hunk.title) or nil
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
