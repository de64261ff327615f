-- Lines with highlights. Only `markdown` interprets its text, and that ends with its own block.
local syntax = require("lsp-agent.syntax")
local util = require("lsp-agent.util")

---@class lsp_agent.Page
---@field lines string[]
---@field marks [integer, integer, vim.api.keyset.set_extmark][]
---@field actions table<integer, fun()> what <CR> does on each line
---@field names table<integer, string> for lines that the cursor stays with, wherever they are drawn next
local Page = {}
Page.__index = Page

---@return lsp_agent.Page
function Page.new()
  return setmetatable({ lines = {}, marks = {}, actions = {}, names = {} }, Page)
end

---@param chunks [string, string?][]
---@param action? fun()
---@param name? string
function Page:line(chunks, action, name)
  local line = ""
  for _, chunk in ipairs(chunks) do
    local text = chunk[1]:gsub("[\r\n]", " ")
    if chunk[2] then
      table.insert(self.marks, { #self.lines, #line, { end_col = #line + #text, hl_group = chunk[2] } })
    end
    line = line .. text
  end
  table.insert(self.lines, line)
  self.actions[#self.lines], self.names[#self.lines] = action, name
end

---@param text string
---@param look? string
---@param indent? string
function Page:text(text, look, indent)
  for _, line in ipairs(util.lines(text)) do
    self:line({ { indent or "", "LspAgentMuted" }, { line, look } })
  end
end

-- Links keep their addresses in sight.
local hidden = {
  emphasis_delimiter = true,
  code_span_delimiter = true,
  backslash_escape = true,
  fenced_code_block_delimiter = true,
  language = true,
}

---@param text string
function Page:markdown(text)
  local top, lines = #self.lines, util.lines(text)
  local source = table.concat(lines, "\n") .. "\n"
  vim.list_extend(self.lines, lines)
  syntax.each(source, "markdown", function(node, group)
    local row, column, end_row, end_column = node:range()
    local mark = { end_row = top + end_row, end_col = end_column, hl_group = group }
    if hidden[node:type()] then
      mark.conceal, mark.end_col = "", node:type() == "backslash_escape" and column + 1 or end_column
    elseif node:type() == "fenced_code_block" then
      mark.hl_group, mark.hl_eol = "LspAgentCode", true
    end
    table.insert(self.marks, { top + row, column, mark })
  end)
end

return Page
