-- Starts one server for each project, keeps its files attached, and starts it again if it dies.
local config = require("lsp-agent.config")
local program = require("lsp-agent.setup.program")
local util = require("lsp-agent.util")

local M = {}

local NAME = "lsp-agent"
local MOST_CRASHES = 3 -- in a row, each within a minute of the start

---A project is named by its root. Files that are in none share the project "".
---@type table<string, integer>
local client_ids = {}
---@type table<string, integer>
local crashes = {}
---@type table<string, fun(client: vim.lsp.Client)[]>
local waiting = {}
---@type table<string, boolean>
local stopped = {} -- only a command starts these again

---@param root string
---@return vim.lsp.Client?
function M.running(root)
  return client_ids[root] and vim.lsp.get_client_by_id(client_ids[root])
end

---@return string[]
function M.roots()
  return vim.tbl_keys(client_ids)
end

---@param buf? integer by default, the one that the user is working in
---@return string
function M.root(buf)
  buf = buf or vim.api.nvim_win_get_buf(util.code_window())
  local cwd, markers = vim.fn.getcwd(), config.options.root_markers
  local path = util.is_file(buf) and vim.api.nvim_buf_get_name(buf) or cwd
  local function holds(root)
    return root
      and root ~= ""
      and not vim.fs.relpath(root, vim.fn.resolve(vim.fs.normalize("~")))
      and vim.fs.relpath(root, path)
  end
  local attached = package.loaded["vim.lsp"] and vim.lsp.get_clients({ name = NAME, bufnr = buf })[1]
  if attached then
    return attached.root_dir or ""
  end
  return vim.iter({ vim.fs.root(cwd, markers) or "", vim.fs.root(path, markers) or "", cwd }):find(holds) or ""
end

---Returns why no server can start now, with the remedy. First it starts any update that is due.
---@return string?
function M.missing()
  program.update_if_needed(M.attach_all)
  return program.missing()
end

---@param root string
---@param started integer
---@param crashed boolean
local function exited(root, started, crashed)
  local was_awaited = #waiting[root] > 0
  client_ids[root] = nil
  require("lsp-agent.handlers").gone(root)
  crashes[root] = os.time() - started < 60 and (crashes[root] or 0) + 1 or 1
  if stopped[root] == false or (crashed and not was_awaited and crashes[root] < MOST_CRASHES) then
    return M.start(root)
  end
  stopped[root] = true
  if crashed or was_awaited then
    util.mention("The server stopped. Run :checkhealth lsp-agent", vim.log.levels.WARN)
  end
end

---@param root string
function M.start(root)
  local started = os.time()
  stopped[root], waiting[root] = nil, {}
  client_ids[root] = vim.lsp.start({
    name = NAME,
    cmd = program.command(),
    root_dir = root ~= "" and root or nil,
    init_options = next(config.options.settings) and config.options.settings or nil,
    capabilities = { experimental = { lspAgent = { setUp = ":LspAgent setup", setKey = ":LspAgent key" } } },
    handlers = require("lsp-agent.handlers").of(root),
    on_init = function(client)
      -- The hunks are drawn already, and a hover provider would take over K in every file.
      client.server_capabilities.hoverProvider, client.server_capabilities.codeLensProvider = nil, nil
      require("lsp-agent.stray_returns").watch(client)
      vim.schedule(function()
        program.check_version(client)
        M.attach_all()
        local queue = waiting[root]
        waiting[root] = {}
        for _, work in ipairs(queue) do
          work(client)
        end
      end)
    end,
    on_attach = require("lsp-agent.buffers").forward_diagnostics,
    on_exit = vim.schedule_wrap(function(code, signal)
      if vim.v.exiting == vim.NIL then
        vim.defer_fn(function() -- once Neovim has let go of the old client
          exited(root, started, code ~= 0 or signal ~= 0)
        end, 10)
      end
    end),
  }, {
    attach = false,
    reuse_client = function()
      return false
    end,
  })
end

function M.attach_all()
  for path, buf in pairs(util.file_buffers()) do
    -- An untouched buffer of a file that does not exist would conflict with a proposal to create it.
    if vim.bo[buf].modified or vim.uv.fs_stat(path) then
      local root = M.root(buf)
      if config.options.autostart and not (client_ids[root] or stopped[root] or M.missing()) then
        M.start(root)
      end
      local client = M.running(root)
      if client and client.initialized and not client:is_stopped() and not client.attached_buffers[buf] then
        vim.lsp.buf_attach_client(buf, client.id)
        require("lsp-agent.unreported").watch(buf)
      end
    end
  end
end

---Runs `work` once the project's server is ready, and has all that was typed.
---@param root string
---@param work fun(client: vim.lsp.Client)
---@return boolean started
function M.with(root, work)
  local problem = not client_ids[root] and M.missing()
  if problem then
    util.say(problem)
    return false
  elseif not client_ids[root] then
    M.start(root)
  end
  local client = M.running(root)
  if client and client.initialized and #waiting[root] == 0 then
    M.attach_all()
    require("lsp-agent.unreported").flush()
    work(client)
  else
    table.insert(waiting[root], work)
  end
  return true
end

---@param root string
---@param method string
---@param params table
---@param done? fun(result: any)
---@param failed? fun(reason: string) by default, the user is told
---@return boolean started
function M.request(root, method, params, done, failed)
  return M.with(root, function(client)
    ---@diagnostic disable-next-line: param-type-mismatch (Neovim lists only the standard methods)
    client:request(method, params, function(err, result)
      if err then
        (failed or util.say)(err.message)
      elseif done then
        done(util.plain(result))
      end
    end)
  end)
end

---The server itself says why a command failed.
---@param root string
---@param name string
---@param argument? table
---@param done? fun(result: table)
function M.command(root, name, argument, done)
  local params = { command = "lspAgent." .. name, arguments = { argument } }
  M.request(root, "workspace/executeCommand", params, function(result)
    if done and result.ok ~= false then
      done(result)
    end
  end)
end

---Starts every project's server afresh, also where it had given up.
function M.restart_all()
  stopped, crashes = {}, {}
  for root in pairs(client_ids) do
    local client = M.running(root)
    stopped[root] = false
    if client then
      client:stop()
    end
  end
  M.attach_all()
end

function M.restart()
  local root = M.root()
  local client = M.running(root)
  if client then
    stopped[root] = false
    client:stop()
  else
    M.with(root, function() end)
  end
end

return M
