-- The hunks as a quickfix list, which stays up to date.
local proposals = require("lsp-agent.review.proposals")
local util = require("lsp-agent.util")

local M = {}

---@type integer?
local list_id

---@param hunk lsp_agent.Hunk
---@return vim.quickfix.entry
local function entry(hunk)
  local change = hunk.changes[1] or { old = {}, new = {} }
  local text = hunk.conflict and "conflict: " or #change.new > 0 and "+ " or #change.old > 0 and "- " or hunk.note or ""
  for _, piece in ipairs(change.new[1] or change.old[1] or {}) do
    text = text .. piece[1]
  end
  local line = proposals.rows(hunk)
  return { filename = hunk.file.path, lnum = line, text = (text:gsub("%s+", " ")), type = hunk.conflict and "W" or nil }
end

---@return boolean exists
function M.refresh()
  local list = list_id and vim.fn.getqflist({ id = list_id, idx = 0 })
  if not list or list.id == 0 then
    return false
  end
  local items = vim.tbl_map(entry, proposals.hunks())
  vim.fn.setqflist({}, "r", { id = list_id, items = items, idx = math.min(list.idx, #items) })
  return true
end

function M.open()
  if #proposals.all() == 0 then
    return util.say("There is nothing to review.")
  elseif vim.fn.getqflist({ id = 0 }).id ~= list_id then
    vim.fn.setqflist({}, " ", { title = "lsp-agent: hunks" })
    list_id = vim.fn.getqflist({ id = 0 }).id
  end
  M.refresh()
  vim.cmd("botright copen")
end

return M
