-- Says which program is the server: the one that `cmd` names, or the plugin's own, or the one on PATH.
local config = require("lsp-agent.config")
local private_server = require("lsp-agent.setup.private_server")
local util = require("lsp-agent.util")

local M = {}

local has_tried_update, has_named_version = false, false

---Whether the user's `cmd` leaves the choice of program to us.
---@return boolean
function M.is_ours_to_choose()
  return config.options.cmd[1] == "lsp-agent"
end

---@return string[]
function M.command()
  local own = M.is_ours_to_choose() and private_server.program()
  if not own then
    return config.options.cmd
  end
  private_server.offer_to_terminals()
  return { own, unpack(config.options.cmd, 2) }
end

---Starts to update the plugin's own server, if the plugin has changed. It tries once in a session.
---@param done fun()
function M.update_if_needed(done)
  if not has_tried_update and M.is_ours_to_choose() and private_server.program() then
    has_tried_update = true
    if not private_server.is_current() then
      private_server.install(done)
    end
  end
end

---@return string? problem why no server can start now, with its remedy
function M.missing()
  if private_server.progress then
    return "The server is being installed. Try again in a moment."
  elseif vim.fn.executable(M.command()[1]) == 1 then
    return nil
  elseif M.is_ours_to_choose() then
    return "The server is not installed yet. Run :LspAgent setup"
  end
  return ("%s was not found. Correct `cmd`, or leave it out and run :LspAgent setup"):format(config.options.cmd[1])
end

---@param client vim.lsp.Client
---@return string? problem with its remedy
function M.wrong_version(client)
  local found = client.server_info and client.server_info.version or "0.1.0" -- which did not report it
  if found ~= private_server.VERSION then
    local remedy = M.is_ours_to_choose() and "Run :LspAgent install" or "Upgrade the one that `cmd` names."
    return ("The server is version %s, not %s. %s"):format(found, private_server.VERSION, remedy)
  end
end

---Says once in a session that the server is of another version.
---@param client vim.lsp.Client
function M.check_version(client)
  local problem = not has_named_version and M.wrong_version(client)
  if problem then
    has_named_version = true
    util.mention(problem, vim.log.levels.WARN)
  end
end

return M
