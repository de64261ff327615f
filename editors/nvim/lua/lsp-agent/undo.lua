-- Lets one `u` reverse one accept, from any of its files. The server takes care of the others.
local unreported = require("lsp-agent.unreported")
local util = require("lsp-agent.util")

local M = {}

---@type table<string, string[]>
local histories = {} -- the texts that accepts have taken each closed file through
---@type table<integer, integer>
local newest_steps = {}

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
  if options.modifiable and vim.deep_equal(lines_of(texts[#texts]), vim.api.nvim_buf_get_lines(buf, 0, -1, true)) then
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

vim.api.nvim_create_autocmd("TextChanged", {
  group = "lsp-agent",
  callback = function(event)
    for _, client in ipairs(vim.lsp.get_clients({ name = "lsp-agent", bufnr = event.buf })) do
      local tree = vim.fn.undotree(event.buf)
      if tree.seq_cur < tree.seq_last or tree.seq_last == newest_steps[event.buf] then -- no new step was made
        unreported.flush()
        ---@diagnostic disable-next-line: param-type-mismatch (Neovim lists only the standard methods)
        client:notify("lspAgent/stepped", { uri = vim.uri_from_bufnr(event.buf) })
      end
      newest_steps[event.buf] = tree.seq_last
    end
  end,
})

return M
