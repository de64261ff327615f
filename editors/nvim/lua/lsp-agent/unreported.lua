-- Once a buffer changes after its last client has left, Neovim never reports its changes again, so that a later server's
-- edits would land on the wrong lines. Such a buffer is reported from here, whole.
local util = require("lsp-agent.util")

local M = {}

---@type table<integer, boolean>
local watched = {}
---@type table<integer, boolean>
local behind = {}

---@param buf integer
---@return vim.lsp.Client?
local function client_of(buf)
  return vim.lsp.get_clients({ name = "lsp-agent", bufnr = buf })[1]
end

function M.flush()
  for buf in pairs(behind) do
    local client = client_of(buf)
    if client then
      local document = { uri = vim.uri_from_bufnr(buf), version = vim.lsp.util.buf_versions[buf] }
      client:notify(
        "textDocument/didChange",
        { textDocument = document, contentChanges = { { text = util.text(buf) } } }
      )
    end
  end
  behind = {}
end

local flush_soon = util.throttled(50, M.flush)

---@param buf integer
---@param version integer
local function fall_behind(buf, version)
  behind[buf], vim.lsp.util.buf_versions[buf] = true, version
end

---@param buf integer just attached, so that Neovim's own watcher, if it still has one, runs before this one
function M.watch(buf)
  watched[buf] = watched[buf]
    or vim.api.nvim_buf_attach(buf, false, {
      on_lines = function(_, _, tick)
        if vim.lsp.util.buf_versions[buf] ~= tick and client_of(buf) then
          fall_behind(buf, tick)
          flush_soon()
        end
      end,
      on_reload = function()
        fall_behind(buf, vim.b[buf].changedtick)
        M.flush() -- now, before Neovim can have changes of its own waiting
      end,
      on_detach = function()
        watched[buf], behind[buf] = nil, nil
        local client = client_of(buf)
        if client then
          vim.lsp.buf_detach_client(buf, client.id)
        end
      end,
    })
end

return M
