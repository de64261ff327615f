-- The chat: which conversation it is in, what is sent to it, and what comes back.
local attachments = require("lsp-agent.chat.attachments")
local client = require("lsp-agent.client")
local panel = require("lsp-agent.chat.panel")
local questions = require("lsp-agent.chat.questions")
local turns = require("lsp-agent.chat.turn")
local util = require("lsp-agent.util")

local M = {}

---@type lsp_agent.Turn[]
M.turns = {}
---@type {model?: string, mode?: string, problem?: string, context_used?: integer, context_window?: integer}
M.status = {}

---The next message goes here. Until the user has written in the chat, it follows the latest action.
---@type {root?: string, id?: string, chosen?: boolean}
local conversation = {}
---@type table<string, table<string, lsp_agent.Turn>>
local running = vim.defaulttable(function()
  return {}
end)
---A task's first events can overtake the reply that says whose task it is.
---@type fun()[]?
local held
---A slash command's turn, until the next key: its choices may open a picker.
---@type lsp_agent.Turn|true|nil
local awaited

local typed_at = vim.uv.now()

vim.on_key(function(_, typed)
  if typed ~= "" then
    awaited, typed_at = nil, vim.uv.now()
  end
end)

---Calls back a user who has not typed for a while.
---@param text string
local function ring(text)
  local seconds = require("lsp-agent.config").options.bell_after
  if seconds > 0 and vim.uv.now() - typed_at >= seconds * 1000 then
    util.mention(text)
    util.bell()
  end
end

local function in_order(work)
  if held then
    table.insert(held, work)
  else
    work()
  end
end

local function release()
  local queue = held or {}
  held = nil
  for _, work in ipairs(queue) do
    work()
  end
  panel.redraw()
end

---@return lsp_agent.Turn
local function turn_of(root, task)
  if not running[root][task] then
    running[root][task] = turns.new()
    table.insert(M.turns, running[root][task])
  end
  return running[root][task]
end

---@return boolean
function M.is_busy()
  return vim.iter(pairs(running)):any(function(_, tasks)
    return next(tasks) ~= nil
  end)
end

---The project and file that a message is about.
---@return string root
---@return {uri?: string, conversation?: string}
function M.context()
  local buf = vim.api.nvim_win_get_buf(util.code_window())
  local root = panel.has_focus() and conversation.id and conversation.root or client.root()
  local uri = util.is_file(buf) and client.root(buf) == root and vim.uri_from_bufnr(buf) or nil
  return root, { uri = uri, conversation = root == conversation.root and conversation.id or nil }
end

function M.refresh_status()
  local root, context = M.context()
  client.request(root, "lspAgent/status", context, function(status)
    M.status = status
    panel.redraw()
  end)
end

---@param line string a prompt, a /command or a !command
---@param place? {uri: string, range: lsp.Range}
---@param sent? fun()
function M.send(line, place, sent)
  local root, context = M.context()
  local unnamed = vim.iter(pairs(running[root])):any(function(_, turn)
    return turn.in_chat and not turn.started
  end)
  if held or unnamed then
    return util.say(questions.open[1] and "Answer the open question first." or "The last message is still on its way.")
  end
  local files = line:find("^[/!]") and {} or attachments.waiting -- they wait for a prompt
  local params = vim.tbl_extend("force", context, place or {}, { prompt = line, attachments = files })
  held, awaited = {}, vim.startswith(line, "/") or nil
  local started = client.request(root, "lspAgent/chat", params, function(reply)
    local turn = turn_of(root, reply.task)
    turn.in_chat, awaited = turn.in_chat or not reply.steered, awaited and turn
    if reply.steered then
      table.insert(turn.steering, line)
    else
      turns.add(turn, "prompt", turns.with_names(line, files))
    end
    attachments.waiting = vim.list_slice(attachments.waiting, #files + 1)
    conversation = { root = root, id = context.conversation, chosen = true }
    if sent then
      sent()
    end
    panel.open()
    panel.follow()
    release()
  end, function(reason)
    release()
    util.say(reason)
  end)
  if not started then
    release()
  end
end

---Draws the conversation that a command has switched to, with that command's turn after it.
---@param last lsp_agent.Turn
local function switch(root, id, last)
  local function show(reply)
    local past = {}
    for _, event in ipairs(reply.events) do
      if event.type == "started" or #past == 0 then
        table.insert(past, turns.new())
        past[#past].running = false
      end
      turns.take(past[#past], event)
    end
    local later = vim.tbl_filter(function(turn)
      return turn == last or turn.running
    end, M.turns)
    M.turns = vim.list_extend(past, later)
    panel.follow()
  end
  if id then
    client.request(root, "lspAgent/transcript", { conversation = id }, show)
  else
    show({ events = {} })
  end
end

---@param turn lsp_agent.Turn
local function announce(turn, result)
  local proposal = result.proposal
  if result.status == "failed" or (result.status == "done" and not proposal) then
    if not turn.in_chat then
      panel.open() -- the answer, or the reason and its remedy, may be long
    end
  elseif proposal and not panel.is_open() then
    local state = proposal.applied and "applied" or "to review. :LspAgent next goes there"
    util.mention(("%s %s."):format(util.count(#proposal.hunks, "hunk"), state))
  end
end

---@param root string
---@param task string
---@param event table
function M.hear(root, task, event)
  in_order(function()
    local turn = turn_of(root, task)
    turns.take(turn, event)
    if event.type == "started" and (turn.in_chat or not conversation.chosen) then
      conversation.root, conversation.id = root, event.conversation
    elseif event.type == "notice" and not panel.is_open() then
      util.mention(event.text, vim.log.levels.WARN)
    elseif event.type == "result" then
      running[root][task] = nil
      questions.drop(root, task)
      local id = event.conversation ~= "" and event.conversation or nil
      if turn.redraw or (turn.in_chat and event.status == "done" and id ~= conversation.id) then
        conversation = { root = root, id = id, chosen = id ~= nil }
        switch(root, id, turn)
      end
      if event.unsent and event.unsent[1] then
        panel.give_back(table.concat(event.unsent, "\n"))
      end
      ring(event.status == "done" and "The task is done." or "The task has stopped.")
      announce(turn, event)
      if panel.is_open() and client.running(root) then
        M.refresh_status()
      end
    end
    panel.redraw()
  end)
end

---@param root string
---@param question lsp_agent.Question
---@param reply fun(answer?: lsp_agent.Answer)
function M.ask(root, question, reply)
  in_order(function()
    local turn = turn_of(root, question.task)
    question.root, question.ticked, question.reply = root, {}, reply
    question.in_chat = turn.in_chat and turn.started
    ring("A question waits. :LspAgent answer")
    table.insert(questions.open, question)
    panel.open()
    if awaited == turn and not turn.started then
      vim.schedule(function()
        questions.pick(question, function()
          questions.drop(root, question.task)
        end)
      end)
    end
  end)
end

---Keeps a message whole, since the command line may show only its start.
---@param text string
function M.note(text)
  local turn = turns.new()
  turn.running = false
  turns.add(turn, "note", (text:gsub("^lsp%-agent: ", "")), "LspAgentWarning")
  table.insert(M.turns, turn)
  panel.redraw()
end

---@param root string whose server has stopped
function M.interrupt(root)
  release()
  for _, turn in pairs(running[root]) do
    if turn.steering[1] then
      panel.give_back(table.concat(turn.steering, "\n"))
    end
    turns.take(turn, { type = "result", status = "failed", text = "The server stopped. Send a message to go on." })
  end
  running[root] = nil
end

return M
