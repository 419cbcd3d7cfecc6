-- Puts the agent's questions (definition, references, hover, rename) to the user's other language servers.

local pause = require("pairls.editor.pause")

local ATTACH_TIMEOUT_MS, REPLY_TIMEOUT_MS = 4000, 20000

local M = {}

---How many questions are using each buffer that was loaded only for them.
---@type table<integer, integer>
local borrowed = {}

---@param uri string
---@return integer
local function borrow(uri)
  local buffer = vim.uri_to_bufnr(uri)
  if borrowed[buffer] or not vim.api.nvim_buf_is_loaded(buffer) then
    borrowed[buffer] = (borrowed[buffer] or 0) + 1
    vim.fn.bufload(buffer)
  end
  return buffer
end

---Left loaded, it would hide later changes on disk from its language server.
---@param buffer integer
local function give_back(buffer)
  if borrowed[buffer] ~= 1 then
    borrowed[buffer] = borrowed[buffer] and borrowed[buffer] - 1
    return
  end
  borrowed[buffer] = nil
  if vim.api.nvim_buf_is_loaded(buffer) and not vim.bo[buffer].modified and vim.fn.win_findbuf(buffer)[1] == nil then
    vim.api.nvim_buf_delete(buffer, { unload = true })
  end
end

---@param client vim.lsp.Client
---@param buffer integer
---@param request pairls.LanguageRequest
---@return { encoding: string, result: any }?
local function ask_client(client, buffer, request)
  local params = {
    textDocument = { uri = vim.uri_from_bufnr(buffer) },
    position = { line = request.line, character = request.character[client.offset_encoding] },
    context = request.method == "textDocument/references" and { includeDeclaration = true } or nil,
    newName = request.new_name,
  }
  local reply
  ---@diagnostic disable-next-line: param-type-mismatch
  local is_sent = client:request(request.method, params, function(failure, result)
    reply = { failure = failure, result = result }
  end, buffer)
  pause.until_found(is_sent and REPLY_TIMEOUT_MS or 0, function()
    return reply
  end)
  return reply and not reply.failure and { encoding = client.offset_encoding, result = reply.result } or nil
end

---The first answer that says anything, or else an empty one.
---@param request pairls.LanguageRequest
---@return { encoding: string, result: any }?
function M.ask(request)
  local buffer = borrow(request.uri)
  local clients = pause.until_found(ATTACH_TIMEOUT_MS, function()
    local able = vim.lsp.get_clients({ bufnr = buffer, method = request.method })
    return able[1] and able or nil
  end)
  local answer
  for _, client in ipairs(clients or {}) do
    answer = vim.api.nvim_buf_is_loaded(buffer) and ask_client(client, buffer, request) or answer
    if answer and type(answer.result) == "table" and next(answer.result) then
      break
    end
  end
  give_back(buffer)
  return answer
end

return M
