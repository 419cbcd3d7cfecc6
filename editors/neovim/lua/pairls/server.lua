-- The `pairls lsp` process: starting it, starting it again, and sending it requests.

local config = require("pairls.config")

local PROTOCOL = 1
local ABILITIES = { panel = true, edit = true, save = true, reload = true, languages = true, closed_files = true }
local MAX_CRASHES, CRASH_MEMORY_MS = 3, 60000

---@class pairls.Listener
---@field handlers table<string, lsp.Handler>
---@field on_ready fun()
---@field on_lost fun(problem: string?)
---@field before_request fun()

---@class pairls.Run One life of the process.
---@field id? integer
---@field client? vim.lsp.Client Set once it takes requests.
---@field queued fun()[]
---@field unanswered table<table, pairls.Callback>

local M = {}

---@type pairls.Listener
M.listener = nil

---@type pairls.Run?
local run
---@type integer[]
local crash_times = {}

---Newer versions of Neovim decode null as `vim.NIL`, which counts as true.
---@generic T
---@param value T
---@return T?
function M.without_nulls(value)
  if type(value) == "table" then
    for key, inner in pairs(value) do
      value[key] = M.without_nulls(inner)
    end
  end
  if value ~= vim.NIL then
    return value
  end
end

---@param ended pairls.Run
---@param problem? string
local function finish(ended, problem)
  if run ~= ended then
    return
  end
  run = nil
  local client = ended.id and vim.lsp.get_client_by_id(ended.id)
  if client then
    client:stop(not ended.client)
  end
  M.listener.on_lost(problem)
  for _, callback in pairs(ended.unanswered) do
    callback(nil, { kind = "stopped", message = problem or "pairls was stopped before it answered." })
  end
end

---@param client vim.lsp.Client
---@return string?
local function mismatch(client)
  local spoken = vim.tbl_get(client.server_capabilities, "experimental", "pairls", "protocol") or 0
  if spoken == PROTOCOL then
    return nil
  end
  local remedy = spoken < PROTOCOL and "Update the pairls program, then run :Pairls restart."
    or "Update the plugin with `pairls setup neovim`, then restart Neovim."
  return ("The program speaks protocol %d, and the plugin %d. %s"):format(spoken, PROTOCOL, remedy)
end

---@param started pairls.Run
---@param client vim.lsp.Client
local function on_init(started, client)
  local problem = mismatch(client)
  if problem or run ~= started then
    finish(started, problem)
    return
  end
  started.client = client
  M.listener.on_ready()
  for _, send in ipairs(started.queued) do
    send()
  end
end

---@param ended pairls.Run
---@param code integer
---@param signal integer
local function on_exit(ended, code, signal)
  if run ~= ended or vim.v.exiting ~= vim.NIL then
    return
  elseif ended.client and code == 0 and signal == 0 then
    finish(ended)
    return
  end
  table.insert(crash_times, 1, vim.uv.now())
  local is_hopeless = not ended.client or vim.uv.now() - (crash_times[MAX_CRASHES] or -math.huge) < CRASH_MEMORY_MS
  local cause = signal ~= 0 and "signal " .. signal or "exit code " .. code
  local remedy = is_hopeless and "See :Pairls log, then run :Pairls restart."
    or "It was started again; :Pairls log may say why."
  finish(ended, ("The server crashed (%s). %s"):format(cause, remedy))
  if not is_hopeless then
    M.start()
  end
end

---@param starting pairls.Run
local function launch(starting)
  local binary, problem = config.find_binary()
  if not binary then
    finish(starting, problem)
    return
  end
  local project = vim.fn.getcwd()
  starting.id = vim.lsp.start({
    name = "pairls",
    cmd = function(dispatchers)
      -- Neovim's own report of a crash is long enough to wait for a key, and says nothing of what to do.
      local forget = dispatchers.on_exit
      dispatchers.on_exit = function(code, signal)
        forget(0, 0)
        vim.schedule(function()
          on_exit(starting, code, signal)
        end)
      end
      return vim.lsp.rpc.start({ binary, "lsp" }, dispatchers, { cwd = project })
    end,
    root_dir = project,
    capabilities = { general = { positionEncodings = { "utf-8" } }, experimental = { pairls = ABILITIES } },
    handlers = M.listener.handlers,
    on_init = function(client)
      on_init(starting, client)
    end,
    on_error = vim.schedule_wrap(function(_, reason)
      if not starting.client then
        local said = tostring(reason):match('message = "(.-)"') or "The server did not start"
        finish(starting, said .. ". See :Pairls log, then run :Pairls restart.")
      end
    end),
  }, {
    attach = false,
    reuse_client = function()
      return false
    end,
  })
  if not starting.id then
    finish(starting, binary .. " cannot be run. Install pairls again, then run :Pairls restart.")
  end
end

---Starts the server in the working directory, unless it is running.
---@return pairls.Run
function M.start()
  if not run then
    local starting = { queued = {}, unanswered = {} }
    run = starting
    -- Even a failure then comes later than the request that it fails.
    vim.schedule(function()
      if run == starting then
        launch(starting)
      end
    end)
  end
  return run
end

function M.restart()
  local old_id = run and run.id
  crash_times = {}
  if run then
    finish(run)
  end
  -- The old process holds its chats until it is gone.
  vim.wait(2000, function()
    return not (old_id and vim.lsp.get_client_by_id(old_id))
  end, 10)
  M.start()
end

---@return vim.lsp.Client?
function M.client()
  return run and run.client
end

---Sends a standard notification, if the server is running.
---@param method vim.lsp.protocol.Method.ClientToServer.Notification
---@param params table
function M.notify(method, params)
  if run and run.client then
    run.client.rpc.notify(method, params)
  end
end

---Asks for something that the user can do without, if the server is running. A failure is not reported.
---@param method string
---@param params table
---@param on_answer fun(answer: table)
---@return fun()? cancel
function M.ask(method, params, on_answer)
  local client, is_over = M.client(), false
  if not client then
    return nil
  end
  ---@diagnostic disable-next-line: param-type-mismatch
  local _, id = client.rpc.request(method, params, function(_, answer)
    is_over, answer = true, M.without_nulls(answer)
    if answer then
      on_answer(answer)
    end
  end)
  return function()
    if id and not is_over then
      client.rpc.notify("$/cancelRequest", { id = id })
    end
  end
end

---Sends one of the protocol's requests, starting the server if need be. The callback is called exactly once.
---@param method string Without `pairls/`.
---@param params table
---@param callback pairls.Callback
function M.request(method, params, callback)
  local current, ticket = M.start(), {}
  current.unanswered[ticket] = callback

  local function on_reply(failure, result)
    if run == current then
      current.unanswered[ticket] = nil
      local said = failure and (type(failure.data) == "table" and failure.data or failure)
      callback(M.without_nulls(result), said and { kind = said.kind or "failed", message = said.message })
    end
  end

  local function send()
    M.listener.before_request()
    -- A request may hold a key, which Neovim's log would keep at its lower levels.
    local level = vim.lsp.log.get_level()
    vim.lsp.log.set_level(math.max(level, vim.log.levels.WARN))
    ---@diagnostic disable-next-line: param-type-mismatch
    current.client.rpc.request("pairls/" .. method, next(params) and params or vim.empty_dict(), on_reply)
    vim.lsp.log.set_level(level)
  end

  if current.client then
    send()
  else
    table.insert(current.queued, send)
  end
end

return M
