-- Asks the server about the cursor's place, one request at a time, and drops an answer that typing has overtaken.

local documents = require("pairls.editor.documents")
local server = require("pairls.server")

---@class pairls.Asker
---@field private method string
---@field private timer uv.uv_timer_t
---@field private round integer Counts the cancellations.
---@field private cancel_request? fun()
local Asker = {}
Asker.__index = Asker

---@param method string
---@return pairls.Asker
function Asker.new(method)
  return setmetatable({ method = method, timer = assert(vim.uv.new_timer()), round = 0 }, Asker)
end

function Asker:cancel()
  self.timer:stop()
  self.round = self.round + 1
  if self.cancel_request then
    self.cancel_request()
    self.cancel_request = nil
  end
end

---Asks once the server has been told of the typing, in place of any earlier request.
---@param params table Without the document and the position.
---@param on_answer fun(answer: table, cursor: integer[])
function Asker:ask(params, on_answer)
  self:cancel()
  local document, round = documents.of(vim.api.nvim_get_current_buf()), self.round
  -- A macro would replay the key, and not what was suggested.
  if not document or not vim.bo.modifiable or vim.fn.reg_recording() ~= "" then
    return
  end
  ---@return boolean
  local function is_wanted()
    return self.round == round and documents.of(vim.api.nvim_get_current_buf()) == document
  end
  local function send()
    if not is_wanted() then
      return
    end
    documents.flush()
    local cursor, tick = vim.api.nvim_win_get_cursor(0), vim.b.changedtick
    local place = {
      textDocument = { uri = document.uri, version = document.version },
      position = { line = cursor[1] - 1, character = cursor[2] },
    }
    self.cancel_request = server.ask(self.method, vim.tbl_extend("error", params, place), function(answer)
      if is_wanted() and vim.b.changedtick == tick then
        on_answer(answer, cursor)
      end
    end)
  end
  self.timer:start(documents.pause_ms(document), 0, vim.schedule_wrap(send))
end

return Asker
