-- The open chats, and their link to the server. All of them run; the panel shows the current one.

local Chat = require("pairls.chat")
local server = require("pairls.server")
local tell = require("pairls.tell")

local M = {}

---@type pairls.Chat[]
M.all = {}
---@type pairls.Chat?
local current
---The rivals that have been opened. One that is deleted afterwards must not be opened again.
---@type table<string, true>
local met = {}

---@param id string
---@return pairls.Chat?
function M.find(id)
  return vim.iter(M.all):find(function(chat)
    return chat.id == id
  end)
end

---Opens a chat without showing it, unless it is open.
---@param id? string Without it, a new chat.
---@return pairls.Chat
function M.add(id)
  local chat = id and M.find(id)
  if not chat then
    chat = Chat.new(id)
    table.insert(M.all, chat)
  end
  return chat
end

---@param chat pairls.Chat
---@param done? fun()
function M.refresh_status(chat, done)
  server.request("session/status", { session = chat.id }, function(status)
    chat.status = status or chat.status
    -- Their prompts are to reach the user too.
    for _, rival in ipairs(chat:rivals()) do
      if not met[rival.session] then
        met[rival.session] = true
        M.connect(M.add(rival.session))
      end
    end
    tell.changed()
    if done then
      done()
    end
  end)
end

---Subscribes to a chat from where it has got to, first making it if the server has no such chat.
---@param chat pairls.Chat
---@param done fun(failure: pairls.Failure?)
local function subscribe(chat, done)
  if not chat.id then
    server.request("session/create", {}, function(created, failure)
      if failure then
        done(failure)
        return
      end
      chat.id = created.id
      subscribe(chat, done)
    end)
    return
  end
  server.request("transcript/subscribe", { session = chat.id, after = chat.last_number }, function(_, failure)
    if not failure then
      M.refresh_status(chat, done)
    elseif failure.kind == "not_found" then
      -- A chat in which nothing was said is not stored.
      chat.id, chat.last_number = nil, 0
      subscribe(chat, done)
    else
      done(failure)
    end
  end)
end

---@param chat pairls.Chat
---@param done? fun(failure: pairls.Failure?)
function M.connect(chat, done)
  done = done or function() end
  if chat.is_connected then
    done()
    return
  elseif chat.waiting then
    table.insert(chat.waiting, done)
    return
  end
  local waiting = { done }
  chat.waiting = waiting
  subscribe(chat, function(failure)
    chat.is_connected, chat.waiting = not failure and server.client() ~= nil, nil
    if failure then
      chat:note(failure.message, "warning")
    end
    for _, waiter in ipairs(waiting) do
      waiter(failure)
    end
  end)
end

---Sends a request about a chat. A failure is also noted in the chat.
---@param chat pairls.Chat
---@param method string
---@param params table Without `session`.
---@param callback? pairls.Callback
function M.request(chat, method, params, callback)
  ---@type pairls.Callback
  local function on_reply(result, failure)
    if failure then
      chat:note(failure.message, "warning")
    end
    if callback then
      callback(result, failure)
    end
  end
  M.connect(chat, function(failure)
    if failure then
      on_reply(nil, failure)
      return
    end
    server.request(method, vim.tbl_extend("error", params, { session = chat.id }), on_reply)
  end)
end

---Makes a chat the current one.
---@param id? string Without it, a new chat.
---@return pairls.Chat
function M.open(id)
  return M.choose(M.add(id))
end

---Shows another chat. One in which nothing was said or drafted is not kept.
---@param chat pairls.Chat
---@return pairls.Chat
function M.choose(chat)
  if current ~= chat and current and current.is_connected and current:is_blank() then
    local blank = current
    M.all = vim.tbl_filter(function(other)
      return other ~= blank
    end, M.all)
  end
  current = chat
  M.connect(chat)
  tell.changed()
  return chat
end

---Closes the open chats that have been deleted. Their drafts go to the current one.
function M.drop_deleted()
  server.request("session/list", {}, function(listed)
    local is_stored = {}
    for _, info in ipairs(listed or {}) do
      is_stored[info.id] = true
    end
    M.all = vim.tbl_filter(function(chat)
      local stays = not listed or chat == current or not chat.was_stored or is_stored[chat.id] == true
      if not stays and chat:draft_text() ~= "" then
        M.current():add_to_draft(chat:draft_text())
      end
      return stays
    end, M.all)
    tell.changed()
  end)
end

---@return pairls.Chat
function M.current()
  return current or M.open()
end

---@param changed pairls.TranscriptChanged
function M.receive(changed)
  local chat = M.find(changed.session)
  if chat then
    local revision = chat.state.revision
    chat:receive(changed)
    if chat.state.revision ~= revision then
      M.refresh_status(chat)
    end
  end
end

---@param chat pairls.Chat
function M.load_earlier(chat)
  local before = chat.earlier
  if before then
    M.request(chat, "transcript/page", { before = before }, function(page)
      if page and chat.earlier == before then
        chat:add_page(page)
      end
    end)
  end
end

---@param problem? string
function M.disconnect(problem)
  for _, chat in ipairs(M.all) do
    chat:disconnect()
  end
  if problem and current then
    current:note(problem, "warning")
  end
  tell.changed()
end

function M.reconnect()
  for _, chat in ipairs(M.all) do
    M.connect(chat)
  end
end

return M
