-- What ends the transcript: the open prompt, or else what the user can do next.

local Block = require("pairls.panel.block")
local bars = require("pairls.panel.bars")
local chats = require("pairls.chats")
local hunks = require("pairls.review.hunks")
local markdown = require("pairls.panel.markdown")
local text = require("pairls.text")

local MAX_FILES, KEYED_OPTIONS = 6, 9
---Below a longer text the question is repeated, since its first line may be out of view.
local MAX_DETAIL_BYTES, MAX_DETAIL_LINES = 500, 10

---@param block pairls.Block
---@param key string
---@param label string
---@param detail? string
local function offer(block, key, label, detail)
  local padded = key .. (" "):rep(math.max(4 - #key, 2))
  block:line({ { padded, "PairlsKey" }, { text.one_line(label) }, { detail and "  " .. detail or "", "PairlsMuted" } })
end

---Lists the files of these hunks, with how many lines each gains and loses.
---@param block pairls.Block
---@param listed pairls.Hunk[] By file.
local function list_files(block, listed)
  local files = {}
  for _, hunk in ipairs(listed) do
    if #files == 0 or files[#files].path ~= hunk.path then
      local is_only_in_title = hunk.is_whole_file and hunk.fate ~= "created" and hunk.fate ~= "deleted"
      local name = is_only_in_title and hunk.title or vim.fn.fnamemodify(hunk.path, ":~:.")
      local fate = not is_only_in_title and hunk.fate or nil
      table.insert(files, { path = hunk.path, name = name, fate = fate, added = 0, removed = 0 })
    end
    local file = files[#files]
    file.added, file.removed = file.added + #text.lines(hunk.new_text), file.removed + #text.lines(hunk.old_text)
  end
  for _, file in ipairs(vim.list_slice(files, 1, MAX_FILES)) do
    block:file(file)
  end
  if #files > MAX_FILES then
    block:text("and " .. text.count(#files - MAX_FILES, "more file"), "PairlsMuted")
  end
end

---@param block pairls.Block
---@param prompt pairls.Prompt
local function offer_auto(block, prompt)
  if prompt.offers_auto then
    offer(block, "gS", "Allow, and run sandboxed work unasked (auto)")
  end
end

---@type table<string, fun(block: pairls.Block, prompt: pairls.Prompt, chat: pairls.Chat)>
local ask = {}

function ask.permission(block, prompt)
  local left = prompt.timeout_secs and math.max(prompt.created_at + prompt.timeout_secs - os.time(), 0)
  block:line({ { "Allow this?", "PairlsWarning" }, { left and ("  denied in %d s"):format(left) or "", "PairlsMuted" } })
  if not (prompt.command and prompt.action:find(prompt.command, 1, true) and prompt.permission == "bash") then
    block:text(prompt.action)
  end
  block:text(prompt.command or "", "PairlsUser"):text(prompt.reason, "PairlsMuted"):line({})
  offer(block, "ga", "Allow")
  if #prompt.always > 0 then
    offer(block, "gA", "Always allow")
    block:text(table.concat(prompt.always, "\n"), "PairlsMuted", "      ")
    offer(block, "gE", "Always, with a pattern that I edit")
  end
  offer_auto(block, prompt)
  offer(block, "gd", "Deny", "gD with a reason")
end

function ask.question(block, prompt)
  local question, detail = prompt.text:match("^([^\n]*)\n?(.*)")
  if prompt.is_plan then
    block:text("A plan to approve", "PairlsWarning"):line({})
    block:append(markdown.block(detail))
    block:line({}):text(question, "PairlsWarning")
  else
    block:text(question, "PairlsWarning"):text(detail):line({})
    if #detail > MAX_DETAIL_BYTES or #text.lines(detail) > MAX_DETAIL_LINES then
      block:text(question, "PairlsWarning")
    end
  end
  for index, option in ipairs(prompt.options) do
    offer(block, (index <= KEYED_OPTIONS and "g" or ":Pairls answer ") .. index, option)
  end
  offer(
    block,
    "ga",
    prompt.is_secret and "Type it, hidden" or prompt.is_plan and "Say what to change" or "Type an answer"
  )
  offer(block, "gd", "Dismiss")
end

function ask.review(block, prompt, chat)
  local left = vim.tbl_filter(function(hunk)
    return hunks.find(hunk.id) ~= nil
  end, prompt.hunks)
  left = #left > 0 and left or prompt.hunks
  block:text(text.count(#left, "proposed change"), "PairlsWarning")
  if chat:has_copy() then
    -- No buffer shows a copy's hunks.
    for _, hunk in ipairs(left) do
      block
        :text(hunk.title, "PairlsUser")
        :text(hunk.old_text, "PairlsRemoved", "-")
        :text(hunk.new_text, "PairlsAdded", "+")
    end
    block:line({})
  else
    list_files(block, left)
    block:line({})
    offer(block, "gl", "Review one by one")
  end
  offer(block, "ga", "Accept all", "gA and stop asking")
  offer_auto(block, prompt)
  offer(block, "gd", "Reject all", "gD with a reason")
end

---@param block pairls.Block
local function welcome(block)
  block:text("Ask about your code, or say what to change."):line({})
  offer(block, "@", "Mention a file or a symbol")
  offer(block, "/", "Run a command, such as /help")
  offer(block, "!", "Run a shell command")
  offer(block, "gh", "Go back to an earlier chat")
  offer(block, "g?", "See all keys")
end

---@param block pairls.Block
---@param chat pairls.Chat
local function copy(block, chat)
  block:text("This chat works in a copy.", "PairlsUser")
  local others = vim.tbl_filter(function(rival)
    return rival.session ~= chat.id
  end, chat:rivals())
  for _, rival in ipairs(others) do
    local open = chats.find(rival.session)
    local activity = open and bars.activity(open)
    block:line({ { "Rival: " .. text.one_line(rival.model) }, { activity and "  " .. activity or "", "PairlsMuted" } })
  end
  offer(block, "gc", "See its whole change")
  if others[1] then
    offer(block, "gC", "See all side by side")
    offer(block, "gs", "Go to a rival", "/compare")
  end
  block:text("/merge · /branch · /discard", "PairlsKey")
  block:bar("PairlsAccent")
end

local M = {}

---@param chat pairls.Chat
---@return pairls.Block
function M.block(chat)
  local block, prompt, applied = Block.new(), chat.state.prompts[1], hunks.list("applied")
  if prompt then
    ask[prompt.kind](block, prompt, chat)
    return block:bar("PairlsWarning")
  elseif chat.state.is_running then
    return block
  elseif chat.status and chat.status.problem then
    block:text("pairls needs a model.", "PairlsWarning"):text(chat.status.problem, "PairlsMuted"):line({})
    offer(block, "gp", "Pick a provider", "or send /provider")
    return block:bar("PairlsWarning")
  end
  if chat:has_copy() then
    copy(block, chat)
  elseif #applied > 0 then
    block:text(text.count(#applied, "change") .. " to review", "PairlsUser")
    list_files(block, applied)
    offer(block, "gl", "List them", "/keep all · /undo")
    block:bar("PairlsAddedSign")
  elseif #chat.entries == 0 then
    welcome(block)
  end
  if chat.status and chat.status.unfinished then
    if #block.lines > 0 then
      block:line({})
    end
    block:text(chat.status.unfinished, "PairlsWarning")
    offer(block, "g.", "Go on", "or send /continue")
  end
  return block
end

return M
