"""A Neovim with no lsp-agent, from a checkout to an accepted fix."""

import re
import shutil
import subprocess
from contextlib import closing

import pytest

from tests.e2e.install.new_user import KEY, give_python, give_uv, make_new
from tests.e2e.nvim.driver import REPOSITORY, Neovim
from tests.support.model import edit
from tests.support.project import eventually

SOURCE = 'def heading(number: int) -> str:\n    return "Order " + number\n'
TEST = """import unittest

from receipt import heading


class Heading(unittest.TestCase):
    def test_it(self):
        self.assertEqual(heading(1), "Order 1")
"""


@pytest.fixture
def checkout(project):
    """The plugin's checkout, in a place with a space in it."""
    make_new(project)
    folder = project.home / "my plugins/lsp-agent"
    for name in ("lsp_agent", "editors"):
        shutil.copytree(REPOSITORY / name, folder / name, ignore=shutil.ignore_patterns("vscode", "__pycache__"))
    for name in ("pyproject.toml", "requirements.lock", "README.md"):
        shutil.copy(REPOSITORY / name, folder)
    project.env["XDG_DATA_HOME"] = str(project.home / "my data")
    project.write({"receipt.py": SOURCE, "test_receipt.py": TEST}).git("init", "-q")
    return folder


def start(project, checkout):
    init = f"vim.opt.runtimepath:append([[{checkout}/editors/nvim]])"
    return closing(Neovim(project, "receipt.py", init=init))


def answer(nvim, question, keys):
    """Waits for a prompt on the command line."""
    nvim.until(lambda: nvim.call("nvim_get_mode")["mode"] == "c" and question in nvim.get("vim.fn.getcmdprompt()"))
    nvim.keys(keys)


def wait_for(nvim, pattern, seconds=600):
    """Waits for a message. A long one ends in a prompt, which takes a key."""

    def look():
        if nvim.call("nvim_get_mode")["mode"] == "r":
            nvim.keys("<CR>")
            return None
        return re.search(pattern, nvim.messages)

    return eventually(look, seconds)[0]


def agree_to_questions(nvim):
    """`confirm` cannot be answered without a screen."""
    nvim.lua("_G.asked = {}; vim.fn.confirm = function(text) table.insert(asked, text) return 1 end")


def test_from_a_checkout_to_an_accepted_fix_and_through_an_update(project, checkout):
    with start(project, checkout) as nvim:
        nvim.command("fix-all")
        wait_for(nvim, "The server is not installed yet. Run :LspAgent setup", 30)
        agree_to_questions(nvim)
        nvim.command("setup")
        wait_for(nvim, "Neither uv nor a suitable Python was found.*apt install python3-venv", 30)
        give_uv(project)
        nvim.picks("openai-compatible")
        nvim.command("setup")
        assert wait_for(nvim, "The server is installed|The install failed") == "The server is installed", nvim.messages
        answer(nvim, "Its address", f"{project.model.url}<CR>")
        answer(nvim, "The model's id", "scripted<CR>")
        answer(nvim, "The API key for", f"{KEY}<CR>")
        wait_for(nvim, "Ready, with openai-compatible/scripted. This project is trusted.", 60)
        assert f"Trust {project.root}?" in nvim.get("asked")[-1]
        project.model.script[:] = [edit("receipt.py", "+ number", "+ str(number)")]
        nvim.command("fix-all")
        nvim.until(lambda: re.search("Fixes 1 error, adds none.* 1 test pass", nvim.status))
        nvim.command("accept")
        nvim.until(lambda: "str(number)" in nvim.text)
        assert project.model.headers[-1]["Authorization"] == f"Bearer {KEY}"
        assert nvim.get("vim.fn.system({'lsp-agent', '--version'})").startswith("lsp-agent ")

    server = project.home / "my data/nvim/lsp-agent/server"
    [first] = server.glob("*/ready")
    with open(checkout / "requirements.lock", "a") as lock:
        lock.write("# The plugin was updated.\n")
    with start(project, checkout) as nvim:
        wait_for(nvim, "The server is installed")
        [second] = set(server.glob("*/ready")) - {first}
        running = "vim.tbl_map(function(client) return client.config.cmd[1] end, vim.lsp.get_clients())"
        nvim.until(lambda: nvim.get(running) == [str(second.with_name("bin") / "lsp-agent")])


def test_it_installs_with_a_python_alone(project, checkout):
    give_python(project)
    with start(project, checkout) as nvim:
        nvim.command("install")
        assert wait_for(nvim, "The server is installed|The install failed") == "The server is installed", nvim.messages
    program = project.home / "my data/nvim/lsp-agent/server/bin/lsp-agent"
    report = subprocess.run([program, "doctor"], cwd=project.root, env=project.env, capture_output=True, text=True)
    assert "No model is configured" in report.stdout
