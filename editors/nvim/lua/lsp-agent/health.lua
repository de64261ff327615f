local client = require("lsp-agent.client")
local program = require("lsp-agent.setup.program")

local M = {}

function M.check()
  local health = vim.health
  health.start("lsp-agent")
  local missing = client.missing()
  if missing then
    return health.error(missing, "See :help lsp-agent-install")
  end
  health.ok("Server: " .. vim.fn.exepath(program.command()[1]))

  local status, failure
  local alternate = vim.fn.bufnr("#")
  local root = client.root(alternate > 0 and alternate or nil)
  client.request(root, "lspAgent/status", {}, function(result)
    status = result
  end, function(reason)
    failure = reason
  end)
  vim.wait(15000, function()
    return status ~= nil or failure ~= nil or #client.roots() == 0
  end)
  if not status then
    return health.error(failure or "The server did not answer.", "Its errors are in " .. vim.lsp.log.get_filename())
  end
  local wrong_version = program.wrong_version(assert(client.running(root)))
  if wrong_version then
    health.warn(wrong_version)
  end
  health.ok(("Workspace: %s (%s)"):format(status.root, status.trusted and "trusted" or "not trusted"))
  if status.problem and status.problem ~= "" then
    health.error(status.problem)
  else
    health.ok(("Model: %s, in %s mode"):format(status.model, status.mode))
  end
  health.info(("Log: %s (:LspAgent log opens it)"):format(status.log))
  health.info("`lsp-agent doctor` reports on the checkers and the sandbox.")
end

return M
