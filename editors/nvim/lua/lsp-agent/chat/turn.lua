-- One task's events, gathered into the blocks that the panel shows.
local M = {}

---@class lsp_agent.Block
---@field kind "prompt"|"text"|"reasoning"|"tool"|"todos"|"note"
---@field text string
---@field look? string the highlight of a note
---@field event? table the last event of a tool call or a todo list
---@field unfolded? boolean
---@field whole? boolean its reply has ended, so it neither grows nor goes with a retry
---@field page? lsp_agent.Page as it was last drawn; nil once it has changed

---@class lsp_agent.Turn
---@field blocks lsp_agent.Block[]
---@field calls table<string, lsp_agent.Block>
---@field running boolean
---@field in_chat? boolean it was typed in the chat, rather than started by an action
---@field started? boolean
---@field spoke? boolean
---@field failed? boolean
---@field redraw? boolean its command has changed the conversation's past
---@field steering string[] messages that the model has yet to get
---@field progress? string
---@field usage? table

---@return lsp_agent.Turn
function M.new()
  return { blocks = {}, calls = {}, running = true, steering = {} }
end

---@param turn lsp_agent.Turn
---@param kind string
---@param text string
---@param look? string
---@return lsp_agent.Block
function M.add(turn, kind, text, look)
  table.insert(turn.blocks, { kind = kind, text = text, look = look })
  return turn.blocks[#turn.blocks]
end

---@type table<string, fun(turn: lsp_agent.Turn, event: table)>
local on = {}

---@param text string
---@param attachments? {name: string}[]
---@return string
function M.with_names(text, attachments)
  for _, attachment in ipairs(attachments or {}) do
    text = text .. "\n+ " .. attachment.name
  end
  return text
end

function on.started(turn, event)
  turn.started = true
  if not turn.in_chat then
    local text = M.with_names(event.prompt ~= "" and event.prompt or event.title, event.attachments)
    table.insert(turn.blocks, 1, { kind = "prompt", text = text })
  end
end

function on.steered(turn, event)
  table.remove(turn.steering, 1)
  M.add(turn, "prompt", event.text)
end

function on.answered(turn, event)
  M.add(
    turn,
    "note",
    ("%s\nYou answered: %s"):format(event.question:match("[^\n]*"), (event.answer:gsub("\n", ", "))),
    "LspAgentMuted"
  )
end

function on.redraw(turn)
  turn.redraw = true
end

function on.text(turn, event)
  local last = turn.blocks[#turn.blocks]
  local block = last and last.kind == event.type and not last.whole and last or M.add(turn, event.type, "")
  block.text, block.page = block.text .. event.text, nil
  turn.spoke, turn.progress = turn.spoke or event.type == "text", nil
end
on.reasoning = on.text

function on.retrying(turn, event)
  turn.blocks = vim.tbl_filter(function(block)
    return block.whole or (block.kind ~= "text" and block.kind ~= "reasoning")
  end, turn.blocks)
  turn.progress = event.text
end

function on.notice(turn, event)
  M.add(turn, "note", event.text, "LspAgentWarning")
end

function on.progress(turn, event)
  turn.progress = (event.total or 0) > 0 and ("%s %d%%"):format(event.text, 100 * event.done / event.total)
    or event.text
end

function on.tool_started(turn, event)
  local block = turn.calls[event.call] or M.add(turn, "tool", "")
  block.event, block.text, block.page = event, event.output or "", nil
  turn.calls[event.call], turn.progress = event.type == "tool_started" and block or nil, nil
end
on.tool_finished = on.tool_started

function on.tool_output(turn, event)
  local block = turn.calls[event.call]
  if block then
    block.text, block.page = (block.text .. event.text):sub(-20000), nil
  end
end

function on.usage(turn, event)
  turn.usage = event.total
  for _, block in ipairs(turn.blocks) do
    block.whole = true
  end
end

function on.todos(turn, event)
  turn.blocks = vim.tbl_filter(function(block)
    return block.kind ~= "todos"
  end, turn.blocks)
  M.add(turn, "todos", "").event = event
end

function on.fixes(turn, event)
  for _, each in ipairs(event.errors) do
    M.add(turn, "note", ("%s:%d: %s (%s)"):format(each.path, each.line, each.message, each.outcome), "LspAgentMuted")
  end
end

function on.result(turn, event)
  turn.running, turn.failed = false, turn.started and event.status == "failed"
  for _, block in pairs(turn.calls) do
    local stopped = { type = "tool_finished", failed = true, output = block.text }
    on.tool_finished(turn, vim.tbl_extend("force", block.event, stopped))
  end
  if event.status ~= "done" then
    M.add(turn, "note", event.text, event.status == "failed" and "LspAgentBad" or "LspAgentMuted")
  elseif not turn.spoke and event.text ~= "" then
    M.add(turn, "text", event.text)
  end
  if event.proposal and event.proposal.applied then
    M.add(turn, "note", event.outcome, event.proposal.check.state == "clean" and "LspAgentGood" or "LspAgentWarning")
  end
  for _, weakened in ipairs(event.weakened_tests or {}) do
    M.add(turn, "note", weakened, "LspAgentWarning")
  end
  turn.usage = event.usage and event.usage.input_tokens > 0 and event.usage or turn.usage
end

---@param turn lsp_agent.Turn
---@param event table
function M.take(turn, event)
  if on[event.type] then
    on[event.type](turn, event)
  end
end

return M
