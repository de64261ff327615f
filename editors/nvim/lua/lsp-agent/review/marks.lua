-- Draws hunks in a buffer. They are extmarks, so they follow the typing until the server's next word.
local new_lines = require("lsp-agent.review.new_lines")
local proposals = require("lsp-agent.review.proposals")
local util = require("lsp-agent.util")

local M = {}

local MOST_FAILURES = 3
local SIGN_WIDTH = 2 -- the column for the hunks' signs may be yet to appear

local namespace = vim.api.nvim_create_namespace("lsp-agent.hunks")

---For each buffer, the extmark that spans each hunk.
---@type table<integer, table<string, integer>>
local spans = {}

---@param hunk lsp_agent.Hunk
local function key(hunk)
  return hunk.proposal.id .. hunk.id
end

---@param buf integer
---@param row integer
---@param column integer
---@param options vim.api.keyset.set_extmark
local function mark(buf, row, column, options)
  options.strict = false
  return vim.api.nvim_buf_set_extmark(
    buf,
    namespace,
    math.min(row, vim.api.nvim_buf_line_count(buf) - 1),
    column,
    options
  )
end

---@param buf integer
---@param row integer
---@param line lsp_agent.Line
local function removed(buf, row, line)
  local look = { end_row = row + 1, hl_group = "LspAgentDelete", hl_eol = true, priority = 150 }
  mark(buf, row, 0, look)
  local column = 0
  for _, piece in ipairs(line) do
    if piece[2] then
      mark(buf, row, column, { end_col = column + #piece[1], hl_group = "LspAgentDeleteWord", priority = 151 })
    end
    column = column + #piece[1]
  end
end

---Lines above the first are out of sight until the window is scrolled up to them.
---@param buf integer
---@param count integer
local function reveal_top(buf, count)
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    vim.api.nvim_win_call(win, function()
      if vim.fn.line("w0") == 1 then
        vim.fn.winrestview({ topfill = count })
      end
    end)
  end
end

---Whether another proposal has a hunk on the same lines.
---@param hunk lsp_agent.Hunk
---@param hunks lsp_agent.Hunk[]
---@return boolean
local function has_rival(hunk, hunks)
  local first, last = proposals.rows(hunk)
  return vim.iter(hunks):any(function(other)
    if other.proposal == hunk.proposal then
      return false
    end
    local other_first, other_last = proposals.rows(other)
    return other_first <= last and first <= other_last
  end)
end

---@param buf integer
---@param hunk lsp_agent.Hunk
---@param heading? [string, string][] stands over each run of new lines
local function draw_changes(buf, hunk, heading)
  for _, change in ipairs(hunk.changes) do
    for index, line in ipairs(change.old) do
      removed(buf, change.line + index - 1, line)
    end
    local below = change.line + #change.old - 1
    if #change.new > 0 then
      local above = below < 0 and hunk.file.kind ~= "create"
      local lines = vim.list_extend({ heading }, new_lines.of(change.new, vim.bo[buf].filetype))
      mark(buf, math.max(below, 0), 0, { virt_lines = lines, virt_lines_above = above })
      if above then
        reveal_top(buf, #lines)
      end
    end
  end
end

---The columns for text in the narrowest window that shows a buffer.
---@param buf integer
---@return integer
local function text_width(buf)
  local width = vim.o.columns
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    local info = vim.fn.getwininfo(win)[1]
    width = math.min(width, info.width - info.textoff - SIGN_WIDTH)
  end
  return math.max(width, 20)
end

---@param hunk lsp_agent.Hunk
---@return string which hunk it is
---@return string verdict
---@return string highlight
local function label(hunk)
  if hunk.conflict then
    return "", "conflict · :LspAgent redo", "LspAgentWarning"
  end
  local kind = ({ create = "new file · ", delete = "delete this file · " })[hunk.file.kind] or ""
  local note = (hunk.note or "") ~= "" and hunk.note .. " · " or ""
  return ("%s%s%d/%d "):format(kind, note, hunk.number, hunk.proposal.size), proposals.verdict(hunk.proposal)
end

---The label stands beside the hunk's first line if it fits there, and otherwise below the hunk.
---What fails is listed under a file's first hunk.
---@param buf integer
---@param hunk lsp_agent.Hunk
---@param width integer
---@param title? string names its proposal, where another has the same lines
local function draw_label(buf, hunk, width, title)
  local first, last = proposals.rows(hunk)
  local which, verdict, look = label(hunk)
  local code = vim.api.nvim_buf_get_lines(buf, first - 1, first, false)[1] or ""
  local below = {}
  local function add(text, highlight)
    for _, line in ipairs(util.wrap(text, width)) do
      table.insert(below, { { line, highlight } })
    end
  end
  if title then
    add(("%s %s%s"):format(title, which, verdict), look)
  elseif vim.fn.strdisplaywidth(code:gsub("%c", "        ") .. which .. verdict) + 2 <= width then
    local beside = { { " " .. which, "LspAgentMuted" }, { verdict .. " ", look } }
    mark(buf, first - 1, 0, { virt_text = beside, virt_text_pos = "eol_right_align", hl_mode = "combine" })
  else
    add(which .. verdict, look)
  end
  if hunk == hunk.file.hunks[1] and not hunk.proposal.stale then
    local failures = proposals.failures(hunk.proposal)
    for _, failure in ipairs(vim.list_slice(failures, 1, MOST_FAILURES)) do
      add("✗ " .. util.fit(failure.text, 2 * width), "LspAgentBad")
    end
    if #failures > MOST_FAILURES then
      add(("and %d more, in the chat"):format(#failures - MOST_FAILURES), "LspAgentBad")
    end
  end
  if below[1] then
    local line = vim.api.nvim_buf_get_lines(buf, last - 1, last, false)[1] or ""
    mark(buf, last - 1, #line, { virt_lines = below }) -- from the line's end, so that it follows the new lines
  end
end

---@param buf integer
---@param hunks lsp_agent.Hunk[]
function M.draw(buf, hunks)
  local version = hunks[1] and hunks[1].file.version
  if version and version ~= vim.lsp.util.buf_versions[buf] then
    return -- the user has typed since, and a newer drawing is on its way
  elseif spans[buf] then
    vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  end
  spans[buf] = hunks[1] and {}
  local width = hunks[1] and text_width(buf) or 0
  for _, hunk in ipairs(hunks) do
    local first, last = proposals.rows(hunk)
    -- Without a heading for each, two proposals' new lines would read as one text that neither makes.
    local title = has_rival(hunk, hunks) and ("“%s”"):format((hunk.proposal.title:gsub("%c", " "))) or nil
    draw_label(buf, hunk, width, title)
    if not hunk.conflict then
      draw_changes(buf, hunk, title and { { title .. " proposes:", "LspAgentPrompt" } })
    end
    spans[buf][key(hunk)] = mark(buf, first - 1, 0, {
      end_row = math.min(last, vim.api.nvim_buf_line_count(buf)) - 1,
      end_right_gravity = true,
      sign_text = hunk.conflict and "!" or "▎",
      sign_hl_group = hunk.conflict and "LspAgentWarning" or "LspAgentAddSign",
    })
  end
end

---Where a hunk is now, from 1.
---@param buf integer
---@param hunk lsp_agent.Hunk
---@return integer first
---@return integer last
function M.rows(buf, hunk)
  local id = spans[buf] and spans[buf][key(hunk)]
  local found = id and vim.api.nvim_buf_get_extmark_by_id(buf, namespace, id, { details = true })
  if not (found and found[1]) then
    return proposals.rows(hunk)
  end
  local lines = vim.api.nvim_buf_line_count(buf)
  return math.min(found[1] + 1, lines), math.min(math.max(found[3].end_row or 0, found[1]) + 1, lines)
end

return M
