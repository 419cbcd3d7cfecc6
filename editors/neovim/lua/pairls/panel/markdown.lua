-- Highlights one message as Markdown. Each is parsed alone, so that an open fence cannot swallow what follows it.

local Block = require("pairls.panel.block")
local text = require("pairls.text")

---A longer section is left plain, since it would be parsed again at each chunk.
local MAX_BYTES = 20000
---A link's address is never hidden.
local HIDDEN = { emphasis_delimiter = true, code_span_delimiter = true }
local NOT_COLOURS = { spell = true, nospell = true, conceal = true, ["markup.raw.block"] = true }

local M = {}

---The sections of the last message, by their text. While it streams, only its last one is new.
---@type table<string, pairls.Block>
local parsed = {}

---@param block pairls.Block
---@param node TSNode
---@param options vim.api.keyset.set_extmark
local function mark(block, node, options)
  local row, column, end_row, end_column = node:range()
  options.end_col = end_column
  table.insert(block.marks, { row = row, column = column, height = end_row - row, options = options })
end

---@param block pairls.Block
---@param source string
---@param tree TSTree
---@param language string
local function highlight(block, source, tree, language)
  local query = vim.treesitter.query.get(language, "highlights")
  if not query then
    return
  end
  for id, node in query:iter_captures(tree:root(), source) do
    local name, kind = query.captures[id], node:type()
    if language == "markdown_inline" and HIDDEN[kind] then
      mark(block, node, { conceal = "" })
    elseif language == "markdown" and kind == "fenced_code_block" then
      mark(block, node, { hl_group = "PairlsCode", hl_eol = true, priority = 90 })
    elseif language == "markdown" and kind == "fenced_code_block_delimiter" then
      mark(block, node, { hl_group = "PairlsMuted" })
    elseif not NOT_COLOURS[name] and not vim.startswith(name, "_") then
      mark(block, node, { hl_group = ("@%s.%s"):format(name, language), priority = 100 })
    end
  end
end

---@param source string
---@return pairls.Block
local function parse(source)
  local block = Block.new()
  block.lines = text.lines(source)
  if #source <= MAX_BYTES then
    -- A missing parser or a broken query costs only the colours.
    pcall(function()
      local parser = vim.treesitter.get_string_parser(source, "markdown")
      parser:parse(true)
      parser:for_each_tree(function(tree, owner)
        highlight(block, source, tree, owner:lang())
      end)
    end)
  end
  return block
end

---Cuts a message where Markdown starts afresh: outside a fence, at an unindented line that follows a blank one.
---@param lines string[]
---@return string[]
local function sections(lines)
  local found, first, fence = {}, 1, nil
  for index, line in ipairs(lines) do
    if not fence and lines[index - 1] == "" and line:find("^%S") then
      table.insert(found, table.concat(lines, "\n", first, index - 1) .. "\n")
      first = index
    end
    local run = line:match("^%s*(```+)") or line:match("^%s*(~~~+)")
    if run and not fence then
      fence = run
    elseif run and fence and vim.startswith(run, fence) then
      fence = nil
    end
  end
  table.insert(found, lines[first] and table.concat(lines, "\n", first) .. "\n")
  return found
end

---@param content string
---@return pairls.Block
function M.block(content)
  local block, used = Block.new(), {}
  for _, source in ipairs(sections(text.lines((content:gsub("^%s*\n", ""):gsub("\n+$", ""))))) do
    used[source] = used[source] or parsed[source] or parse(source)
    block:append(used[source])
  end
  parsed = used
  return block
end

return M
