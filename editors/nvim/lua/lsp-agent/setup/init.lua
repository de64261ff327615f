-- A first run: the server, a model, its key, and trust. The server says what to ask, and saves the answers.
local client = require("lsp-agent.client")
local private_server = require("lsp-agent.setup.private_server")
local program = require("lsp-agent.setup.program")
local util = require("lsp-agent.util")

local M = {}

local KEY_HINTS =
  { set = "empty keeps the one that is set", missing = "empty skips this", optional = "if it needs one" }

---Saves any answers, and calls `go_on` with what is left to ask.
---@param answers table
---@param go_on fun(steps: table)
local function steps_after(answers, go_on)
  local root = client.root()
  client.request(root, "lspAgent/setUp", answers, vim.schedule_wrap(go_on), function(reason)
    local server = client.running(root)
    util.say(server and program.wrong_version(server) or reason)
  end)
end

---Asks for a yes. Text left on the screen would end in a "Press ENTER" prompt, which stops all background work and
---passes its key on to the next question.
---@param question string
---@param default integer 1 for yes, 2 for no
---@return boolean
local function agrees(question, default)
  vim.cmd.redraw()
  local choice = vim.fn.confirm(question, "&Yes\n&No", default)
  vim.cmd.redraw()
  return choice == 1
end

---@param prompt string
---@param go_on fun(text: string) not called if the user types nothing
local function ask_for(prompt, go_on)
  vim.cmd.redraw()
  vim.ui.input({ prompt = prompt }, function(typed)
    if typed and vim.trim(typed) ~= "" then
      go_on(vim.trim(typed))
    end
  end)
end

---@param provider table
---@param go_on fun(answers: table)
local function ask_for_details(provider, go_on)
  local function with_address(base_url)
    if not provider.needs_id then
      return go_on({ model = provider.name, base_url = base_url })
    end
    ask_for("The model's id: ", function(id)
      go_on({ model = provider.name .. "/" .. id, base_url = base_url })
    end)
  end
  if provider.needs_address then
    return ask_for("Its address, such as http://localhost:8080/v1: ", with_address)
  end
  with_address(nil)
end

---@param steps table
---@param go_on fun(steps: table)
local function ask_for_model(steps, go_on)
  local function describe(provider)
    local installs = provider.packages[1] and (". Installs " .. table.concat(provider.packages, ", ")) or ""
    return ("%s: %s%s"):format(provider.name, provider.description, installs)
  end
  local options = { prompt = "Which provider should do the work?", format_item = describe }
  vim.ui.select(steps.providers, options, function(provider)
    vim.cmd.redraw()
    if not provider then
      return
    end
    ask_for_details(provider, function(answers)
      vim.cmd.redraw()
      if provider.packages[1] then
        util.mention("Installing " .. table.concat(provider.packages, ", "))
      end
      steps_after(answers, go_on)
    end)
  end)
end

---@param steps table
---@param go_on fun(steps: table)
local function ask_for_key(steps, go_on)
  if not steps.key then
    return go_on(steps)
  end
  vim.cmd.redraw()
  -- Unlike vim.ui.input, this neither shows the key nor adds it to the history.
  local prompt = ("The API key for %s (%s): "):format(steps.key.address, KEY_HINTS[steps.key.state])
  local was_typed, key = pcall(vim.fn.inputsecret, prompt)
  vim.cmd.redraw()
  if not was_typed or vim.trim(key) == "" then
    return go_on(steps)
  end
  steps_after({ key = key }, go_on)
end

---@param steps table
---@param go_on fun()
local function ask_for_trust(steps, go_on)
  if steps.trusted or client.root() == "" then
    return go_on()
  end
  -- Not a picker, which could cut the question short.
  if not agrees(steps.trust_question, 2) then
    return go_on()
  end
  steps_after({ trust = steps.trust_question }, go_on)
end

---@param note string where the key went, or ""
local function say_how_it_stands(note)
  client.request(client.root(), "lspAgent/status", {}, function(status)
    require("lsp-agent.chat").refresh_status()
    local trust = status.trusted and "trusted" or "not trusted"
    local text = status.problem or ("Ready, with %s. This project is %s."):format(status.model, trust)
    vim.cmd.redraw()
    util.say(vim.trim(text .. "\n" .. note), not status.problem and vim.log.levels.INFO or nil)
  end)
end

---Installs the plugin's own server, and goes over to it.
---@param go_on? fun()
function M.install(go_on)
  if not program.is_ours_to_choose() then
    return util.say("Your `cmd` names another server. Leave it out to use the plugin's own.")
  end
  private_server.install(function(succeeded)
    if succeeded then
      client.restart_all()
    end
    if succeeded and go_on then
      go_on()
    end
  end)
end

---Asks all that a first run needs.
function M.run()
  if program.missing() and program.is_ours_to_choose() then
    local question = "Install lsp-agent's server in Neovim's data folder? It takes about 230 MB."
    if private_server.progress or agrees(question, 1) then
      M.install(M.run)
    end
    return
  end
  steps_after({}, function(steps)
    ask_for_model(steps, function(with_model)
      ask_for_key(with_model, function(with_key)
        ask_for_trust(with_key, function()
          say_how_it_stands(with_key.note)
        end)
      end)
    end)
  end)
end

function M.key()
  steps_after({}, function(steps)
    if not steps.key then
      return util.say("No model that takes a key is in use. Run :LspAgent setup")
    end
    ask_for_key(steps, function(left)
      if left.note ~= "" then
        util.say(left.note, vim.log.levels.INFO)
      end
    end)
  end)
end

function M.trust()
  steps_after({}, function(steps)
    ask_for_trust(steps, function()
      say_how_it_stands("")
    end)
  end)
end

return M
