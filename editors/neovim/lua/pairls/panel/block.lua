-- A run of lines with their highlights, built before any buffer is touched.

local text = require("pairls.text")

---@alias pairls.Chunk [string, string?] Text, and its highlight group.

---@class pairls.Mark
---@field row integer From the block's start.
---@field column integer
---@field height? integer How many rows further down it ends.
---@field options vim.api.keyset.set_extmark

---@class pairls.Fold The rows on which a key folds or unfolds an entry.
---@field entry pairls.Entry
---@field row integer From the block's start.
---@field height integer

---@class pairls.Block
---@field lines string[]
---@field marks pairls.Mark[]
---@field folds pairls.Fold[] Each comes after those inside it.
local Block = {}
Block.__index = Block

---@return pairls.Block
function Block.new()
  return setmetatable({ lines = {}, marks = {}, folds = {} }, Block)
end

---@param entry pairls.Entry
---@return pairls.Chunk
function Block.fold_mark(entry)
  return { entry.is_open and "▾ " or "▸ ", "PairlsMuted" }
end

---@param chunks pairls.Chunk[] With no line end in them.
---@return pairls.Block
function Block:line(chunks)
  local line = ""
  for _, chunk in ipairs(chunks) do
    if chunk[2] then
      local options = { end_col = #line + #chunk[1], hl_group = chunk[2] }
      table.insert(self.marks, { row = #self.lines, column = #line, options = options })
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

---A line that names a changed file, with how many lines it gains and loses.
---@param file pairls.FileChange
function Block:file(file)
  self:line({
    { text.one_line(file.name) },
    { " +" .. file.added, "PairlsAddedSign" },
    { " -" .. file.removed, "PairlsRemovedSign" },
    { file.fate and " " .. text.FATES[file.fate] or "", "PairlsMuted" },
  })
end

---@param other pairls.Block
function Block:append(other)
  for _, mark in ipairs(other.marks) do
    local row = mark.row + #self.lines
    table.insert(self.marks, { row = row, column = mark.column, height = mark.height, options = mark.options })
  end
  for _, fold in ipairs(other.folds) do
    table.insert(self.folds, { entry = fold.entry, row = fold.row + #self.lines, height = fold.height })
  end
  vim.list_extend(self.lines, other.lines)
end

---An indented copy, with a rail that also runs down the rows of a wrapped line.
---@return pairls.Block
function Block:railed()
  local block, indent = Block.new(), "  "
  local rail =
    { virt_text = { { "┆", "PairlsMuted" } }, virt_text_pos = "overlay", virt_text_repeat_linebreak = true }
  for row, line in ipairs(self.lines) do
    block.lines[row], block.marks[row] = indent .. line, { row = row - 1, column = 0, options = rail }
  end
  for _, mark in ipairs(self.marks) do
    local end_col = mark.options.end_col
    local options =
      vim.tbl_extend("force", mark.options, { end_col = end_col and end_col > 0 and end_col + #indent or end_col })
    table.insert(
      block.marks,
      { row = mark.row, column = mark.column + #indent, height = mark.height, options = options }
    )
  end
  block.folds = self.folds
  return block
end

---Draws a bar beside every line. It is in the margin, where no text of the model's can imitate it.
---@param group string
---@return pairls.Block
function Block:bar(group)
  for row = 0, #self.lines - 1 do
    table.insert(self.marks, { row = row, column = 0, options = { sign_text = "▎", sign_hl_group = group } })
  end
  return self
end

return Block
