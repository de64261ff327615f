-- The pending proposals, as the servers last sent them. docs/reference/protocol.md gives the shapes.
local M = {}

---@alias lsp_agent.Line [string, boolean][] pieces, each with whether it changed

---@class lsp_agent.Hunk
---@field id string
---@field line integer
---@field end integer
---@field conflict boolean
---@field note? string what its lines do not show, such as a binary file's change
---@field changes {line: integer, old: lsp_agent.Line[], new: lsp_agent.Line[]}[]
---@field file lsp_agent.File
---@field proposal lsp_agent.Proposal
---@field number integer its place in the proposal

---@class lsp_agent.File
---@field uri string
---@field path string
---@field name string
---@field kind "edit"|"create"|"delete"
---@field version? integer
---@field hunks lsp_agent.Hunk[]

---@class lsp_agent.Proposal
---@field id string
---@field root string
---@field title string
---@field verdict string
---@field stale boolean
---@field check table
---@field files lsp_agent.File[]
---@field size integer its number of hunks

---@type table<string, lsp_agent.Proposal[]>
local by_root = {}

---@param root string
---@param proposals lsp_agent.Proposal[]
function M.set(root, proposals)
  by_root[root] = proposals
  for _, proposal in ipairs(proposals) do
    proposal.root, proposal.size = root, 0
    for _, file in ipairs(proposal.files) do
      file.path = require("lsp-agent.util").path(file.uri)
      for _, hunk in ipairs(file.hunks) do
        proposal.size = proposal.size + 1
        hunk.file, hunk.proposal, hunk.number = file, proposal, proposal.size
      end
    end
  end
end

---@return lsp_agent.Proposal[] newest first
function M.all()
  local all = {}
  for _, proposals in vim.spairs(by_root) do
    vim.list_extend(all, proposals)
  end
  return all
end

---@param path? string by default, every file's
---@return lsp_agent.Hunk[]
function M.hunks(path)
  local hunks = {}
  for _, proposal in ipairs(M.all()) do
    for _, file in ipairs(proposal.files) do
      vim.list_extend(hunks, (not path or file.path == path) and file.hunks or {})
    end
  end
  return hunks
end

---@param proposal lsp_agent.Proposal
---@return string text
---@return string highlight
function M.verdict(proposal)
  if proposal.stale then
    return proposal.verdict .. "; stale", "LspAgentMuted"
  end
  local looks = { clean = "LspAgentGood", problems = "LspAgentBad", unchecked = "LspAgentWarning" }
  return proposal.verdict, looks[proposal.check.state]
end

---The errors that a proposal adds and the tests that it breaks.
---@param proposal lsp_agent.Proposal
---@return {text: string, path?: string, line?: integer}[]
function M.failures(proposal)
  local failures = {}
  for _, problem in ipairs(proposal.check.added) do
    local text = ("%s:%d: %s"):format(problem.path, problem.line, problem.message:match("[^\n]*"))
    table.insert(failures, { text = text, path = problem.path, line = problem.line })
  end
  for _, test in ipairs(vim.tbl_get(proposal.check, "tests", "broken") or {}) do
    local text = ("%s: %s"):format(test.id, test.message:match("[^\n]*"))
    table.insert(failures, { text = text, path = test.path ~= "" and test.path or nil, line = test.line })
  end
  return failures
end

---The lines that a hunk is shown on, from 1. One that only adds is on the line before.
---@param hunk lsp_agent.Hunk
---@return integer first
---@return integer last
function M.rows(hunk)
  local change = hunk.changes[1] -- a binary file, a symlink or a mode has none
  local first = math.max(hunk.line + (change and #change.old > 0 and 1 or 0), 1)
  return first, hunk.conflict and first or math.max(hunk["end"], first)
end

return M
