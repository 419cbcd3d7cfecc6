-- Has the user's running language servers check a file now, whether or not it is open.

local paths = require("pairls.paths")
local pause = require("pairls.editor.pause")

local REPLY_TIMEOUT_MS = 25000
---Many servers report in instalments: first nothing or the syntax, then the types.
local SETTLING_MS = 300
local TYPESCRIPT = "typescript.tsserverRequest"

local M = {}

---The closed files that servers have been shown, each with what they have reported of it since, by client.
---@type table<string, table<integer, lsp.Diagnostic[]>>
local shown = {}

---A server may spell a URI in its own way, such as with `c%3A` for `C:`.
---@param uri string
---@return string
local function key_of(uri)
  return paths.key(vim.uri_to_fname(uri))
end

---@param client_id integer
---@param report lsp.PublishDiagnosticsParams
function M.note_report(client_id, report)
  local reports = next(shown) and shown[key_of(report.uri)]
  if reports then
    reports[client_id] = report.diagnostics
  end
end

---@param client vim.lsp.Client
---@return boolean
local function is_typescript(client)
  return vim.list_contains(
    vim.tbl_get(client.server_capabilities, "executeCommandProvider", "commands") or {},
    TYPESCRIPT
  )
end

---@param client vim.lsp.Client
---@return boolean
function M.can_be_asked(client)
  return is_typescript(client) or client:supports_method("textDocument/diagnostic")
end

---@param client vim.lsp.Client
---@param method any
---@param params table
---@return table?
local function request(client, method, params)
  local reply
  local is_sent = client:request(method, params, function(_, result)
    reply = { result = result }
  end)
  pause.until_found(is_sent and REPLY_TIMEOUT_MS or 0, function()
    return reply
  end)
  return reply and type(reply.result) == "table" and reply.result or nil
end

---@param client vim.lsp.Client
---@param uri string
---@return lsp.Diagnostic[]?
local function ask(client, uri)
  if not is_typescript(client) then
    return (request(client, "textDocument/diagnostic", { textDocument = { uri = uri } }) or {}).items
  end
  local all = {}
  for _, kind in ipairs({ "syntacticDiagnosticsSync", "semanticDiagnosticsSync" }) do
    local command = { command = TYPESCRIPT, arguments = { kind, { file = uri }, vim.empty_dict() } }
    local found = (request(client, "workspace/executeCommand", command) or {}).body
    if not found then
      return nil
    end
    for _, one in ipairs(found) do
      local severity = ({ error = 1, warning = 2 })[one.category] or 4
      table.insert(all, { range = { start = { line = one.start.line - 1 } }, severity = severity, message = one.text })
    end
  end
  return all
end

---The errors and warnings, or nil if none of the clients has given a report.
---@param clients vim.lsp.Client[]
---@param uri string
---@param wait_ms integer For those that cannot be asked.
---@return pairls.Diagnostic[]?
function M.gather(clients, uri, wait_ms)
  local key, problems = key_of(uri), nil
  for _, client in ipairs(clients) do
    local function reported()
      return shown[key][client.id]
    end
    local found
    if M.can_be_asked(client) then
      found = ask(client, uri)
    elseif pause.until_found(wait_ms, reported) then
      pause.until_found(SETTLING_MS, function() end)
      found = reported()
    end
    problems = problems or found and {}
    for _, one in ipairs(found or {}) do
      local severity, line = one.severity or 1, one.range.start.line + 1
      if severity <= 2 then
        table.insert(problems, { uri = uri, line = line, is_error = severity == 1, message = one.message })
      end
    end
  end
  return problems
end

---A running server is shown the file for a moment. A buffer would draw the agent's next edit away from the disk.
---@param uri string
---@param wait_ms integer
---@return pairls.Diagnostic[]?
function M.closed_file(uri, wait_ms)
  local path, key = vim.uri_to_fname(uri), key_of(uri)
  local filetype = vim.filetype.match({ filename = path })
  local clients = vim.tbl_filter(function(client)
    local is_within = not client.root_dir or vim.fs.relpath(client.root_dir, path) ~= nil
    return is_within and vim.list_contains(vim.tbl_get(client.config, "filetypes") or {}, filetype)
  end, vim.lsp.get_clients())
  local is_free = clients[1] and pause.until_found(REPLY_TIMEOUT_MS, function()
    return not shown[key] or nil
  end)
  local file = is_free and io.open(path, "rb")
  if not file then
    return nil
  end
  local document = { uri = uri, version = 0, languageId = filetype, text = file:read("*a") }
  file:close()
  shown[key] = {}
  for _, client in ipairs(clients) do
    client:notify("textDocument/didOpen", { textDocument = document })
  end
  local problems = M.gather(clients, uri, wait_ms)
  shown[key] = nil
  for _, client in ipairs(clients) do
    -- The user may have opened it meanwhile.
    if not client.attached_buffers[vim.fn.bufnr(path)] then
      client:notify("textDocument/didClose", { textDocument = { uri = uri } })
    end
  end
  return problems
end

return M
