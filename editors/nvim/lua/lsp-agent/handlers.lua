-- Where each message from a server goes.
local buffers = require("lsp-agent.buffers")
local chat = require("lsp-agent.chat")
local questions = require("lsp-agent.chat.questions")
local review = require("lsp-agent.review")
local undo = require("lsp-agent.undo")
local util = require("lsp-agent.util")

local M = {}

require("lsp-agent.colours")

---@param root string
---@return table<string, lsp.Handler>
function M.of(root)
  return {
    ["textDocument/publishDiagnostics"] = function() end, -- they repeat the hunks
    ["workspace/applyEdit"] = function(_, params, context)
      return buffers.apply(params.edit, assert(vim.lsp.get_client_by_id(context.client_id)))
    end,
    ["window/showMessage"] = function(_, params)
      chat.note(params.message)
      util.mention(params.message, params.type <= 2 and vim.log.levels.WARN or nil)
    end,
    ["lspAgent/save"] = function(_, params)
      buffers.save(params.uris)
      return vim.NIL
    end,
    ["lspAgent/willWrite"] = function(_, params)
      vim.iter(params.files):each(undo.expect_write)
      return vim.NIL
    end,
    ["lspAgent/proposals"] = function(_, params)
      review.update(root, util.plain(params.proposals))
    end,
    ["lspAgent/event"] = function(_, params)
      chat.hear(root, params.task, util.plain(params.event))
      if params.event.type == "tool_finished" then
        buffers.reload_changed()
      end
    end,
    ["lspAgent/ask"] = function(_, params)
      local handler = coroutine.running() -- Neovim replies with what this coroutine returns
      chat.ask(root, util.plain(params), function(answer)
        vim.schedule(function()
          coroutine.resume(handler, answer or vim.NIL)
        end)
      end)
      return coroutine.yield()
    end,
  }
end

---@param root string whose server has stopped
function M.gone(root)
  questions.drop(root)
  chat.interrupt(root)
  review.update(root, {})
end

return M
