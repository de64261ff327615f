-- What the server needs done to buffers, and needs to know of them.
local stray_returns = require("lsp-agent.stray_returns")
local util = require("lsp-agent.util")

local M = {}

---@param buf integer
local function close_undo_step(buf)
  vim.api.nvim_buf_call(buf, function()
    vim.cmd("let &g:undolevels = &g:undolevels")
  end)
end

---All or nothing, as one undo step in each buffer. Neovim's own handler checks only the first file's version.
---@param edit lsp.WorkspaceEdit
---@param client vim.lsp.Client
---@return lsp.ApplyWorkspaceEditResult
function M.apply(edit, client)
  local edited = {}
  for _, change in ipairs(edit.documentChanges or {}) do
    if change.textDocument then
      local buf = vim.uri_to_bufnr(change.textDocument.uri)
      if vim.lsp.util.buf_versions[buf] ~= change.textDocument.version or not vim.bo[buf].modifiable then
        return { applied = false, failureReason = "A buffer has changed, or is not modifiable." }
      end
      table.insert(edited, buf)
    end
  end
  for _, change in ipairs(edit.documentChanges or {}) do
    for _, win in ipairs(change.kind == "delete" and vim.fn.win_findbuf(vim.uri_to_bufnr(change.uri)) or {}) do
      vim.fn.win_execute(win, "hide enew") -- or the window would go with its buffer
    end
  end
  vim.iter(edited):each(close_undo_step)
  for _, change in ipairs(edit.documentChanges or {}) do
    local buf = change.textDocument and vim.uri_to_bufnr(change.textDocument.uri)
    if stray_returns.are_in(buf) then
      stray_returns.apply(buf, change.edits, client.offset_encoding)
    else
      vim.lsp.util.apply_workspace_edit({ documentChanges = { change } }, client.offset_encoding)
    end
  end
  vim.iter(edited):each(close_undo_step)
  return { applied = true }
end

---@type table<integer, table?>
local written = {} -- each file's time of change when its buffer last read or wrote it

---@param buf integer
local function time_on_disk(buf)
  return (vim.uv.fs_stat(vim.api.nvim_buf_get_name(buf)) or {}).mtime
end

vim.api.nvim_create_autocmd({ "BufReadPost", "BufWritePost", "LspAttach" }, {
  group = "lsp-agent",
  callback = function(event)
    written[event.buf] = event.event == "LspAttach" and written[event.buf] or time_on_disk(event.buf)
  end,
})

---A file that has changed on disk is left to the user: Neovim would ask, and take any typed "y" as leave to overwrite.
---@param uris string[]
function M.save(uris)
  local loaded = util.file_buffers()
  for _, uri in ipairs(uris) do
    local buf = loaded[util.path(uri)]
    if buf and not vim.deep_equal(written[buf], time_on_disk(buf)) then
      local name = vim.fs.basename(vim.api.nvim_buf_get_name(buf))
      require("lsp-agent.chat").note(name .. " has changed on disk, so it was not saved for you.")
    elseif buf then
      vim.api.nvim_buf_call(buf, function()
        local saved, problem = pcall(vim.cmd.update, { mods = { silent = true } })
        if not saved then
          util.mention(tostring(problem), vim.log.levels.WARN)
        end
      end)
    end
  end
end

---Takes in what a command wrote, in those buffers where that needs no prompt.
M.reload_changed = util.throttled(50, function()
  for _, buf in pairs(util.file_buffers()) do
    local attached = #vim.lsp.get_clients({ name = "lsp-agent", bufnr = buf }) > 0
    if attached and vim.o.autoread and not vim.bo[buf].modified then
      vim.cmd("silent! checktime " .. buf)
    end
  end
end)

---@param client vim.lsp.Client
---@param buf integer
function M.forward_diagnostics(client, buf)
  local line_of = stray_returns.counter(buf)
  local diagnostics = vim.tbl_map(function(item)
    local start = { line = line_of(item.lnum), character = item.col }
    local range = { start = start, ["end"] = { line = line_of(item.end_lnum), character = item.end_col } }
    return { range = range, message = item.message, severity = item.severity, source = item.source, code = item.code }
  end, vim.diagnostic.get(buf))
  ---@diagnostic disable-next-line: param-type-mismatch (Neovim lists only the standard methods)
  client:notify("lspAgent/diagnostics", { uri = vim.uri_from_bufnr(buf), diagnostics = diagnostics })
end

-- Neovim would not tell the server of a buffer's new name. It is attached again under that name.
vim.api.nvim_create_autocmd("BufFilePre", {
  group = "lsp-agent",
  callback = function(event)
    for _, client in ipairs(vim.lsp.get_clients({ name = "lsp-agent", bufnr = event.buf })) do
      vim.lsp.buf_detach_client(event.buf, client.id)
    end
  end,
})

vim.api.nvim_create_autocmd("DiagnosticChanged", {
  group = "lsp-agent",
  callback = vim.schedule_wrap(function(event)
    for _, client in ipairs(vim.lsp.get_clients({ name = "lsp-agent", bufnr = event.buf })) do
      M.forward_diagnostics(client, event.buf)
    end
  end),
})

return M
