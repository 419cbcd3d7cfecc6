-- `:checkhealth pairls`.

local config = require("pairls.config")

local TIMEOUT_MS = 10000

local M = {}

---@return boolean
local function check_program()
  local binary, problem = config.find_binary()
  if not binary then
    vim.health.error(problem --[[@as string]])
    return false
  end
  local version = vim.system({ binary, "--version" }):wait(TIMEOUT_MS).stdout or ""
  vim.health.ok(("%s, at %s"):format(vim.trim(version), binary))
  return true
end

local function check_server()
  require("pairls.wiring")
  local chats, reply = require("pairls.chats"), nil
  chats.request(chats.current(), "session/status", {}, function(status, failure)
    reply = { status = status, failure = failure }
  end)
  vim.wait(TIMEOUT_MS, function()
    return reply ~= nil
  end, 10)
  local client = require("pairls.server").client()
  if not (reply and reply.status and client) then
    vim.health.error(reply and reply.failure.message or "The server does not answer.", "See :Pairls log.")
    return
  end
  vim.health.ok("The server runs in " .. client.root_dir)
  if reply.status.model then
    vim.health.ok(("The model is %s, in %s mode"):format(reply.status.model, reply.status.mode))
  else
    vim.health.warn("There is no usable model: " .. reply.status.problem, "Run :Pairls provider.")
  end
end

local function check_editor()
  if vim.lsp.is_enabled and vim.lsp.is_enabled("pairls") then
    vim.health.warn("pairls is also enabled as a plain language server.", 'Remove vim.lsp.enable("pairls").')
  end
  local others = vim.iter(vim.lsp.get_clients()):map(function(client)
    return client.name ~= "pairls" and client.name or nil
  end)
  local names = others:join(", ")
  vim.health.info("Language servers that the agent can ask: " .. (names ~= "" and names or "none is running"))
end

function M.check()
  vim.health.start("pairls")
  if check_program() then
    check_server()
  end
  check_editor()
end

return M
