-- Moving between hunks, and deciding on them.
local client = require("lsp-agent.client")
local diff = require("lsp-agent.review.diff")
local marks = require("lsp-agent.review.marks")
local proposals = require("lsp-agent.review.proposals")
local stray_returns = require("lsp-agent.stray_returns")
local util = require("lsp-agent.util")

local M = {}

---@type table<integer, boolean>
local not_yet_made = {} -- buffers that show a proposed file

local function draw()
  for path, buf in pairs(util.file_buffers()) do
    local hunks = proposals.hunks(path)
    marks.draw(buf, hunks)
    if not_yet_made[buf] and not vim.bo[buf].modified and vim.uv.fs_stat(path) then
      vim.api.nvim_buf_call(buf, function()
        vim.cmd("silent edit")
      end)
    end
    not_yet_made[buf] = hunks[1] and hunks[1].file.kind == "create" and not vim.uv.fs_stat(path)
  end
end

---@param root string
---@param pending lsp_agent.Proposal[]
function M.update(root, pending)
  proposals.set(root, pending)
  local loaded = util.file_buffers()
  for _, proposal in ipairs(pending) do
    for _, file in ipairs(proposal.files) do
      if stray_returns.are_in(loaded[file.path]) then
        stray_returns.place(loaded[file.path], file.hunks)
      end
    end
  end
  draw()
  diff.refresh()
  require("lsp-agent.review.quickfix").refresh()
  require("lsp-agent.chat.panel").redraw()
end

vim.api.nvim_create_autocmd(
  { "BufReadPost", "BufNewFile", "BufWinEnter", "VimResized", "WinResized" },
  { group = "lsp-agent", callback = vim.schedule_wrap(draw) }
)

---The window under review, and its file's hunks from the top.
---@return integer win
---@return {hunk: lsp_agent.Hunk, first: integer, last: integer}[]
local function here()
  local path, win = diff.place()
  win = win or util.code_window()
  local buf = vim.api.nvim_win_get_buf(win)
  local placed = vim.tbl_map(function(hunk)
    local first, last = marks.rows(buf, hunk)
    return { hunk = hunk, first = first, last = last }
  end, proposals.hunks(path or vim.fn.resolve(vim.api.nvim_buf_get_name(buf))))
  table.sort(placed, function(a, b)
    return a.first < b.first
  end)
  return win, placed
end

---@param rows? lsp_agent.Rows by default, the cursor's
---@return lsp_agent.Hunk[]
local function hunks_on(rows)
  local win, placed = here()
  local cursor = vim.api.nvim_win_get_cursor(win)[1]
  rows = win == vim.api.nvim_get_current_win() and rows or { cursor, cursor }
  local found = {}
  for _, each in ipairs(placed) do
    if each.first <= rows[2] and rows[1] <= each.last then
      table.insert(found, each.hunk)
    end
  end
  return found
end

---The hunk that is closest to the cursor, of those on the screen.
---@return lsp_agent.Hunk?
local function nearest_in_view()
  local win, placed = here()
  local cursor, top, bottom = vim.api.nvim_win_get_cursor(win)[1], vim.fn.line("w0", win), vim.fn.line("w$", win)
  local best, least = nil, math.huge
  for _, each in ipairs(placed) do
    local distance = math.max(each.first - cursor, cursor - each.last, 0)
    if each.last >= top and each.first <= bottom and distance < least then
      best, least = each.hunk, distance
    end
  end
  return best
end

---The nearest hunk on the screen, else one in this file, else one of this project's newest proposal.
---@return lsp_agent.Hunk?
local function nearest()
  local _, placed = here()
  local root = client.root()
  return nearest_in_view()
    or placed[1] and placed[1].hunk
    or vim.iter(proposals.hunks()):find(function(hunk)
      return hunk.proposal.root == root
    end)
end

---@param verb "accept"|"reject"|"redo"
---@param scope "hunk"|"file"|"all"
---@param rows? lsp_agent.Rows
function M.decide(verb, scope, rows)
  local chosen = { nearest() }
  if scope == "hunk" then
    chosen = hunks_on(rows)
    chosen[1] = chosen[1] or not rows and nearest_in_view() or nil
  end
  local first = chosen[1]
  if #proposals.all() == 0 or (scope == "all" and not first) then
    return util.say("There is nothing to review.")
  elseif not first or (scope == "file" and #select(2, here()) == 0) then
    return util.say("There is no hunk in sight. :LspAgent next goes to one.")
  end
  local ids = {}
  for _, hunk in ipairs(scope == "file" and first.file.hunks or chosen) do
    if hunk.proposal == first.proposal then
      table.insert(ids, hunk.id)
    end
  end
  local function send(name)
    client.command(first.proposal.root, name, { proposal = first.proposal.id, hunks = scope ~= "all" and ids or nil })
  end
  if not (verb == "accept" and scope == "hunk" and #ids == 1 and first.conflict) then
    return send(verb)
  end
  vim.ui.select(
    { "Redo this hunk", "Reject this hunk" },
    { prompt = "You changed these lines too." },
    function(_, index)
      if index then
        send(index == 1 and "redo" or "reject")
      end
    end
  )
end

---Goes to the next or previous hunk, through the files and round again.
---@param step 1|-1
function M.jump(step)
  local win, placed = here()
  local cursor = vim.api.nvim_win_get_cursor(win)[1]
  local ahead = (step == 1 and vim.iter(placed) or vim.iter(placed):rev()):find(function(each)
    return step == 1 and each.first > cursor or step == -1 and each.last < cursor
  end)
  local paths = {}
  for _, hunk in ipairs(proposals.hunks()) do
    if not vim.list_contains(paths, hunk.file.path) then
      table.insert(paths, hunk.file.path)
    end
  end
  if #paths == 0 then
    return util.say("There is nothing to review.")
  end
  vim.api.nvim_set_current_win(win)
  vim.cmd("normal! m'")
  if not ahead then
    local index = placed[1] and vim.fn.index(paths, placed[1].hunk.file.path) or (step == 1 and -1 or 0)
    local path = paths[(index + step) % #paths + 1]
    if diff.place() then
      local hunks = proposals.hunks(path)
      return diff.open(hunks[step == 1 and 1 or #hunks])
    end
    local buf = vim.fn.bufadd(vim.fn.fnamemodify(path, ":."))
    vim.bo[buf].buflisted = true
    vim.cmd("silent hide buffer " .. buf)
    _, placed = here()
    ahead = placed[step == 1 and 1 or #placed]
  end
  vim.fn.cursor(ahead.first, 1)
  vim.cmd("normal! ^zv")
end

function M.diff()
  local hunk = nearest()
  if not hunk then
    return util.say("There is nothing to review.")
  end
  diff.open(hunk)
end

return M
