-- How each part of the chat looks.
local Page = require("lsp-agent.chat.page")
local proposals = require("lsp-agent.review.proposals")
local questions = require("lsp-agent.chat.questions")
local util = require("lsp-agent.util")

local M = {}

local LIVE_LINES = 6
local MUTED = "LspAgentMuted"

---@type table<string, fun(page: lsp_agent.Page, block: lsp_agent.Block)>
local draw = {}

---@param block lsp_agent.Block
local function folder(block)
  return function()
    block.unfolded, block.page = not block.unfolded, nil
  end
end

function draw.prompt(page, block)
  for index, line in ipairs(util.lines(block.text)) do
    table.insert(page.marks, { #page.lines, 0, { line_hl_group = "LspAgentPromptLine" } })
    page:line({ { index == 1 and "› " or "  ", "LspAgentOption" }, { line, "LspAgentPrompt" } })
  end
end

function draw.text(page, block)
  page:markdown(vim.trim(block.text))
end

function draw.note(page, block)
  page:text(block.text, block.look)
end

function draw.reasoning(page, block)
  page:line({ { block.unfolded and "▾ Reasoning" or "▸ Reasoning", MUTED } }, folder(block))
  if block.unfolded then
    page:text(block.text, MUTED, "  │ ")
  end
end

function draw.tool(page, block)
  local call = assert(block.event)
  local live, subject = call.type == "tool_started", util.lines(call.subject)
  local state = live and { " …", MUTED } or call.failed and { " ✗", "LspAgentBad" } or { " ✓", "LspAgentGood" }
  local title = block.unfolded and subject[1] or util.fit(subject[1] .. (subject[2] and " …" or ""), 100)
  local arrow = { block.unfolded and "▾ " or "▸ ", MUTED }
  page:line({ arrow, { call.tool, "LspAgentTool" }, { " " .. title }, state }, folder(block))
  local output = block.text ~= "" and util.lines(block.text) or {}
  local shown = block.unfolded and vim.list_extend(vim.list_slice(subject, 2), output)
    or live and vim.list_slice(output, math.max(#output - LIVE_LINES + 1, 1))
    or { call.failed and call.summary or nil }
  for _, line in ipairs(shown) do
    page:line({ { "  │ " .. line, MUTED } }, folder(block))
  end
end

function draw.todos(page, block)
  local boxes = { completed = { "✓ ", "LspAgentGood" }, in_progress = { "● ", "LspAgentWarning" } }
  for _, item in ipairs(block.event.items) do
    page:line({ boxes[item.status] or { "○ ", MUTED }, { item.content, item.status == "completed" and MUTED or nil } })
  end
end

---@param page lsp_agent.Page
---@param question lsp_agent.Question
local function draw_question(page, question)
  page:line({})
  if question.detail ~= "" then
    page:markdown(question.detail)
    page:line({})
  end
  local looks = { ["+"] = "LspAgentAddSign", ["-"] = "LspAgentDeleteSign" }
  for _, line in ipairs(question.proposal and util.lines(question.proposal.diff) or {}) do
    page:line({ { line, looks[line:sub(1, 1)] or MUTED } })
  end
  for index, line in ipairs(util.lines(question.text)) do
    page:line({ { index == 1 and "? " or "  ", "LspAgentWarning" }, { line, index == 1 and "LspAgentWarning" or nil } })
  end
  page:line({})
  for index, choice in ipairs(questions.choices(question)) do
    page:line({ { ("  %d "):format(index), "LspAgentOption" }, { choice.label } }, choice.choose)
  end
  page:line({})
  page:line({ { "  <CR> on an answer, or :LspAgent answer", MUTED } })
end

---A remark that fails nothing is shown only with the first proposal that has it.
---@type table<string, string>
local first_said_of = {}

---@param page lsp_agent.Page
---@param proposal lsp_agent.Proposal
local function draw_proposal(page, proposal)
  local verdict, look = proposals.verdict(proposal)
  page:line({})
  page:line({ { "To review: ", "LspAgentPrompt" }, { proposal.title } })
  page:line({ { "  " .. verdict, look } })
  for _, problem in ipairs(proposal.check.added) do
    page:line({ { ("  %s:%d: %s"):format(problem.path, problem.line, problem.message), "LspAgentBad" } })
  end
  for _, test in ipairs(vim.tbl_get(proposal.check, "tests", "broken") or {}) do
    page:line({ { ("  %s: %s"):format(test.id, test.message:match("[^\n]*")), "LspAgentBad" } })
  end
  for index, reason in ipairs(proposal.check.unchecked) do
    local kind = vim.tbl_get(proposal.check, "gaps", index, "kind")
    if kind == "limit" or kind == "tests-off" then
      first_said_of[reason] = first_said_of[reason] or proposal.id
    end
    if kind ~= "tests-pending" and (first_said_of[reason] or proposal.id) == proposal.id then
      page:line({ { "  " .. reason, MUTED } })
    end
  end
  for _, file in ipairs(proposal.files) do
    local added, removed = 0, 0
    for _, hunk in ipairs(file.hunks) do
      for _, change in ipairs(hunk.changes) do
        added, removed = added + #change.new, removed + #change.old
      end
    end
    local counts = { { " +" .. added, "LspAgentAddSign" }, { " -" .. removed, "LspAgentDeleteSign" } }
    page:line(
      { { "  " .. file.name }, counts[1], counts[2], { "  " .. util.count(#file.hunks, "hunk"), MUTED } },
      function()
        require("lsp-agent.review.diff").open(file.hunks[1])
      end
    )
  end
  for _, verb in ipairs({ "Accept", "Reject" }) do
    page:line({ { ("  [%s all]"):format(verb), "LspAgentOption" } }, function()
      require("lsp-agent.client").command(proposal.root, verb:lower(), { proposal = proposal.id })
    end)
  end
end

local WELCOME = [[
Ask a question, or describe a change.
Nothing reaches your files until you accept it.

@      a file or symbol
/      a command
<CR>   send
<C-j>  new line
<C-c>  cancel the task
gp     paste an image
q      close]]

---What is going on now, below the conversation.
---@return lsp_agent.Page
local function foot(chat)
  local page = Page.new()
  if #chat.turns == 0 then
    page:text(WELCOME, MUTED)
    page:text("\n" .. (chat.status.problem or ""), "LspAgentBad")
  end
  if questions.open[1] then
    draw_question(page, questions.open[1])
    return page
  end
  for _, proposal in ipairs(proposals.all()) do
    draw_proposal(page, proposal)
  end
  page:line({})
  for _, turn in ipairs(chat.turns) do
    if turn.running then
      page:line({ { "● ", "LspAgentWarning" }, { turn.progress or "Working…", MUTED } })
    end
  end
  return page
end

---A block that has not changed gives the same page as before.
---@return lsp_agent.Page[]
function M.pages()
  local chat, pages, previous = require("lsp-agent.chat"), {}, nil
  for _, turn in ipairs(chat.turns) do
    for _, block in ipairs(turn.blocks) do
      if not block.page then
        block.page = Page.new()
        if previous and not (previous.kind == block.kind and (block.kind == "tool" or block.kind == "note")) then
          block.page:line({})
        end
        draw[block.kind](block.page, block)
      end
      table.insert(pages, block.page)
      previous = block
    end
  end
  table.insert(pages, foot(chat))
  return pages
end

---@param text string
local function literal(text)
  return (text:gsub("%%", "%%%%"):gsub("%c", " "))
end

---@return string above the conversation
---@return string above the message
function M.winbars()
  local chat, tokens, cost = require("lsp-agent.chat"), 0, nil
  for _, turn in ipairs(chat.turns) do
    local usage = turn.usage or {}
    tokens = tokens + (usage.input_tokens or 0) + (usage.output_tokens or 0)
    cost = usage.cost and (cost or 0) + usage.cost or cost
  end
  local spent = tokens >= 1000 and ("%.1fk tokens"):format(tokens / 1000) or tokens > 0 and tokens .. " tokens" or ""
  spent = spent .. (cost and (" · $%.3f"):format(cost) or "")
  local hint = questions.open[1] and "<CR> alone: answer" or chat.is_busy() and "a message steers · <C-c> cancels"
  for _, attachment in ipairs(require("lsp-agent.chat.attachments").waiting) do
    hint = (hint or "") .. " + " .. attachment.name
  end
  local bar = " %s%%<%%=%%#LspAgentMuted# %s "
  local mode = chat.status.mode and chat.status.mode ~= "default" and " · " .. chat.status.mode or ""
  return bar:format(literal((chat.status.model or "lsp-agent") .. mode), spent),
    bar:format("Message", literal(hint or ""))
end

return M
