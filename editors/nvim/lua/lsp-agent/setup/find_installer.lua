-- Finds uv, or a Python that can make the server's environment.
local M = {}

local PROBE_MS = 20000

---@class lsp_agent.Layout
---@field folders string[] where installers put programs that are not always on PATH
---@field skipped? string[] programs that must not be tried: Apple's stub of python3 opens a dialog
---@field advice string

---Lists the paths at which programs of these names may be, in order of preference.
---@param names string[]
---@param layout lsp_agent.Layout
---@param is_windows boolean
---@return string[]
function M.candidates(names, layout, is_windows)
  local folders = vim.split((vim.env.PATH or ""):gsub('"', ""), is_windows and ";" or ":")
  for _, folder in ipairs(layout.folders) do
    local variable, rest = folder:match("^%$([%w_]+)(.*)")
    table.insert(folders, variable and vim.env[variable] and vim.env[variable] .. rest or folder)
  end
  local programs = {}
  for _, name in ipairs(names) do
    for _, folder in ipairs(folders) do
      local program = ("%s/%s%s"):format(folder, name, is_windows and ".exe" or "")
      local is_absolute = folder:match(is_windows and "^%a:[/\\]" or "^/")
      if is_absolute and not vim.list_contains(layout.skipped or {}, program) then
        table.insert(programs, program)
      end
    end
  end
  return programs
end

---Calls `done` with the first of the programs that succeeds with these arguments, or with nil.
---@param programs string[]
---@param arguments string[]
---@param done fun(program?: string)
local function first_that_runs(programs, arguments, done)
  local program = table.remove(programs, 1)
  if not program then
    return done(nil)
  end
  local exited = vim.schedule_wrap(function(result)
    if result.code == 0 then
      return done(program)
    end
    first_that_runs(programs, arguments, done)
  end)
  local options = { cwd = vim.uv.os_homedir(), timeout = PROBE_MS }
  if not pcall(vim.system, { program, unpack(arguments) }, options, exited) then
    return first_that_runs(programs, arguments, done)
  end
end

---Calls `done` with the command that runs our installer, or with nil and what to install.
---@param editors string the checkout's folder `editors`
---@param done fun(command?: string[], problem?: string)
function M.command(editors, done)
  local installers = vim.json.decode(table.concat(vim.fn.readfile(editors .. "/installers.json")))
  local is_windows, script = vim.fn.has("win32") == 1, editors .. "/install_server.py"
  local layout = installers[is_windows and "win32" or vim.fn.has("mac") == 1 and "darwin" or "linux"]
  first_that_runs(M.candidates({ "uv" }, layout, is_windows), { "--version" }, function(uv)
    if uv then
      return done({ uv, "run", "--no-project", "--python", ">=3.11", "python", "-I", script, "--uv", uv })
    end
    local pythons = M.candidates(installers.pythons, layout, is_windows)
    first_that_runs(pythons, { "-I", "-c", installers.probe }, function(python)
      if python then
        return done({ python, "-I", script })
      end
      done(nil, "Neither uv nor a suitable Python was found. " .. layout.advice)
    end)
  end)
end

return M
