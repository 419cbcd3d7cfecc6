-- Keeps unsent text on disk, so that it outlives Neovim. Each process has a file, which the next takes over once it is gone.

local chats = require("pairls.chats")
local input = require("pairls.input")
local server = require("pairls.server")
local tell = require("pairls.tell")
local text = require("pairls.text")

local FOLDER = vim.fs.joinpath(vim.fn.stdpath("state") --[[@as string]], "pairls", "drafts")
local OWN_FILE = vim.fs.joinpath(FOLDER, vim.fn.getpid() .. ".json")
local SAVE_PAUSE_MS, MIN_KEY_LENGTH = 1000, 20
local KEY_PREFIXES = { "sk%-", "gh%l_", "github_pat_", "glpat%-", "AIza", "AKIA", "xox%l%-", "xai%-", "gsk_", "hf_" }

---@class pairls.Kept
---@field project string
---@field drafts { chat: string?, text: string }[]
---@field inputs table<string, string>

local M = {}

local timer = assert(vim.uv.new_timer())
---@type pairls.Kept?
local written

---A command may take a key of any form, so there every long word with a digit counts as one.
---@param typed string
---@return string
local function without_keys(typed)
  local command = text.command_of(typed)
  if command == "auth" then
    return ""
  end
  local masked = typed:gsub("[%w_./+-]+", function(word)
    local has_prefix = vim.iter(KEY_PREFIXES):any(function(prefix)
      return word:find("^" .. prefix) ~= nil
    end)
    local is_key = has_prefix or command and word:find("%d") and not word:find("/")
    return #word >= MIN_KEY_LENGTH and is_key and "[key]" or word
  end)
  return masked
end

---@return pairls.Kept?
local function gather()
  local client, drafts = server.client(), {}
  for _, chat in ipairs(chats.all) do
    local draft = without_keys(chat:draft_text())
    if draft:find("%S") then
      table.insert(drafts, { chat = chat.was_stored and chat.id or nil, text = draft })
    end
  end
  local project = client and client.root_dir or vim.fn.getcwd()
  local kept = { project = project, drafts = drafts, inputs = vim.tbl_map(without_keys, input.unsent) }
  return (drafts[1] or next(kept.inputs)) and kept or nil
end

---@param kept pairls.Kept
local function write(kept)
  vim.fn.mkdir(FOLDER, "p", "0700")
  vim.fn.writefile({ vim.json.encode(kept) }, OWN_FILE .. ".new", "S")
  assert(vim.uv.fs_rename(OWN_FILE .. ".new", OWN_FILE))
end

---@return boolean is_saved
local function save()
  local kept, is_saved = gather(), true
  if not kept then
    vim.uv.fs_unlink(OWN_FILE)
  elseif not vim.deep_equal(kept, written) then
    is_saved = pcall(write, kept)
  end
  written = kept
  if not is_saved then
    tell.briefly("the draft cannot be kept in " .. FOLDER, vim.log.levels.WARN)
  end
  return is_saved
end

---@param path string
---@return pairls.Kept?
local function left_behind(path)
  local process = tonumber(path:match("(%d+)%.json$"))
  if not process or path ~= OWN_FILE and vim.uv.kill(process, 0) == 0 then
    return nil
  end
  local is_read, kept = pcall(function()
    return vim.json.decode(vim.fn.readblob(path))
  end)
  return is_read and kept.project == vim.fn.getcwd() and kept or nil
end

---A draft goes back to its chat, which is opened behind the new one.
local function recover()
  local taken = {}
  for name in vim.fs.dir(FOLDER) do
    local path = vim.fs.joinpath(FOLDER, name)
    local kept = left_behind(path)
    if kept then
      input.unsent = vim.tbl_extend("keep", input.unsent, kept.inputs)
      for _, draft in ipairs(kept.drafts) do
        local chat = draft.chat and chats.add(draft.chat) or chats.current()
        chat:add_to_draft(draft.text)
        chat.was_stored = draft.chat ~= nil
      end
      table.insert(taken, path ~= OWN_FILE and path or nil)
    end
  end
  if taken[1] and save() then
    vim.iter(taken):each(os.remove)
  end
end

function M.watch()
  recover()
  local group = vim.api.nvim_create_augroup("pairls.recovery", {})
  vim.api.nvim_create_autocmd("User", {
    group = group,
    pattern = "PairlsUpdate",
    callback = function()
      if not timer:is_active() then
        timer:start(SAVE_PAUSE_MS, 0, vim.schedule_wrap(save))
      end
    end,
  })
  vim.api.nvim_create_autocmd("VimLeavePre", { group = group, callback = save })
end

return M
