local M = {}

---@class lsp_agent.Options
---@field cmd? string[]
---@field settings? table<string, any>
---@field autostart? boolean
---@field root_markers? string[]
---@field keys? boolean
---@field width? number
---@field bell_after? number

local defaults = {
  cmd = { "lsp-agent", "--stdio" },
  settings = {}, -- as in config.toml, such as { model = "local" }
  autostart = true, -- false: the first command starts the server
  root_markers = { ".git", ".lsp-agent" },
  keys = false, -- true: the default keys
  width = 0.4, -- of the chat: a share of the screen, or columns
  bell_after = 10, -- seconds without a key before it rings; 0: never
}

M.options = defaults

M.keys = {
  { "<Leader>aa", "ask", "nx" },
  { "<Leader>ac", "chat", "n" },
  { "<Leader>ae", "operator", "n" },
  { "<Leader>ae", "edit", "x" },
  { "<Leader>af", "fix", "nx" },
  { "<Leader>aF", "fix-all", "n" },
  { "<Leader>ax", "explain", "nx" },
  { "<Leader>ay", "accept", "nx" },
  { "<Leader>aY", "accept-all", "n" },
  { "<Leader>an", "reject", "nx" },
  { "<Leader>aN", "reject-all", "n" },
  { "<Leader>ar", "redo", "n" },
  { "<Leader>ad", "diff", "n" },
  { "<Leader>al", "hunks", "n" },
  { "<Leader>aq", "answer", "n" },
  { "<Leader>as", "cancel", "n" },
  { "<Leader>au", "undo", "n" },
  { "]g", "next", "n" },
  { "[g", "prev", "n" },
}

---@param options lsp_agent.Options
function M.set(options)
  for name, value in pairs(options) do
    if defaults[name] == nil then
      error(("lsp-agent has no option %q. See :help lsp-agent-setup"):format(name), 0)
    end
    vim.validate(name, value, type(defaults[name]))
  end
  M.options = vim.tbl_extend("force", defaults, options)
  for _, key in ipairs(M.options.keys and M.keys or {}) do
    local plug = ("<Plug>(lsp-agent-%s)"):format(key[2])
    vim.keymap.set(vim.split(key[3], ""), key[1], plug, { desc = "lsp-agent: " .. key[2] })
  end
end

return M
