-- A run of lines with their highlights, built before any buffer is touched.

local text = require("pairls.text")

---@alias pairls.Chunk [string, string?] Text, and its highlight group.

---@class pairls.Block
---@field lines string[]
---@field marks [integer, integer, vim.api.keyset.set_extmark][] Rows count from the block's start.
local Block = {}
Block.__index = Block

---@return pairls.Block
function Block.new()
  return setmetatable({ lines = {}, marks = {} }, Block)
end

---@param chunks pairls.Chunk[] With no line end in them.
---@return pairls.Block
function Block:line(chunks)
  local line = ""
  for _, chunk in ipairs(chunks) do
    if chunk[2] then
      table.insert(self.marks, { #self.lines, #line, { end_col = #line + #chunk[1], hl_group = chunk[2] } })
    end
    line = line .. chunk[1]
  end
  table.insert(self.lines, line)
  return self
end

---@param content string
---@param group? string
---@param indent? string
---@return pairls.Block
function Block:text(content, group, indent)
  for _, line in ipairs(text.lines(content)) do
    self:line({ { indent or "" }, { line, group } })
  end
  return self
end

---Draws a bar beside every line. It is in the margin, where no text of the model's can imitate it.
---@param group string
---@return pairls.Block
function Block:bar(group)
  for row = 0, #self.lines - 1 do
    table.insert(self.marks, { row, 0, { sign_text = "▎", sign_hl_group = group } })
  end
  return self
end

return Block
