-- The buffer in which a message is written, and its completion.

local keys = require("pairls.keys")
local messages = require("pairls.messages")
local server = require("pairls.server")
local tell = require("pairls.tell")

local M = {}

---@return string
local function text_before_cursor()
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  return table.concat(vim.api.nvim_buf_get_text(0, 0, 0, row - 1, column, {}), "\n")
end

---@return boolean
local function is_item_selected()
  return vim.fn.pumvisible() == 1 and vim.fn.complete_info({ "selected" }).selected >= 0
end

---@param chat pairls.Chat
local function submit(chat)
  local buffer = M.buffer(chat)
  local content, selection = chat:draft_text(), chat.selection
  if not content:find("%S") then
    return
  end
  -- A command may hold a key, so undo must not bring it back.
  local undolevels = vim.bo[buffer].undolevels
  vim.bo[buffer].undolevels = content:find("^%s*/") and -1 or undolevels
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, {})
  vim.bo[buffer].undolevels, chat.selection = undolevels, nil
  require("pairls.panel").open()
  messages.send(chat, content, selection)
end

---@param chat pairls.Chat
local function complete(chat)
  local typed = text_before_cursor()
  if not chat.is_connected or is_item_selected() or not (typed:find("^/%S*$") or typed:find("@[^\n]*$")) then
    return
  end
  server.request("input/complete", { session = chat.id, text = typed }, function(completions)
    local is_typing = vim.api.nvim_get_current_buf() == chat.draft and vim.fn.mode() == "i"
    if not (completions and is_typing and text_before_cursor() == typed) or is_item_selected() then
      return
    end
    local items = vim.tbl_map(function(item)
      return { word = item.text, menu = item.detail, equal = 1 }
    end, completions.items)
    local is_whole = #items == 1 and items[1].word == completions.word
    if #items > 0 and not is_whole or vim.fn.pumvisible() == 1 then
      vim.fn.complete(vim.fn.col(".") - #completions.word, is_whole and {} or items)
    end
  end)
end

---@param chat pairls.Chat
---@param buffer integer
local function map_keys(chat, buffer)
  keys.map_in_panel(buffer)
  vim.keymap.set({ "n", "i" }, "<Plug>(pairls-send)", function()
    submit(chat)
  end, { buffer = buffer })
  vim.keymap.set({ "n", "i" }, "<CR>", function()
    return is_item_selected() and "<C-y>" or (vim.fn.pumvisible() == 1 and "<C-e>" or "") .. "<Plug>(pairls-send)"
  end, { buffer = buffer, expr = true, desc = "Send the message" })
  for _, key in ipairs({ "<S-CR>", "<M-CR>", "<C-j>" }) do
    vim.keymap.set("i", key, "<CR>", { buffer = buffer, desc = "Start a new line" })
  end
  for key, in_menu in pairs({ ["<Tab>"] = "<C-n>", ["<S-Tab>"] = "<C-p>" }) do
    vim.keymap.set("i", key, function()
      return vim.fn.pumvisible() == 1 and in_menu or key
    end, { buffer = buffer, expr = true, desc = "Pick a completion" })
  end
  vim.keymap.set("i", "<C-c>", function()
    return chat.state.is_running and "<Cmd>Pairls cancel<CR>" or "<Esc>"
  end, { buffer = buffer, expr = true, desc = "Stop the turn" })
  vim.keymap.set({ "n", "i" }, "<Plug>(pairls-recall)", function()
    chat:add_to_draft(chat.failed_command)
    chat.failed_command = nil
    vim.fn.cursor(vim.fn.line("$"), #vim.fn.getline("$") + 1)
  end, { buffer = buffer })
  vim.keymap.set({ "n", "i" }, "<Up>", function()
    return chat.failed_command and chat:draft_text() == "" and "<Plug>(pairls-recall)" or "<Up>"
  end, { buffer = buffer, expr = true, desc = "Bring back the command that failed" })
  for key, direction in pairs({ ["<PageUp>"] = -1, ["<PageDown>"] = 1 }) do
    vim.keymap.set({ "n", "i" }, key, function()
      require("pairls.panel").scroll(direction)
    end, { buffer = buffer, desc = "Scroll the transcript" })
  end
  vim.keymap.set("n", "gx", function()
    chat.selection = nil
    tell.changed()
  end, { buffer = buffer, desc = "Drop the selection" })
end

---The chat's draft, which is made if it is missing.
---@param chat pairls.Chat
---@return integer
function M.buffer(chat)
  if chat.draft and vim.api.nvim_buf_is_loaded(chat.draft) then
    return chat.draft
  end
  local buffer = vim.api.nvim_create_buf(false, true)
  if chat.shelved_draft then
    vim.api.nvim_buf_set_lines(buffer, 0, -1, true, vim.split(chat.shelved_draft, "\n"))
  end
  chat.draft, chat.shelved_draft = buffer, nil
  vim.api.nvim_create_autocmd("BufUnload", {
    buffer = buffer,
    callback = function()
      chat.shelved_draft = chat:draft_text()
    end,
  })
  vim.api.nvim_buf_set_name(buffer, "pairls://draft/" .. buffer)
  vim.bo[buffer].completeopt, vim.bo[buffer].textwidth = "menuone,noselect", 0
  -- Completion plugins take this as a request to stay out.
  vim.b[buffer].completion = false
  map_keys(chat, buffer)
  local completed
  vim.api.nvim_create_autocmd({ "TextChanged", "TextChangedI", "TextChangedP" }, {
    buffer = buffer,
    callback = function(event)
      tell.changed()
      -- Opening the menu and picking from it also count as changes.
      if event.event ~= "TextChanged" and text_before_cursor() ~= completed then
        completed = text_before_cursor()
        complete(chat)
      end
    end,
  })
  vim.bo[buffer].filetype = "pairls_draft"
  return buffer
end

return M
