local M = {}

---For the outcome of what the user has just done.
---@param text string
---@param level? integer
function M.say(text, level)
  vim.notify("lsp-agent: " .. text:gsub("^lsp%-agent: ", ""), level or vim.log.levels.WARN)
end

---For what may come while the user types. A message over one line would end in a prompt that eats a key.
---@param text string
---@param level? integer
function M.mention(text, level)
  local line = text:gsub("^lsp%-agent: ", ""):gsub("%c+", " ")
  M.say(M.fit(line, vim.v.echospace - #"lsp-agent: "), level or vim.log.levels.INFO)
end

---Rings the terminal's bell.
function M.bell()
  if vim.api.nvim_ui_send then
    vim.api.nvim_ui_send("\a")
  else -- Neovim 0.11
    vim.api.nvim_chan_send(vim.v.stderr, "\a")
  end
end

---Breaks a text between words, into lines that fit.
---@param text string
---@param width integer
---@return string[]
function M.wrap(text, width)
  local lines = {}
  for word in text:gmatch("%S+") do
    if lines[1] and vim.fn.strdisplaywidth(lines[#lines] .. " " .. word) <= width then
      lines[#lines] = lines[#lines] .. " " .. word
    else
      table.insert(lines, M.fit(word, width))
    end
  end
  return lines
end

---@param text string
---@param width integer
---@return string
function M.fit(text, width)
  if vim.fn.strdisplaywidth(text) <= width then
    return text
  end
  text = vim.fn.strcharpart(text, 0, width)
  while text ~= "" and vim.fn.strdisplaywidth(text) >= width do
    text = vim.fn.strcharpart(text, 0, vim.fn.strchars(text) - 1)
  end
  return text .. "…"
end

---@param text string
---@return string[]
function M.lines(text)
  return vim.split(text:gsub("\r\n?", "\n"):gsub("\n$", ""), "\n", { plain = true })
end

---@param number integer
---@param noun string
---@return string
function M.count(number, noun)
  return ("%d %s%s"):format(number, noun, number == 1 and "" or "s")
end

---A function that runs `work` soon, once for a burst of calls.
---@param milliseconds integer
---@param work fun()
---@return fun()
function M.throttled(milliseconds, work)
  local waiting = false
  return function()
    if not waiting then
      waiting = true
      vim.defer_fn(function()
        waiting = false
        work()
      end, milliseconds)
    end
  end
end

---@param buf integer
---@param first integer
---@param lines string[]
function M.replace_from(buf, first, lines)
  vim.bo[buf].modifiable = true
  vim.api.nvim_buf_set_lines(buf, first, -1, false, lines)
  vim.bo[buf].modifiable = false
end

---Touches only the lines that differ, so that marks on the others stay.
---@param buf integer
---@param lines string[]
function M.set_lines(buf, lines)
  local old = table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, true), "\n") .. "\n"
  ---@diagnostic disable-next-line: deprecated (0.11 has only the old name)
  local runs = (vim.text.diff or vim.diff)(old, table.concat(lines, "\n") .. "\n", { result_type = "indices" })
  ---@cast runs integer[][]
  for index = #runs, 1, -1 do
    local start, removed, from, added = unpack(runs[index])
    start = removed == 0 and start or start - 1
    vim.api.nvim_buf_set_lines(buf, start, start + removed, true, vim.list_slice(lines, from, from + added - 1))
  end
end

---@param buf integer
---@return string
function M.ending(buf)
  return ({ dos = "\r\n", mac = "\r" })[vim.bo[buf].fileformat] or "\n"
end

---As the server gets it.
---@param buf integer
---@return string
function M.text(buf)
  local ending = M.ending(buf)
  return table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, true), ending) .. (vim.bo[buf].eol and ending or "")
end

---A buffer for text that others wrote: it has no file, and its modelines are not run.
---@param name string
---@return integer
function M.scratch(name)
  local buf = vim.api.nvim_create_buf(false, true)
  vim.bo[buf].modeline = false
  vim.api.nvim_buf_set_name(buf, "lsp-agent://" .. name)
  return buf
end

---The loaded buffers of files, by real path. Unlike `vim.uri_to_bufnr`, this makes none.
---@return table<string, integer>
function M.file_buffers()
  local found = {}
  for _, buf in ipairs(vim.api.nvim_list_bufs()) do
    if M.is_file(buf) then
      found[vim.fn.resolve(vim.api.nvim_buf_get_name(buf))] = buf
    end
  end
  return found
end

---@param uri string
---@return string
function M.path(uri)
  return vim.fn.resolve(vim.uri_to_fname(uri))
end

---@param typed string a file name from the command line
---@return string
function M.typed_path(typed)
  return vim.fn.fnamemodify(typed:gsub("\\ ", " "), ":p")
end

---@param buf integer
---@return boolean
function M.is_file(buf)
  return vim.api.nvim_buf_is_loaded(buf)
    and vim.bo[buf].buftype == ""
    and vim.api.nvim_buf_get_name(buf) ~= ""
    and vim.startswith(vim.uri_from_bufnr(buf), "file:")
end

---The window that the user is working in, which is not the chat's.
---@return integer
function M.code_window()
  local windows = { vim.fn.win_getid(), vim.fn.win_getid(vim.fn.winnr("#")), unpack(vim.api.nvim_tabpage_list_wins(0)) }
  return vim.iter(windows):find(function(win)
    return win ~= 0 and vim.bo[vim.api.nvim_win_get_buf(win)].buftype == ""
  end) or windows[1]
end

---JSON's nulls as nil, in place. NULs become a symbol, since Vim's functions refuse a string that has one.
---@generic T
---@param value T
---@return T
function M.plain(value)
  if type(value) == "table" then
    for key, item in pairs(value) do
      value[key] = M.plain(item)
    end
  elseif type(value) == "string" then
    return (value:gsub("%z", "␀"))
  elseif value == vim.NIL then
    return nil
  end
  return value
end

return M
