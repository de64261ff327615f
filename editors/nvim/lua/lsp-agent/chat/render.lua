-- How each part of the chat looks.
local Page = require("lsp-agent.chat.page")
local proposals = require("lsp-agent.review.proposals")
local questions = require("lsp-agent.chat.questions")
local util = require("lsp-agent.util")

local M = {}

local LAST_LINES, DIFF_LINES = 6, 10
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

local DIFF_LOOKS = { ["+"] = "LspAgentAddSign", ["-"] = "LspAgentDeleteSign" }

---@param call table
---@return [string, string]
local function state_of(call)
  if call.type == "tool_started" then
    return { " …", MUTED }
  elseif (call.exit_status or 0) ~= 0 then
    return { (" ✗ exit %d"):format(call.exit_status), "LspAgentBad" }
  end
  return call.failed and { " ✗", "LspAgentBad" } or { " ✓", "LspAgentGood" }
end

---What a folded call shows: the first changed lines, the end of a command's output, or why it was refused.
---@param call table
---@param lines string[]
---@return string[]
local function excerpt(call, lines)
  if (call.diff or "") ~= "" then
    local changed = vim.tbl_filter(function(line)
      return DIFF_LOOKS[line:sub(1, 1)] ~= nil
    end, lines)
    return vim.list_slice(changed, 1, DIFF_LINES)
  elseif call.failed and call.summary then
    return { call.summary }
  elseif call.exit_status == 0 then
    return { lines[#lines] }
  elseif call.kind == "execute" or call.type == "tool_started" then
    return vim.list_slice(lines, math.max(#lines - LAST_LINES + 1, 1))
  end
  return {}
end

function draw.tool(page, block)
  local call = assert(block.event)
  local subject, is_diff = util.lines(call.subject), (call.diff or "") ~= ""
  local title = block.unfolded and subject[1] or util.fit(subject[1] .. (subject[2] and " …" or ""), 100)
  local arrow = { block.unfolded and "▾ " or "▸ ", MUTED }
  page:line({ arrow, { call.tool, "LspAgentTool" }, { " " .. title }, state_of(call) }, folder(block))
  local lines = block.text ~= "" and util.lines(block.text) or {}
  if is_diff then
    lines = vim.list_slice(util.lines(call.diff), #call.locations == 1 and 4 or 1) -- the title names one file
  end
  local shown = block.unfolded and vim.list_extend(vim.list_slice(subject, 2), lines) or excerpt(call, lines)
  for _, line in ipairs(shown) do
    page:line({ { "  │ ", MUTED }, { line, is_diff and DIFF_LOOKS[line:sub(1, 1)] or MUTED } }, folder(block))
  end
  if is_diff and not block.unfolded and #shown == DIFF_LINES then
    page:line({ { "  │ …", MUTED } }, folder(block))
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
  for _, line in ipairs(question.proposal and util.lines(question.proposal.diff) or {}) do
    page:line({ { line, DIFF_LOOKS[line:sub(1, 1)] or MUTED } })
  end
  for index, line in ipairs(util.lines(question.short_text)) do
    page:line({ { index == 1 and "? " or "  ", "LspAgentWarning" }, { line, index == 1 and "LspAgentWarning" or nil } })
  end
  page:line({})
  for index, choice in ipairs(questions.choices(question)) do
    local description = { choice.description ~= "" and "  " .. choice.description or "", MUTED }
    local chunks = { { ("  %d "):format(index), "LspAgentOption" }, { choice.label }, description }
    page:line(chunks, choice.choose, ("%p %d"):format(question, index))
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
  for _, failure in ipairs(proposals.failures(proposal)) do
    page:line({ { "  ✗ " .. failure.text, "LspAgentBad" } }, failure.path and function()
      vim.api.nvim_set_current_win(util.code_window())
      local buf = vim.fn.bufadd(vim.fs.joinpath(proposal.root, failure.path))
      vim.bo[buf].buflisted = true
      vim.cmd("silent hide buffer " .. buf)
      vim.fn.cursor(failure.line or 1, 1)
    end, proposal.id .. failure.text)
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
    local notes = vim
      .iter(file.hunks)
      :map(function(hunk)
        return hunk.note ~= "" and hunk.note or nil
      end)
      :join(", ")
    if added + removed == 0 and notes ~= "" then
      counts = { { " " }, { notes } }
    elseif notes ~= "" then
      counts[2][1] = counts[2][1] .. " " .. notes
    end
    page:line(
      { { "  " .. file.name }, counts[1], counts[2], { "  " .. util.count(#file.hunks, "hunk"), MUTED } },
      function()
        require("lsp-agent.review.diff").open(file.hunks[1])
      end,
      proposal.id .. file.uri
    )
  end
  for _, verb in ipairs({ "Accept", "Reject" }) do
    page:line({ { ("  [%s all]"):format(verb), "LspAgentOption" } }, function()
      require("lsp-agent.client").command(proposal.root, verb:lower(), { proposal = proposal.id })
    end, proposal.id .. verb)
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
  local last = chat.turns[#chat.turns]
  if last and last.failed and last.in_chat then
    page:line({ { "  [Retry]", "LspAgentOption" } }, function()
      chat.send("/retry")
    end, "retry")
  end
  for _, proposal in ipairs(proposals.all()) do
    draw_proposal(page, proposal)
  end
  page:line({})
  for _, turn in ipairs(chat.turns) do
    if turn.running then
      page:line({ { "● ", "LspAgentWarning" }, { turn.progress or "Working…", MUTED } })
      for _, message in ipairs(turn.steering) do
        page:line({ { "↳ " .. message, MUTED } })
      end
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
  if (chat.status.context_window or 0) > 0 then
    local full = literal(("context %.0f%%"):format(100 * chat.status.context_used / chat.status.context_window))
    spent = spent == "" and full or full .. " · " .. spent
  end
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
