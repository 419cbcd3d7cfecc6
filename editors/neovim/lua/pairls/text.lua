-- Small things done to strings.

local M = {}

---@type table<pairls.Fate, string>
M.FATES = { created = "new file", deleted = "deleted file", moved = "moved file" }

---Text as lines that any buffer can hold. A final line end adds no line.
---@param text string
---@return string[]
function M.lines(text)
  if text == "" then
    return {}
  end
  return vim.split((text:gsub("%z", "␀"):gsub("\r?\n$", "")), "\r?\n")
end

---@param text string
---@param width? integer Cells, beyond which it is cut.
---@return string
function M.one_line(text, width)
  local line = vim.trim((text:gsub("[%z\1-\31\127]+", " ")))
  if not width or vim.api.nvim_strwidth(line) <= width then
    return line
  end
  line = vim.fn.strcharpart(line, 0, width)
  while line ~= "" and vim.api.nvim_strwidth(line) >= width do
    line = vim.fn.slice(line, 0, -1)
  end
  return line .. "…"
end

---The slash command that a message is, by the server's rule: one that starts with a path is none.
---@param message string
---@return string?
function M.command_of(message)
  return (message .. " "):match("^%s*/([%w_:-]+)%s")
end

---A file as the user would write it or, outside the working directory, only its last part.
---@param path string
---@return string
function M.file_name(path)
  local name = vim.fn.fnamemodify(path, ":.")
  return M.one_line(name == path and vim.fs.basename(path) or name)
end

---@param number integer
---@param noun string
---@return string
function M.count(number, noun)
  return ("%d %s%s"):format(number, noun, number == 1 and "" or "s")
end

---A count in a few cells, such as 950, 1.2k, 64k or 2M.
---@param number integer
---@return string
function M.rounded(number)
  if number < 1000 then
    return tostring(number)
  end
  local is_millions = number >= 999500
  local scaled = number / (is_millions and 1e6 or 1e3)
  return (scaled < 10 and "%.1f" or "%.0f"):format(scaled):gsub("%.0$", "") .. (is_millions and "M" or "k")
end

---How many bytes two lines share at their start, and then at their end, in whole characters.
---@param old string
---@param new string
---@return integer head
---@return integer tail
function M.shared_ends(old, new)
  local head, tail, most = 0, 0, math.min(#old, #new)
  while head < most and old:byte(head + 1) == new:byte(head + 1) do
    head = head + 1
  end
  while head > 0 and old:find("^[\128-\191]", head + 1) do
    head = head - 1
  end
  while tail < most - head and old:byte(-tail - 1) == new:byte(-tail - 1) do
    tail = tail + 1
  end
  while tail > 0 and old:find("^[\128-\191]", -tail) do
    tail = tail - 1
  end
  return head, tail
end

return M
