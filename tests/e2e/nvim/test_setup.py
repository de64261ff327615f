import re
import shutil
import sys

import pytest

from lsp_agent.version import VERSION
from tests.e2e.nvim.driver import PLUGIN, REPOSITORY
from tests.support.model import Turn, say

HELP = (PLUGIN / "doc/lsp-agent.txt").read_text()


def health(nvim):
    nvim.lua("vim.cmd('silent checkhealth lsp-agent')")
    return nvim.until(lambda: re.search("ERROR|doctor", nvim.text) and nvim.text)


def test_a_missing_server_is_named_with_its_remedy_when_it_is_needed(project, neovim):
    nvim = neovim(init=f"vim.opt.rtp:append([[{PLUGIN}]]) require('lsp-agent').setup({{ cmd = {{ 'absent' }} }})")
    for _ in range(2):
        nvim.lua("vim.cmd('messages clear | LspAgent ask Hello')")
        nvim.keys("<Esc>")
        assert "absent was not found. Correct `cmd`" in nvim.messages
    assert ":LspAgent setup" in health(nvim)


def test_a_server_that_cannot_start_is_not_started_for_ever(project, neovim):
    (project.home / "bin/lsp-agent").write_text("#!/bin/sh\necho >> starts\nexit 1\n")
    nvim = neovim(project.write({"f": ""}).root / "f")
    nvim.says("The server stopped. Run :checkhealth lsp-agent")
    assert project.read("starts") == "\n" * 3
    assert "did not answer" in health(nvim)


def test_a_missing_model_is_named_with_its_remedy(project, neovim):
    del project.env["LSP_AGENT_MODEL"], project.env["LSP_AGENT_BASE_URL"]
    nvim = neovim()
    nvim.command("chat")
    nvim.shows(":LspAgent setup")
    nvim.keys("<Esc>q")
    assert ":LspAgent setup" in health(nvim)


def test_a_refused_key_is_replaced_with_no_restart_and_never_shown(project, neovim):
    project.env["LSP_AGENT_API_KEY"] = "a-stale-key"
    project.model.script[:] = [Turn("bad key", status=401), say("Welcome back.")]
    nvim = neovim()
    nvim.command("ask Hello")
    nvim.shows("To give another key, run :LspAgent key.")
    nvim.keys("<Esc>")
    nvim.command("key")
    nvim.until(lambda: nvim.call("nvim_get_mode")["mode"] == "c" and nvim.get("vim.fn.getcmdprompt()"))
    nvim.keys("a-fresh-key<CR>")
    nvim.until(lambda: nvim.keys("<Esc>") or "Unset LSP_AGENT_API_KEY" in nvim.messages)
    nvim.command("retry")
    nvim.shows("Welcome back.")
    assert project.model.headers[-1]["Authorization"] == "Bearer a-fresh-key"
    assert "a-fresh-key" not in nvim.messages + nvim.get("vim.fn.execute('history all')")


def test_a_server_of_another_version_is_named(project, neovim):
    start = "import lsp_agent.version as v; v.VERSION = '0.0.9'; from lsp_agent.cli.main import main; main()"
    (project.home / "bin/lsp-agent").write_text(f'#!/bin/sh\nexec {sys.executable} -c "{start}" "$@"\n')
    nvim = neovim(project.write({"f": ""}).root / "f")
    nvim.says(problem := f"The server is version 0.0.9, not {VERSION}. Run :LspAgent install")
    assert problem in health(nvim)


def test_the_manuals_lines_install_it_with_vim_pack(project, neovim):
    if not neovim().get("vim.pack ~= nil"):
        pytest.skip("vim.pack came with Neovim 0.12")
    clone = project.home / "clone"
    shutil.copytree(PLUGIN, clone / "editors/nvim")
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "All"]):
        project.git(*arguments, cwd=clone)
    lines = re.search(r"```lua\n(vim\.pack.*?)```", (REPOSITORY / "docs/guides/neovim.md").read_text(), re.DOTALL)[1]
    nvim = neovim(init="vim.fn.confirm = function() return 1 end\n" + lines.replace("REPOSITORY", str(clone)))
    assert "OK Model: openai-compatible/scripted" in health(nvim)
    nvim.keys(":help lsp-agent-keys<CR>")
    nvim.until(lambda: nvim.text == HELP)


def test_the_help_agrees_with_the_plugin(project, neovim):
    nvim = neovim()
    section = HELP[HELP.index("Asking ~") : HELP.index("*lsp-agent-review*")]
    commands = re.findall(r"^  ([a-z-]+) ", section, re.MULTILINE)
    assert sorted(commands) == nvim.get("vim.fn.getcompletion('LspAgent ', 'cmdline')")
    keys = nvim.get("require('lsp-agent.config').keys")
    assert set(re.findall(r"(<Leader>a\w|[][]g) +([a-z-]+)", HELP)) == {(key, name) for key, name, _ in keys}
    assert all(nvim.get(f"vim.fn.maparg('<Plug>(lsp-agent-{name})', '{modes[0]}')") for _, name, modes in keys)
    options = re.search(r"setup\((\{.*?\n  \})\)", HELP, re.DOTALL)[1]
    assert nvim.get(options) == nvim.get("require('lsp-agent.config').options")
    shutil.copytree(PLUGIN / "doc", project.root / "doc", ignore=shutil.ignore_patterns("tags"))
    nvim.lua("vim.cmd.helptags('doc')")
    assert project.read("doc/tags") == (PLUGIN / "doc/tags").read_text()
