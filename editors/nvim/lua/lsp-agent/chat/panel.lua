-- The chat's two windows: the conversation, and the message below it.
local render = require("lsp-agent.chat.render")
local util = require("lsp-agent.util")

local M = {}

local namespace = vim.api.nvim_create_namespace("lsp-agent.chat")
local log, input = -1, -1
---@type lsp_agent.Page[]
local drawn = {}

---@param buf integer
---@return integer?
local function window(buf)
  local win = buf > 0 and vim.fn.bufwinid(buf) or -1
  return win > 0 and win or nil
end

---@return boolean
function M.is_open()
  return window(log) ~= nil
end

---@return boolean
function M.has_focus()
  return vim.list_contains({ log, input }, vim.api.nvim_get_current_buf())
end

---@param win integer
local function scroll_to_end(win)
  vim.api.nvim_win_call(win, function()
    local last = vim.fn.line("$")
    local top = math.max(last - vim.fn.winheight(0) + 1, 1)
    while top < last and vim.api.nvim_win_text_height(0, { start_row = top - 1 }).all > vim.fn.winheight(0) do
      top = top + 1 -- lines wrap
    end
    vim.fn.winrestview({ lnum = last, col = 0, topline = top })
  end)
end

---Writes the pages from the first that has changed.
local function write()
  local pages, first, row = render.pages(), 1, 0
  while pages[first] == drawn[first] do -- the last page is always new
    first, row = first + 1, row + #pages[first].lines
  end
  drawn = pages
  local lines = {}
  for index = first, #pages do
    vim.list_extend(lines, pages[index].lines)
  end
  vim.api.nvim_buf_clear_namespace(log, namespace, row, -1)
  util.replace_from(log, row, lines)
  for index = first, #pages do
    for _, mark in ipairs(pages[index].marks) do
      local options =
        vim.tbl_extend("force", mark[3], { strict = false, end_row = mark[3].end_row and mark[3].end_row + row })
      vim.api.nvim_buf_set_extmark(log, namespace, row + mark[1], mark[2], options)
    end
    row = row + #pages[index].lines
  end
end

