-- A small language server, run inside the editor under test. It calls any word that starts with BAD an error.

local LATE_MS = 100

local checker = { texts = {}, held = {}, is_holding = false, is_versioned = true }

local function places(uri, pattern)
  local found = {}
  for index, line in ipairs(vim.split(checker.texts[uri], "\n")) do
    for from, word, to in line:gmatch("()(" .. pattern .. ")()") do
      local function at(byte)
        return { line = index - 1, character = vim.str_utfindex(line, "utf-16", byte - 1) }
      end
      table.insert(found, { uri = uri, word = word, range = { start = at(from), ["end"] = at(to) } })
    end
  end
  return found
end

-- Every use of the word at a position.
local function uses(params)
  local uri, at = params.textDocument.uri, params.position
  local here = vim.iter(places(uri, "[%w_]+")):find(function(place)
    return place.range.start.line == at.line and place.range.start.character == at.character
  end)
  return places(uri, "%f[%w_]" .. here.word .. "%f[^%w_]")
end

local answers = {
  initialize = function()
    local able = { definitionProvider = true, referencesProvider = true, hoverProvider = true, renameProvider = true }
    return { capabilities = vim.tbl_extend("error", able, { textDocumentSync = 1 }) }
  end,
  shutdown = function() end,
  ["textDocument/references"] = uses,
  ["textDocument/definition"] = function(params)
    return uses(params)[1]
  end,
  ["textDocument/hover"] = function(params)
    return { contents = uses(params)[1].word .. " is a number" }
  end,
  ["textDocument/rename"] = function(params)
    local edits = vim.tbl_map(function(place)
      return { range = place.range, newText = params.newName }
    end, uses(params))
    return { changes = { [params.textDocument.uri] = edits } }
  end,
}

local function start(dispatchers)
  local function check(document, text)
    checker.texts[document.uri] = text
    local diagnostics = vim.tbl_map(function(place)
      return { range = place.range, severity = 1, message = "unknown name " .. place.word:lower() }
    end, places(document.uri, "BAD%w*"))
    local report = { uri = document.uri, diagnostics = diagnostics }
    report.version = checker.is_versioned and document.version or nil
    local publish = vim.schedule_wrap(function()
      dispatchers.notification("textDocument/publishDiagnostics", report)
    end)
    if not checker.is_holding then
      return publish()
    end
    -- A slow server: each report comes only after the text has changed again.
    for _, late in ipairs(checker.held) do
      vim.defer_fn(late, LATE_MS)
    end
    checker.held = { publish }
  end
  return {
    request = function(method, params, callback)
      vim.schedule(function()
        callback(nil, answers[method](params))
      end)
      return true, 1
    end,
    notify = function(method, params)
      if method == "textDocument/didOpen" or method == "textDocument/didChange" then
        check(params.textDocument, params.textDocument.text or params.contentChanges[1].text)
      elseif method == "exit" then
        dispatchers.on_exit(0, 0)
      end
      return true
    end,
    is_closing = function()
      return false
    end,
    terminate = function() end,
  }
end

vim.lsp.config("checker", { cmd = start, filetypes = { "python" }, root_dir = vim.fn.getcwd() })
vim.lsp.enable("checker")

package.loaded.checker = checker
