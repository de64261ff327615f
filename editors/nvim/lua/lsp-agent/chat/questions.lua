-- Open questions. They wait in the panel, and no key answers one until the user turns to it.
local util = require("lsp-agent.util")

local M = {}

---@class lsp_agent.Question
---@field task string
---@field short_text string
---@field choices {id: string, label: string, kind: string, description: string}[]
---@field detail string
---@field multiple boolean
---@field free_text boolean
---@field proposal? table
---@field root string
---@field in_chat? boolean its turn was typed in the chat
---@field ticked table<integer, boolean>
---@field reply fun(answer?: lsp_agent.Answer)

---@class lsp_agent.Answer
---@field choices string[] the ids of the chosen options
---@field text? string the reason for a no, or the user's own words

---@class lsp_agent.Choice
---@field label string
---@field description string
---@field choose fun()

---@type lsp_agent.Question[]
M.open = {}

---@param question lsp_agent.Question
---@param answer? lsp_agent.Answer
local function settle(question, answer)
  for index, each in ipairs(M.open) do
    if each == question then
      table.remove(M.open, index).reply(answer)
      return require("lsp-agent.chat.panel").follow()
    end
  end
end

---@param question lsp_agent.Question
---@return string? id of the option that says no
local function refusal(question)
  local no = vim.iter(question.choices):find(function(option)
    return option.kind == "no"
  end)
  return no and no.id
end

---@param question lsp_agent.Question
---@return lsp_agent.Choice[]
function M.choices(question)
  local choices, ticked = {}, {}
  local function offer(label, choose)
    local description = vim.tbl_get(question, "choices", #choices + 1, "description") or ""
    table.insert(choices, { label = label, description = description, choose = choose })
  end
  local function offer_words(label, ids)
    offer(label .. "…", function()
      vim.ui.input({ prompt = label .. ": " }, function(words)
        if words and vim.trim(words) ~= "" then
          settle(question, { choices = ids, text = words })
        end
      end)
    end)
  end
  for index, option in ipairs(question.choices) do
    if question.multiple then
      vim.list_extend(ticked, { question.ticked[index] and option.id or nil })
      offer((question.ticked[index] and "[x] " or "[ ] ") .. option.label, function()
        question.ticked[index] = not question.ticked[index]
        require("lsp-agent.chat.panel").redraw()
      end)
    else
      offer(option.label, function()
        settle(question, { choices = { option.id } })
      end)
    end
  end
  if question.multiple then
    offer("Send these", function()
      settle(question, ticked[1] and { choices = ticked })
    end)
  end
  if refusal(question) then
    offer_words("No, because", { refusal(question) })
  end
  if question.free_text then
    offer_words("In my own words", {})
  end
  return choices
end

---@param question lsp_agent.Question
---@param dismissed? fun()
function M.pick(question, dismissed)
  local options = {
    prompt = util.lines(question.short_text)[1],
    kind = "lsp-agent",
    format_item = function(choice)
      local text = choice.description == "" and choice.label or choice.label .. " · " .. choice.description
      return (text:gsub("%c", " "))
    end,
  }
  vim.ui.select(M.choices(question), options, function(choice, index)
    if not choice then
      if dismissed then
        dismissed()
      end
      return
    end
    choice.choose()
    if question.multiple and index <= #question.choices then
      M.pick(question, dismissed)
    end
  end)
end

---Takes a typed message as the answer to the open question: the user's own words, or else a no with its reason.
---@param text string
---@return boolean taken
function M.answer_in_words(text)
  local question = M.open[1]
  if not question or text:find("^[/!]") or not (question.free_text or refusal(question)) then
    return false
  end
  settle(question, { choices = question.free_text and {} or { refusal(question) }, text = text })
  return true
end

---@param number string of a choice; empty to pick one
function M.answer_first(number)
  local question = M.open[1]
  if not question then
    return util.say("No question is open.")
  elseif number == "" then
    require("lsp-agent.chat.panel").open()
    return M.pick(question)
  end
  local choice = M.choices(question)[tonumber(number)]
  if not choice then
    return util.say(("There is no answer %s. Give its number."):format(number))
  end
  choice.choose()
end

---@param root string
---@param task? string by default, all of that server's
function M.drop(root, task)
  for _, question in ipairs({ unpack(M.open) }) do
    if question.root == root and (task or question.task) == question.task then
      settle(question, nil)
    end
  end
end

return M
