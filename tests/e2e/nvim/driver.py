"""A real Neovim with the plugin, driven by keystrokes over its own RPC."""

import itertools
import subprocess
import time
from pathlib import Path

import msgspec

from tests.support.project import COMMAND, require

REPOSITORY = Path(__file__).parents[3]
PLUGIN = REPOSITORY / "editors/nvim"
_MARKS = "vim.api.nvim_buf_get_extmarks(0, vim.api.nvim_create_namespace('lsp-agent.hunks'), 0, -1, {details = true})"


def install_server(project):
    """As `lsp-agent` on PATH, which is all that the plugin needs."""
    program = project.home / "bin/lsp-agent"
    program.parent.mkdir(exist_ok=True)
    program.write_text(f'#!/bin/sh\nexec {" ".join(COMMAND)} "$@"\n')
    program.chmod(0o755)
    project.env["PATH"] = f"{program.parent}:{project.env['PATH']}"


class Neovim:
    def __init__(self, project, *arguments, init=f"vim.opt.runtimepath:append([[{PLUGIN}]])"):
        (project.home / "init.lua").write_text(init)
        self.process = subprocess.Popen(
            [require("nvim"), "--embed", "--headless", "-n", "-i", "NONE", "-u", project.home / "init.lua", *arguments],
            cwd=project.root,
            env=project.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._numbers = itertools.count()
        self.until(lambda: self.call("nvim_get_vvar", "vim_did_enter"))
        self.lua("vim.o.columns, vim.o.lines = 160, 50")

    def call(self, method, *arguments):
        self.process.stdin.write(msgspec.msgpack.encode([0, next(self._numbers), method, arguments]))
        self.process.stdin.flush()
        data = b""
        while chunk := self.process.stdout.read1():
            data += chunk
            try:
                _, _, error, result = msgspec.msgpack.decode(data)
            except msgspec.DecodeError:  # the rest is still to come
                continue
            assert error is None, error
            return result
        raise AssertionError("Neovim has quit")

    def lua(self, code, *arguments):
        assert not self.call("nvim_get_mode")["blocking"], "Neovim is waiting for a key"
        return self.call("nvim_exec_lua", code, arguments)

    def get(self, expression):
        return self.lua(f"return {expression}")

    def keys(self, keys):
        self.call("nvim_input", keys)

    def command(self, text):
        self.keys(f":LspAgent {text}<CR>")

    def until(self, condition):
        deadline = time.monotonic() + 40
        while not (value := condition()):
            assert time.monotonic() < deadline, "\n".join([self.messages, self.status, self.panel, self.screen])
            time.sleep(0.03)
        return value

    def shows(self, text):
        self.until(lambda: text in self.panel)

    def says(self, text):
        self.until(lambda: text in self.messages)

    def has_started(self):
        """Waits until the chat knows that its task has started. Before that, it refuses a second message."""
        self.until(lambda: self.get("vim.tbl_get(require('lsp-agent.chat').turns, 1, 'started')"))

    def has_hunks(self, count):
        """Drawn in the current buffer."""
        self.until(lambda: len(self.hunk_rows) == count)

    def choose(self, text):
        """<CR> on that line of the panel."""
        self.shows(text)
        self.keys(f"<Esc>:call win_gotoid(bufwinid('lsp-agent://chat'))<CR>G?\\V{text}<CR><CR>")

    def picks(self, *labels):
        """Stands in for a picker plugin."""
        code = """
            local labels = { ... }
            vim.ui.select = function(items, options, done)
              local label = table.remove(labels, 1)
              for index, item in ipairs(items) do
                if (options.format_item or tostring)(item):find(label, 1, true) then return done(item, index) end
              end
              error("no choice " .. label)
            end"""
        self.lua(code, *labels)

    def buffer(self, name):
        return self.lua("return table.concat(vim.fn.getbufline(..., 1, '$'), '\\n') .. '\\n'", name)

    @property
    def text(self):
        return self.buffer("%")

    @property
    def panel(self):
        return self.buffer("lsp-agent://chat")

    @property
    def screen(self):
        """The characters that are drawn, virtual text included."""
        code = """
            vim.cmd.redraw()
            local rows = {}
            for row = 1, vim.o.lines do
              local cells = {}
              for column = 1, vim.o.columns do cells[column] = vim.fn.screenstring(row, column) end
              rows[row] = table.concat(cells)
            end
            return table.concat(rows, "\\n")"""
        return self.lua(code)

    @property
    def messages(self):
        return self.get("vim.fn.execute('messages')")

    @property
    def status(self):
        return self.get("require('lsp-agent').statusline()")

    @property
    def marks(self):
        return self.get(_MARKS)

    @property
    def hunk_rows(self):
        return [row + 1 for _, row, _, details in self.marks if "sign_text" in details]

    @property
    def labels(self):
        beside = [details.get("virt_text", ()) for *_, details in self.marks]
        below = [line for *_, details in self.marks for line in details.get("virt_lines", ()) if len(line) == 1]
        return "".join(text for line in beside + below for text, _ in line)

    def close(self):
        try:
            messages = self.messages
        finally:
            self.process.stdin.close()
            self.process.wait(20)
        assert "stack traceback" not in messages and "internal error" not in messages, messages