---The last page, which has the answers and the proposals' buttons, and the number of lines above it.
---@return lsp_agent.Page?
---@return integer
local function foot()
  local page = drawn[#drawn]
  return page, vim.api.nvim_buf_line_count(log) - (page and #page.lines or 0)
end

---Writes the pages, and says where the cursor's line is now, so that <CR> never lands on another action.
---@param row integer
---@return integer? row nil to go to the end
local function write_around(row)
  local was_last = row == vim.api.nvim_buf_line_count(log)
  local old, old_top = foot()
  write()
  local new, top = foot()
  if was_last or not (old and new) then
    return nil
  elseif row <= old_top then
    return math.max(math.min(row, top), 1)
  end
  local offset = row - old_top
  for index, name in pairs(new.names) do
    if name == old.names[offset] then
      return top + index
    end
  end
  local is_plain = offset <= #new.lines and not old.actions[offset] and not new.actions[offset]
  return is_plain and top + offset or nil
end

local function draw()
  local win, below = window(log), window(input)
  if win then
    local view = vim.api.nvim_win_call(win, vim.fn.winsaveview)
    local row = write_around(view.lnum)
    if not row then
      scroll_to_end(win)
    else
      view.lnum = row
      vim.api.nvim_win_call(win, function()
        vim.fn.winrestview(view)
      end)
    end
    local above_log, above_input = render.winbars()
    vim.wo[win][0].winbar = above_log
    if below then
      vim.wo[below][0].winbar = above_input
    end
  end
  vim.cmd("redrawstatus!")
end

M.redraw = util.throttled(50, draw)

---Shows the end of the conversation, and keeps it in sight as it grows.
function M.follow()
  local win = window(log)
  if win then
    scroll_to_end(win)
  end
  M.redraw()
end

local function act_on_line()
  local row = vim.fn.line(".")
  for _, page in ipairs(drawn) do
    if page.actions[row] then
      page.actions[row]()
      return draw()
    end
    row = row - #page.lines
  end
end

local function close()
  for _, buf in ipairs({ input, log }) do
    local win = window(buf)
    if win and not pcall(vim.api.nvim_win_close, win, true) then -- the last window stays, for a file
      vim.wo[win][0].winfixbuf = false
      vim.fn.win_execute(win, "enew")
    end
  end
end

local function start_writing()
  M.open()
  vim.api.nvim_set_current_win(window(input) or 0)
  vim.cmd("startinsert!")
end

---@param name string
---@param keys table<string, [string|function, string]>
---@return integer
local function new_buffer(name, keys)
  local stale = vim.fn.bufnr("^lsp-agent://" .. name .. "$")
  if stale > 0 then
    vim.api.nvim_buf_delete(stale, { force = true })
  end
  local buf = util.scratch(name)
  keys.q, keys.gp = { close, "Close the chat" }, { "<Cmd>LspAgent paste<CR>", "Paste an image" }
  keys["<C-c>"] = { "<Cmd>LspAgent cancel<CR>", "Cancel the task" }
  for key, action in pairs(keys) do
    vim.keymap.set("n", key, action[1], { buffer = buf, desc = action[2] })
  end
  vim.bo[buf].filetype = "lsp-agent-" .. name
  return buf
end

---@param buf integer
---@param place vim.api.keyset.win_config
---@param status string
local function show(buf, place, status)
  local win = vim.api.nvim_open_win(buf, false, place)
  local options = vim.wo[win][0]
  for _, name in ipairs({ "number", "relativenumber", "spell", "list", "foldenable", "cursorline", "diff" }) do
    options[name] = false
  end
  for _, name in ipairs({ "wrap", "linebreak", "breakindent", "winfixwidth", "winfixbuf" }) do
    options[name] = true
  end
  options.signcolumn, options.foldcolumn, options.statuscolumn, options.colorcolumn = "no", "0", " ", ""
  options.conceallevel, options.concealcursor, options.scrolloff = 2, "nc", 0
  options.fillchars, options.statusline, options.winfixheight = "eob: ", status, buf == input
  vim.api.nvim_create_autocmd(
    "WinClosed",
    { pattern = tostring(win), once = true, callback = vim.schedule_wrap(close) }
  )
end

---Never takes focus.
function M.open()
  if vim.fn.getcmdwintype() ~= "" then -- no window can open beside it
    vim.defer_fn(M.open, 200)
    return
  end
  if not vim.api.nvim_buf_is_loaded(log) then
    local act, writing = { act_on_line, "Fold, unfold or choose" }, { start_writing, "Write a message" }
    log, drawn = new_buffer("chat", { ["<CR>"] = act, za = act, i = writing, a = writing }), {}
    vim.bo[log].undolevels = -1
  end
  if not vim.api.nvim_buf_is_loaded(input) then
    input = new_buffer("message", {})
    require("lsp-agent.chat.input").prepare(input)
  end
  if not window(log) then
    local width = require("lsp-agent.config").options.width
    show(log, { split = "right", win = -1, width = math.floor(width < 1 and width * vim.o.columns or width) }, " ")
    require("lsp-agent.chat").refresh_status()
  end
  if not window(input) then
    show(input, { split = "below", win = window(log), height = 4 }, " lsp-agent")
  end
  draw()
end

---Puts a message that was not sent back in the message window, after what is there.
---@param text string
function M.give_back(text)
  if vim.fn.getcmdwintype() ~= "" then
    vim.defer_fn(function()
      M.give_back(text)
    end, 200)
    return
  end
  M.open()
  local is_empty = vim.deep_equal(vim.api.nvim_buf_get_lines(input, 0, -1, true), { "" })
  local lines = util.lines(text)
  vim.api.nvim_buf_set_lines(input, is_empty and 0 or -1, -1, true, lines)
  local win = window(input)
  if win and is_empty then
    vim.api.nvim_win_set_cursor(win, { #lines, #lines[#lines] })
  end
end

---Goes to the chat, or closes it if the cursor is there.
function M.toggle()
  if M.has_focus() then
    close()
  else
    start_writing()
  end
end

---@return integer[]
local function splits()
  return vim.tbl_filter(function(win)
    return vim.fn.win_gettype(win) ~= "popup"
  end, vim.api.nvim_tabpage_list_wins(0))
end

vim.api.nvim_create_autocmd({ "TabEnter", "WinResized" }, { group = "lsp-agent", callback = M.redraw })
vim.api.nvim_create_autocmd("WinClosed", {
  group = "lsp-agent",
  callback = vim.schedule_wrap(function() -- no file can be opened in the chat's windows, so they are never left alone
    if M.is_open() and #splits() == 2 and window(input) then
      close()
    end
  end),
})
vim.api.nvim_create_autocmd("QuitPre", {
  group = "lsp-agent",
  callback = function() -- quitting the last file's window quits, as it would without the chat
    if #splits() == 3 and not M.has_focus() then
      close()
    end
  end,
})

return M
