-- One chat: its items as the server tells them, with this plugin's own notes among them.

local tell = require("pairls.tell")
local text = require("pairls.text")

---@class pairls.Entry One thing in a transcript.
---@field item pairls.Item
---@field is_note? boolean Whether only this plugin shows it.
---@field steps pairls.Entry[] Of a subagent.
---@field parent? pairls.Entry The subagent whose step it is.
---@field is_open? boolean Whether it is unfolded.
---@field block? pairls.Block How it is drawn. Any change clears it.

---@class pairls.Chat
---@field id? string Missing until the server has made it.
---@field is_connected boolean
---@field waiting? fun(failure: pairls.Failure?)[] What is to happen once it has connected.
---@field status? pairls.Status
---@field state pairls.ChatState
---@field last_number integer
---@field was_stored? boolean Whether anything was ever said in it, even if it has been deleted since.
---@field entries pairls.Entry[] The chat's own, in order.
---@field by_id table<integer, pairls.Entry>
---@field earlier? integer Where the first page starts, if there are earlier ones.
---@field todos? pairls.Entry
---@field has_spoken? boolean Whether a message was sent, whose item may yet come.
---@field selection? pairls.Selection What the draft is about.
---@field transcript? pairls.Transcript
---@field draft? integer
---@field shelved_draft? string The draft's text, while it has no buffer.
---@field failed_command? string It is kept out of the draft, where it would swallow the next message.
local Chat = {}
Chat.__index = Chat

---@param id? string
---@return pairls.Chat
function Chat.new(id)
  local state = { is_running = false, prompts = {}, working_subagents = 0, used_tokens = 0, cost_usd = 0, revision = 0 }
  return setmetatable({ id = id, is_connected = false, last_number = 0, entries = {}, by_id = {}, state = state }, Chat)
end

---Has an entry drawn again, with the subagents that hold it.
---@param entry? pairls.Entry
function Chat.touch(entry)
  while entry do
    entry.block = nil
    entry = entry.parent
  end
end

---Adds something that only this plugin shows.
---@param item pairls.Item Without an id.
function Chat:add(item)
  item.id = self.last_number
  table.insert(self.entries, { item = item, is_note = true, steps = {} })
  tell.changed()
end

---Adds a notice, unless it would only repeat the last entry.
---@param message string
---@param level "info"|"warning"
function Chat:note(message, level)
  local last = self.entries[#self.entries]
  if not (last and (last.item.text or last.item.reason) == message) then
    self:add({ kind = "notice", text = message, level = level })
  end
end

---@return string
function Chat:title()
  if self.status and (self.status.title or "") ~= "" then
    return text.one_line(self.status.title)
  end
  local first = vim.iter(self.entries):find(function(entry)
    return entry.item.kind == "message"
  end)
  return first and text.one_line(first.item.text:sub(1, 400), 60) or "New chat"
end

---@return pairls.Rival[]
function Chat:rivals()
  return self.status and self.status.copy and self.status.copy.rivals or {}
end

---@return boolean
function Chat:has_copy()
  return self.status ~= nil and self.status.copy ~= nil
end

---@return string
function Chat:draft_text()
  if self.draft and vim.api.nvim_buf_is_loaded(self.draft) then
    return table.concat(vim.api.nvim_buf_get_lines(self.draft, 0, -1, true), "\n")
  end
  return self.shelved_draft or ""
end

---Puts text that could not be delivered in the draft, below whatever is there.
---@param content string
function Chat:add_to_draft(content)
  local present = self:draft_text()
  if self.draft and vim.api.nvim_buf_is_loaded(self.draft) then
    vim.api.nvim_buf_set_lines(self.draft, present == "" and 0 or -1, -1, true, vim.split(content, "\n"))
  else
    self.shelved_draft = present == "" and content or present .. "\n" .. content
  end
  tell.changed()
end

---@return boolean
function Chat:is_blank()
  local is_used = self.has_spoken or self:has_copy() or self:draft_text() ~= ""
  return self.status ~= nil and self.status.last_number == 0 and not is_used
end

---@param item pairls.Item
function Chat:upsert(item)
  local entry, parent = self.by_id[item.id], self.by_id[item.parent]
  if not entry and (parent or not item.parent) then
    entry = { item = item, steps = {}, parent = parent, is_open = item.is_users }
    local siblings = parent and parent.steps or self.entries
    local index = #siblings
    while index > 0 and siblings[index].item.id >= item.id do
      index = index - 1
    end
    table.insert(siblings, index + 1, entry)
    self.by_id[item.id] = entry
  elseif entry then
    entry.item = item
  end
  Chat.touch(entry)
end

---@param page pairls.Page
function Chat:add_page(page)
  self.earlier = page.earlier
  for _, item in ipairs(page.items) do
    self:upsert(item)
  end
  tell.changed()
end

---@param update pairls.Update
function Chat:update(update)
  local entry = self.by_id[update.id]
  if update.type == "upsert" and update.item.id >= (self.earlier or 0) then
    self:upsert(update.item)
  elseif update.type == "append" and entry then
    entry.item.text, entry.block = entry.item.text .. update.text, nil
  elseif update.type == "remove" and entry then
    self.by_id[update.id] = nil
    self.entries = vim.tbl_filter(function(other)
      return other ~= entry
    end, self.entries)
  end
end

---@param changed pairls.TranscriptChanged
function Chat:receive(changed)
  self.last_number, self.was_stored = changed.number, self.was_stored or changed.number > 0
  if changed.page then
    self.by_id = {}
    self.entries = vim.tbl_filter(function(entry)
      return entry.is_note
    end, self.entries)
    self:add_page(changed.page)
  end
  for _, update in ipairs(changed.updates) do
    self:update(update)
  end
  if changed.state then
    local list, is_open = changed.state.todos, self.todos and self.todos.is_open
    self.state = changed.state
    self.todos = list and { item = { kind = "todos", todos = list }, steps = {}, is_open = is_open }
  end
  tell.changed()
end

---Nothing runs or waits while the server is away.
function Chat:disconnect()
  self.is_connected, self.state.is_running, self.state.prompts = false, false, {}
  self.state.spent, self.state.working_subagents = nil, 0
  for _, entry in pairs(self.by_id) do
    if entry.item.state == "running" then
      entry.item.state, self.last_number = "stopped", 0
      Chat.touch(entry)
    end
  end
end

return Chat
