-- Buffers that show a ^M. LSP ends a line there and Neovim does not, so Neovim's own client would count their lines
-- wrongly, and drop the ^M from what it edits.
local util = require("lsp-agent.util")

local M = {}

---@type table<integer, boolean>
local holds = {} -- it has had one since it was attached

---Each line that LSP counts, by its number from 0: the bytes before it, and its row in the buffer.
---@param buf integer
---@return table<integer, {offset: integer, row: integer}>
local function lsp_lines(buf)
  local text, lines = util.text(buf), { [0] = { offset = 0, row = 0 } }
  for ending, after in text:gmatch("([\r\n])()") do
    if text:sub(after - 1, after) ~= "\r\n" then
      table.insert(lines, { offset = after - 1, row = lines[#lines].row + (ending == "\n" and 1 or 0) })
    end
  end
  return lines
end

---@param buf? integer
---@return boolean
function M.are_in(buf)
  return holds[buf] or false
end

---Has such a buffer sent whole, in place of changes whose positions the server would misread.
---@param client vim.lsp.Client
function M.watch(client)
  local notify = client.notify
  ---@diagnostic disable-next-line: duplicate-set-field (there is no setting for one buffer)
  client.notify = function(self, method, params, ...)
    local opens = method == "textDocument/didOpen"
    if opens or method == "textDocument/didChange" then
      local buf = vim.uri_to_bufnr(params.textDocument.uri)
      holds[buf] = holds[buf] and not opens
      for _, sent in ipairs(params.contentChanges or { params.textDocument }) do
        holds[buf] = holds[buf] or sent.text:gsub(util.ending(buf), ""):find("\r") ~= nil
      end
      if holds[buf] and not opens then
        params.contentChanges = { { text = util.text(buf) } }
      end
    end
    ---@diagnostic disable-next-line: redundant-parameter (whatever another version of Neovim passes)
    return notify(self, method, params, ...)
  end
end

---@param buf integer
---@return fun(row: integer): integer line_of from a row of the buffer to the server's line, both from 0
function M.counter(buf)
  local firsts = { [0] = 0 }
  for line, each in ipairs(holds[buf] and lsp_lines(buf) or {}) do
    firsts[each.row] = firsts[each.row] or line
  end
  return function(row)
    return firsts[row] or row
  end
end

---Turns the server's lines into the buffer's rows, in place.
---@param buf integer
---@param hunks lsp_agent.Hunk[]
function M.place(buf, hunks)
  local lines = lsp_lines(buf)
  local function row_of(line)
    return lines[math.min(line, #lines)].row
  end
  for _, hunk in ipairs(hunks) do
    hunk.line, hunk["end"] = row_of(hunk.line), row_of(hunk["end"])
    for _, change in ipairs(hunk.changes) do
      change.line = row_of(change.line)
    end
  end
end

---@param buf integer
---@param edits lsp.TextEdit[] from the top
---@param encoding "utf-8"|"utf-16"|"utf-32"
function M.apply(buf, edits, encoding)
  local text, lines = util.text(buf), lsp_lines(buf)
  local function offset_of(position)
    local start = lines[position.line] and lines[position.line].offset or #text
    return start + vim.str_byteindex(text:match("[^\r\n]*", start + 1), encoding, position.character, false)
  end
  local edited = text
  for edit in vim.iter(edits):rev() do
    edited = edited:sub(1, offset_of(edit.range.start)) .. edit.newText .. edited:sub(offset_of(edit.range["end"]) + 1)
  end
  local new = vim.split(edited, vim.bo[buf].fileformat == "dos" and "\r?\n" or "\n")
  util.set_lines(buf, new[#new] == "" and vim.list_slice(new, 1, #new - 1) or new)
end

return M
