-- The buffer where a message is written.
local client = require("lsp-agent.client")
local questions = require("lsp-agent.chat.questions")

local M = {}

---@param buf integer
local function text_of(buf)
  return table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, false), "\n")
end

---@param buf integer
local function send(buf)
  local text = text_of(buf)
  if vim.trim(text) == "" then
    return questions.open[1] and questions.answer_first("")
  end
  if questions.open[1] and questions.open[1].in_chat and questions.answer_in_words(vim.trim(text)) then
    return vim.api.nvim_buf_set_lines(buf, 0, -1, false, {})
  end
  require("lsp-agent.chat").send(vim.trim(text), nil, function()
    local now = text_of(buf) -- it stays until the server has it, and the user may have typed on
    if vim.startswith(now, text) then
      local lines = vim.split(text, "\n")
      vim.api.nvim_buf_set_text(buf, 0, 0, #lines - 1, #lines[#lines], {})
    end
  end)
end

---@return string
local function before_cursor()
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  return table.concat(vim.api.nvim_buf_get_text(0, 0, 0, row - 1, column, {}), "\n")
end

local asked = ""

---@param buf integer
local function complete(buf)
  local text = before_cursor()
  local choosing = vim.fn.complete_info({ "selected" }).selected >= 0
  local repeated = text == asked
  asked = text
  if choosing or repeated or not text:find("[/@]") then
    return
  end
  local root, context = require("lsp-agent.chat").context()
  if not client.running(root) then
    return
  end
  client.request(root, "lspAgent/complete", vim.tbl_extend("error", context, { text = text }), function(found)
    local waiting = vim.api.nvim_get_current_buf() == buf and vim.fn.mode() == "i" and before_cursor() == text
    if waiting and found[1] then
      local items = vim.tbl_map(function(item)
        return { word = item.text, menu = item.detail, equal = 1 }
      end, found)
      vim.fn.complete(vim.fn.col(".") - #found[1].replaces, items)
    end
  end, function() end)
end

---@param buf integer
function M.prepare(buf)
  vim.bo[buf].completeopt = "menuone,noselect"
  vim.b[buf].completion = false -- blink.cmp's menu would cover this one
  local function map(modes, key, action, description, expr)
    vim.keymap.set(modes, key, action, { buffer = buf, desc = description, expr = expr })
  end
  map({ "n", "i" }, "<Plug>(lsp-agent-send)", function()
    send(buf)
  end, "Send the message")
  map({ "n", "i" }, "<CR>", function()
    return vim.fn.complete_info({ "selected" }).selected >= 0 and "<C-y>" or "<Plug>(lsp-agent-send)"
  end, "Send the message", true)
  map("i", "<Tab>", function()
    return vim.fn.pumvisible() == 1 and "<C-n>" or "<Tab>"
  end, "Next completion", true)
  map("i", "<S-CR>", "<C-j>", "New line")
  map("i", "<C-c>", function()
    return require("lsp-agent.chat").is_busy() and "<Cmd>LspAgent cancel<CR>" or "<C-c>"
  end, "Cancel the task", true)
  vim.api.nvim_create_autocmd({ "TextChangedI", "TextChangedP" }, {
    buffer = buf,
    callback = function()
      complete(buf)
    end,
  })
end

return M
