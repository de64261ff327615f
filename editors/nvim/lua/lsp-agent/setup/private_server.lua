-- The server that the plugin installs for itself. It runs this checkout's source, so the two are updated together.
-- editors/install_server.py describes the folders.
local util = require("lsp-agent.util")

local M = {}

M.VERSION = "0.2.0" -- of the server that this plugin is for

local IS_WINDOWS = vim.fn.has("win32") == 1
local SCRIPTS, ENDING = IS_WINDOWS and "Scripts" or "bin", IS_WINDOWS and ".exe" or ""
local HOME = vim.fn.stdpath("data") .. "/lsp-agent/server"
local CHECKOUT = vim.fn.fnamemodify(vim.fn.resolve(debug.getinfo(1, "S").source:sub(2)), ":p:h:h:h:h:h:h")
local LINES_OF_REASON = 4

---@type string? the last line of the install that is running
M.progress = nil
---@type string?
local build

local function exists(path)
  return vim.uv.fs_stat(path) ~= nil
end

---The folder of this build, whose name changes with the dependencies, the version and the checkout's place.
---@return string
local function environment()
  if not build then
    local parts = { CHECKOUT, M.VERSION }
    for _, name in ipairs({ "pyproject.toml", "requirements.lock" }) do
      local file = vim.fs.joinpath(CHECKOUT, name)
      vim.list_extend(parts, exists(file) and vim.fn.readfile(file) or {})
    end
    build = vim.fn.sha256(table.concat(parts, "\n")):sub(1, 8)
  end
  return vim.fs.joinpath(HOME, build)
end

---Whether this build is installed, and its Python is still there.
---@return boolean
function M.is_current()
  return exists(environment() .. "/ready") and exists(vim.fs.joinpath(environment(), SCRIPTS, "python" .. ENDING))
end

---This build's program, or else an earlier one's, if the user has ever installed one.
---@return string?
function M.program()
  local latest = vim.fs.joinpath(HOME, "bin", "lsp-agent" .. ENDING)
  if exists(latest) then
    return M.is_current() and vim.fs.joinpath(environment(), SCRIPTS, "lsp-agent" .. ENDING) or latest
  end
end

---Puts it on PATH for :terminal and :!, since messages name commands such as `lsp-agent doctor`.
function M.offer_to_terminals()
  local entry = (IS_WINDOWS and ";" or ":") .. HOME .. "/bin"
  if not vim.env.PATH:find(entry, 1, true) then
    vim.env.PATH = vim.env.PATH .. entry
  end
end

---@param command string[]
---@param done fun(problem?: string)
local function run_installer(command, done)
  vim.list_extend(command, { "--home", HOME, "--build", vim.fs.basename(environment()) })
  vim.list_extend(command, { "--source", CHECKOUT, "--lock", CHECKOUT .. "/requirements.lock" })
  vim.fn.mkdir(HOME, "p")
  local output = ""
  local function lines()
    return vim.split(vim.trim(output), "%s*\n%s*")
  end
  local show = util.throttled(500, function()
    if M.progress and vim.fn.mode() ~= "c" then
      M.progress = vim.iter(lines()):last()
      util.mention("Installing the server: " .. M.progress)
      vim.cmd.redraw() -- or two messages in a row end in a prompt
    end
  end)
  local function hear(_, text)
    output = output .. (text or "")
    vim.schedule(show)
  end
  -- Not in the project, whose settings could name another package index. It stops when its stdin closes with Neovim.
  local options = { cwd = HOME, stdin = true, stdout = hear, stderr = hear }
  local exited = vim.schedule_wrap(function(result)
    if result.code == 0 and result.signal == 0 then
      return done()
    end
    local log, all = HOME .. "/install.log", lines()
    vim.fn.writefile(all, log)
    done(("The install failed:\n%s\nSee %s"):format(table.concat(all, "\n", math.max(#all - LINES_OF_REASON, 1)), log))
  end)
  vim.system(command, options, exited)
end

---Installs this build in the background, and says how that goes.
---@param done fun(succeeded: boolean)
function M.install(done)
  if M.progress then
    return util.say("The server is being installed already.")
  elseif not exists(CHECKOUT .. "/requirements.lock") then
    util.say("To install its server, the plugin needs its whole repository around it. See :help lsp-agent-install")
    return done(false)
  end
  M.progress = "Looking for uv or Python"
  util.mention("Installing the server: " .. M.progress)
  local function finish(problem)
    M.progress = nil
    vim.cmd.redraw()
    if problem then
      util.say(problem)
    else
      util.mention("The server is installed.")
    end
    done(not problem)
  end
  require("lsp-agent.setup.find_installer").command(CHECKOUT .. "/editors", function(command, problem)
    if not command then
      return finish(problem)
    end
    run_installer(command, finish)
  end)
end

return M
