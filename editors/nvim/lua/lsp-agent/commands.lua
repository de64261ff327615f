-- :LspAgent and its subcommands.
local chat = require("lsp-agent.chat")
local client = require("lsp-agent.client")
local panel = require("lsp-agent.chat.panel")
local review = require("lsp-agent.review")
local setup = require("lsp-agent.setup")
local stray_returns = require("lsp-agent.stray_returns")
local util = require("lsp-agent.util")

local M = {}

---@alias lsp_agent.Rows [integer, integer] the first and last line, from 1
---@alias lsp_agent.Command fun(text: string, rows?: lsp_agent.Rows)

---The selected lines, or else the cursor, which the server widens to its definition.
---@param rows? lsp_agent.Rows
---@return {uri: string, range: lsp.Range}?
local function place(rows)
  local win = util.code_window()
  local buf = vim.api.nvim_win_get_buf(win)
  if not util.is_file(buf) then
    return util.say("This works in a file. Open one, or save this buffer.")
  end
  rows = win == vim.api.nvim_get_current_win() and rows or nil
  local line_of = stray_returns.counter(buf)
  local start = { line = line_of((rows or vim.api.nvim_win_get_cursor(win))[1] - 1), character = 0 }
  local stop = rows and { line = line_of(rows[2]), character = 0 } or start
  return { uri = vim.uri_from_bufnr(buf), range = { start = start, ["end"] = stop } }
end

---@param text string
---@param prompt string
---@param use fun(text: string)
local function given_or_asked(text, prompt, use)
  if text ~= "" then
    return use(text)
  end
  vim.ui.input({ prompt = prompt }, function(typed)
    if typed and vim.trim(typed) ~= "" then
      use(typed)
    end
  end)
end

---@param name string
---@return lsp_agent.Command
local function action(name)
  return function(text, rows)
    local where, root = place(rows), client.root()
    local function run(prompt)
      client.command(root, "run", vim.tbl_extend("error", where, { action = name, prompt = prompt }), function()
        if name == "explain" then
          panel.open()
        end
      end)
    end
    if where and name == "edit" then
      given_or_asked(text, "Edit: ", run)
    elseif where then
      run("")
    end
  end
end

---@param name string
---@return lsp_agent.Command
local function slash(name)
  return function(text)
    chat.send(vim.trim(("/%s %s"):format(name, text)))
  end
end

---@param name string
---@return lsp_agent.Command
local function everywhere(name)
  return function()
    for _, root in ipairs(client.roots()) do
      client.command(root, name)
    end
  end
end

---@type table<string, lsp_agent.Command>
local commands = {
  ask = function(text, rows)
    local where = rows and place(rows)
    given_or_asked(text, "Ask: ", function(prompt)
      chat.send(prompt, where)
    end)
  end,
  chat = function()
    panel.toggle()
  end,
  ["fix-all"] = action("fixAll"),
  cancel = everywhere("cancel"),
  background = everywhere("background"),
  undo = function()
    client.command(client.root(), "undo")
  end,
  check = function(text)
    client.command(client.root(), "check", text ~= "" and { since = text } or nil)
  end,
  patch = function(text)
    if text == "" then
      return util.say("Name the patch: :LspAgent patch FILE")
    end
    client.command(client.root(), "loadPatch", { uri = vim.uri_from_fname(util.typed_path(text)) })
  end,
  attach = require("lsp-agent.chat.attachments").add,
  answer = require("lsp-agent.chat.questions").answer_first,
  next = function()
    review.jump(1)
  end,
  prev = function()
    review.jump(-1)
  end,
  redo = function(_, rows)
    review.decide("redo", "hunk", rows)
  end,
  diff = review.diff,
  hunks = require("lsp-agent.review.quickfix").open,
  setup = setup.run,
  key = setup.key,
  trust = setup.trust,
  install = function()
    setup.install()
  end,
  restart = client.restart,
  log = function()
    client.request(client.root(), "lspAgent/status", {}, function(status)
      vim.cmd.sview({ vim.fn.fnameescape(status.log), mods = { tab = vim.fn.tabpagenr() } })
      vim.bo.filetype = "log"
      vim.cmd("normal! G")
    end)
  end,
}
for _, name in ipairs({ "edit", "fix", "explain", "document", "tests", "refactor", "finish" }) do
  commands[name] = action(name)
end
for _, name in ipairs({ "model", "mode", "resume", "new", "paste", "retry", "rewind" }) do
  commands[name] = slash(name)
end
for _, verb in ipairs({ "accept", "reject" }) do
  for suffix, scope in pairs({ [""] = "hunk", ["-file"] = "file", ["-all"] = "all" }) do
    commands[verb .. suffix] = function(text, rows)
      if text ~= "" then
        return util.say(("Use %s, %s-file or %s-all, with nothing after it."):format(verb, verb, verb))
      end
      review.decide(verb, scope, rows)
    end
  end
end

---@param line string what follows :LspAgent
---@param rows? lsp_agent.Rows
function M.run(line, rows)
  local name, text = vim.trim(line):match("^(%S*)%s*(.*)$")
  local command = commands[name ~= "" and name or rows and "ask" or "chat"]
  if not command then
    return util.say(("There is no command %q. To ask something, use :LspAgent ask"):format(name))
  end
  require("lsp-agent.handlers") -- the colours, and the statusline
  command(text, rows)
end

---@param line string the command line up to the cursor
---@return string[]
function M.complete(line)
  local name, gap, text = line:match("^.-Lsp%a*%s+(%S*)(%s*)(.*)$")
  if gap == "" then
    local names = vim.tbl_filter(function(each)
      return vim.startswith(each, name)
    end, vim.tbl_keys(commands))
    table.sort(names)
    return names
  elseif name == "patch" or name == "attach" then
    return vim.fn.getcompletion(text, "file")
  end
  local server = client.running(client.root())
  local typed = (name == "ask" or name == "edit") and text or ("/%s %s"):format(name, text)
  ---@diagnostic disable-next-line: param-type-mismatch (Neovim lists only the standard methods)
  local reply = server and server:request_sync("lspAgent/complete", { text = typed }, 1000)
  return vim.tbl_map(function(item)
    return item.text
  end, reply and reply.result or {})
end

return M
