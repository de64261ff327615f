-- Lets one `u` reverse one accept, from any of its files. The server takes care of the others.
local unreported = require("lsp-agent.unreported")
local util = require("lsp-agent.util")

local M = {}

---@type table<string, string[]>
local histories = {} -- the texts that accepts have taken each closed file through
---@type table<integer, {at: integer, newest: integer}>
local places = {} -- where each buffer was last seen in its undo tree

---@param file {uri: string, before: string, after: string}
function M.expect_write(file)
  local path = util.path(file.uri)
  if not histories[path] or histories[path][#histories[path]] ~= file.before then
    histories[path] = { file.before }
  end
  table.insert(histories[path], file.after)
end

---Gives a buffer that has just been read the undo steps that it would have had if it had been open.
---@param buf integer
---@param texts string[]
local function replay(buf, texts)
  local function lines_of(text)
    local ending = util.ending(buf)
    return vim.split(vim.endswith(text, ending) and text:sub(1, -#ending - 1) or text, ending, { plain = true })
  end
  local options = vim.bo[buf]
  local writable = options.modifiable and not options.readonly
  if writable and vim.deep_equal(lines_of(texts[#texts]), vim.api.nvim_buf_get_lines(buf, 0, -1, true)) then
    local levels = options.undolevels
    for index, text in ipairs(texts) do
      options.undolevels = index == 1 and -1 or levels -- setting it also ends an undo step
      util.set_lines(buf, lines_of(text))
    end
    options.undolevels, options.modified = levels, false
  end
end

vim.api.nvim_create_autocmd("BufReadPost", {
  group = "lsp-agent",
  callback = function(event)
    local path = vim.fn.resolve(event.match)
    if histories[path] and vim.fn.undotree(event.buf).seq_last == 0 then
      replay(event.buf, histories[path])
    end
    histories[path] = nil
  end,
})

---Whether the buffer has moved in its undo tree, and which way if that was by a single step.
---@param buf integer
---@return boolean stepped
---@return boolean? redo
local function step_in(buf)
  local tree, last = vim.fn.undotree(buf), places[buf]
  places[buf] = { at = tree.seq_cur, newest = tree.seq_last }
  local from = last and last.newest == tree.seq_last and last.at or tree.seq_last
  local parent = 0
  for _, entry in ipairs(tree.entries) do
    if math.min(from, tree.seq_cur) == parent and math.max(from, tree.seq_cur) == entry.seq then
      return true, tree.seq_cur > from
    end
    parent = entry.seq
  end
  return tree.seq_cur ~= from
end

vim.api.nvim_create_autocmd({ "LspAttach", "TextChanged" }, {
  group = "lsp-agent",
  callback = function(event)
    for _, client in ipairs(vim.lsp.get_clients({ name = "lsp-agent", bufnr = event.buf })) do
      local stepped, redo = step_in(event.buf)
      if stepped and event.event == "TextChanged" then
        unreported.flush()
        ---@diagnostic disable-next-line: param-type-mismatch (Neovim lists only the standard methods)
        client:notify("lspAgent/stepped", { uri = vim.uri_from_bufnr(event.buf), redo = redo })
      end
    end
  end,
})

return M
