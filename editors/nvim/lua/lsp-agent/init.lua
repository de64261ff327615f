local M = {}

---Optional: the plugin works with its defaults.
---@param options? lsp_agent.Options
function M.setup(options)
  require("lsp-agent.config").set(options or {})
  -- A plugin manager may add this subfolder to 'runtimepath' after it has sourced the plugins.
  vim.cmd.runtime("plugin/lsp-agent.lua")
end

---What needs attention, such as "3 hunks (Fixes 2 errors, adds none (ty).)". Empty when nothing does.
---@return string
function M.statusline()
  return package.loaded["lsp-agent.handlers"] and require("lsp-agent.status").line() or ""
end

---The 'operatorfunc' of <Plug>(lsp-agent-operator).
function M.operator()
  require("lsp-agent.commands").run("edit", { vim.fn.line("'["), vim.fn.line("']") })
end

return M
