-- Lends other language servers' errors and warnings, but never those of an older text.
--
-- `vim.diagnostic` forgets which version a report was about, so each client's reports are noted on their way there.

local checking = require("pairls.editor.checking")
local documents = require("pairls.editor.documents")
local pause = require("pairls.editor.pause")

---@class pairls.Reporter What one client has said of one buffer.
---@field sent? integer The version that the client was last sent.
---@field reported? integer The version that its last report was about.
---@field has_problems? boolean
---@field is_expected? boolean Whether its next report is worth waiting for.
---@field is_proven? boolean Whether it has been seen to report.
---@field overdue? integer A version whose report was waited for in vain, and may yet come.

local CLOSED_FILE_WAIT_MS = 1400

local M = {}

---By buffer, and then by client.
---@type table<integer, table<integer, pairls.Reporter>>
local reporters = vim.defaulttable(function()
  return {}
end)
---@type table<integer, true>
local overheard = {}

---@param buffer integer
---@param client_id integer
---@return pairls.Reporter
local function reporter_of(buffer, client_id)
  reporters[buffer][client_id] = reporters[buffer][client_id] or {}
  return reporters[buffer][client_id]
end

---@param buffer integer
---@return integer
local function version_of(buffer)
  return vim.lsp.util.buf_versions[buffer]
end

---@param buffer? integer
---@return vim.Diagnostic[]
local function problems(buffer)
  return vim.tbl_filter(function(diagnostic)
    return vim.tbl_get(diagnostic, "user_data", "lsp") ~= nil
  end, vim.diagnostic.get(buffer, { severity = { min = vim.diagnostic.severity.WARN } }))
end

---@param result table Pushed, or the reply to a pull.
---@param context lsp.HandlerContext
local function note_report(result, context)
  if result.uri then
    checking.note_report(context.client_id, result)
  end
  local buffer = result.uri and vim.uri_to_bufnr(result.uri) or context.bufnr
  if not (buffer and vim.api.nvim_buf_is_loaded(buffer)) then
    return
  end
  local reporter, items = reporter_of(buffer, context.client_id), result.diagnostics or result.items
  reporter.reported = tonumber(result.version)
    or context.version
    or reporter.overdue
    or reporter.sent
    or version_of(buffer)
  reporter.is_expected, reporter.is_proven, reporter.overdue = true, true, nil
  if items then
    reporter.has_problems = #items > 0
  end
end

---@param client vim.lsp.Client
local function overhear(client)
  if overheard[client.id] then
    return
  end
  overheard[client.id] = true
  -- The table may be shared with other clients of the same configuration.
  client.handlers = vim.tbl_extend("keep", {}, client.handlers)
  for _, method in ipairs({ "textDocument/publishDiagnostics", "textDocument/diagnostic" }) do
    local own = client.handlers[method]
    client.handlers[method] = function(failure, result, context, ...)
      if type(result) == "table" then
        note_report(result, context)
      end
      return (own or vim.lsp.handlers[method])(failure, result, context, ...)
    end
  end
end

function M.watch()
  for _, client in ipairs(vim.lsp.get_clients()) do
    overhear(client)
    -- Nothing tells whether a client that is already here has reported, so it is waited for once.
    for buffer in pairs(client.attached_buffers) do
      local version, has_problems = version_of(buffer), #problems(buffer) > 0
      reporters[buffer][client.id] = { reported = version, has_problems = has_problems, is_expected = true }
    end
  end
  local group = vim.api.nvim_create_augroup("pairls.diagnostics", {})
  vim.api.nvim_create_autocmd({ "LspAttach", "LspDetach", "LspNotify" }, {
    group = group,
    callback = function(event)
      local client, document =
        vim.lsp.get_client_by_id(event.data.client_id), vim.tbl_get(event.data, "params", "textDocument")
      if event.event == "LspDetach" then
        reporters[event.buf][event.data.client_id] = nil
      elseif client and event.event == "LspAttach" then
        overhear(client)
      elseif client and document and document.version then
        reporter_of(vim.uri_to_bufnr(document.uri), client.id).sent = document.version
      end
    end,
  })
end

---The reporters that should have something to say about the buffer's present text, and have not said it yet.
---@param buffer integer
---@return pairls.Reporter[] late
---@return boolean has_news Whether any other has.
local function late_reporters(buffer)
  local late, has_news = {}, false
  for _, reporter in pairs(reporters[buffer]) do
    if reporter.reported == version_of(buffer) then
      has_news = true
    elseif reporter.is_expected then
      table.insert(late, reporter)
    end
  end
  return late, has_news
end

---@param buffer integer
---@return boolean
local function is_stale(buffer)
  return vim.iter((late_reporters(buffer))):any(function(reporter)
    return reporter.has_problems
  end)
end

---@param buffer integer
---@param wait_ms integer
---@return boolean has_news
local function await_reports(buffer, wait_ms)
  pause.until_found(wait_ms, function()
    return #late_reporters(buffer) == 0 or nil
  end)
  local late, has_news = late_reporters(buffer)
  for _, reporter in ipairs(late) do
    reporter.overdue, reporter.is_expected = version_of(buffer), reporter.is_proven
  end
  return has_news
end

---@param diagnostic vim.Diagnostic
---@return pairls.Diagnostic
local function for_server(diagnostic)
  return {
    uri = vim.uri_from_bufnr(diagnostic.bufnr),
    line = diagnostic.lnum + 1,
    is_error = diagnostic.severity == vim.diagnostic.severity.ERROR,
    message = diagnostic.message,
  }
end

---@param params { uri: string?, wait_ms: integer }
---@return pairls.Diagnostic[]?
function M.report(params)
  local document = params.uri and documents.find(params.uri)
  if params.uri and not document then
    return checking.closed_file(params.uri, math.max(params.wait_ms, CLOSED_FILE_WAIT_MS))
  end
  local buffer = document and document.buffer
  local clients = buffer and vim.lsp.get_clients({ bufnr = buffer }) or {}
  if buffer and clients[1] and vim.iter(clients):all(checking.can_be_asked) then
    return checking.gather(clients, vim.uri_from_bufnr(buffer), 0)
  end
  if buffer and params.wait_ms > 0 and not await_reports(buffer, params.wait_ms) then
    return nil
  end
  local all = (not buffer or vim.api.nvim_buf_is_valid(buffer)) and problems(buffer) or {}
  local current = vim.tbl_filter(function(diagnostic)
    return not is_stale(diagnostic.bufnr)
  end, all)
  return (#current > 0 or #all == 0) and vim.tbl_map(for_server, current) or nil
end

return M
