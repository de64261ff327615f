"""Files as people really save them work as clean ones do, or get a message that names the cause."""

import pytest

from lsp_agent.agent.instructions.instructions import memory_file
from lsp_agent.tools.pages.render import document
from lsp_agent.tools.pages.store import Page
from tests.support.model import bash, call, edit
from tests.support.project import Listener


@pytest.mark.parametrize("setting", ['deny = ["Read(café)"]', 'programs = ["thé"]', '[servers."é"]\ncommand = ["a"]'])
def test_a_setting_in_a_legacy_encoding_is_not_misread(project, setting):
    project.write({project.home / "agent/config.toml": setting.encode("cp1252")})
    done = project.cli("permissions", "explain", "cat café")
    assert done.returncode == 2 and "config.toml is not UTF-8" in done.stderr


def test_an_edit_that_quotes_an_accent_of_a_legacy_encoding_is_told_why_it_fails(project):
    project.write({"menu": "café au lait\n".encode("cp1252")})
    assert "menu is not UTF-8" in project.result_of(edit("menu", "café au lait", "tea"))


@pytest.mark.parametrize("locale", [{"LANG": "C"}, {"LC_ALL": "POSIX"}], ids=str)
def test_accents_under_an_ascii_locale(project, locale):
    project.write({"thé/é.py": 'mot = "café"\n', "clé": "x"}).env |= locale
    project.model.script[:] = [
        call("Grep", pattern="café") + bash("cat thé/é.py") + call("Read", file_path="clé"),
        call("CodebaseGraph", operation="documentSymbol", file_path="thé/é.py"),
        edit("thé/é.py", '"café"', "crème"),
    ]
    done = project.cli("run", "--apply", "--deny", "Read(clé)", "--patch", "é.diff", "Où est le café ?")
    found, printed, denied, symbols, _ = project.model.results
    assert found == 'thé/é.py:1:mot = "café"' and "café" in printed and "Not allowed" in denied and "mot" in symbols
    assert "Où est le café ?" in project.model.told
    assert done.returncode == 3 and "thé/é.py:1" in done.stderr and "`crème`" in done.stderr
    assert "+mot = crème" in done.stdout and "+mot = crème" in project.read("é.diff")
    assert project.read("thé/é.py") == "mot = crème\n"
    assert project.cli("undo").returncode == 0 and project.read("thé/é.py") == 'mot = "café"\n'


def test_nothing_is_mixed_into_the_users_files_of_a_legacy_encoding(project):
    files = {memory_file(): "- café\n", project.home / "agent/mcp.json": '{"mcpServers": {}, "note": "café"}'}
    project.write({path: text.encode("cp1252") for path, text in files.items()})
    steps = call("SaveMemory", fact="thé", scope="user"), call("McpConfig", action="add", name="thé", command="cat")
    project.act(*steps, frontend=Listener("Yes"))
    assert ["is not UTF-8" in result for result in project.model.results] == [True, True]
    assert {path: path.read_text("cp1252") for path in files} == files


def test_a_tool_file_in_utf_16_is_named_as_such(project):
    project.write({project.home / "agent/tools/own.py": "import os\n".encode("utf-16")})
    project.act(frontend=(user := Listener()))
    assert "own.py is skipped: it may be UTF-16" in str(user.events)


def test_a_git_patch_may_lack_its_last_newline(project):
    project.write({"a": "one\n", "p": "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-one\n+two"})
    assert project.cli("accept", "--apply", "--patch", "p").returncode == 0
    assert project.read("a") == "two\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_pages_front_matter_is_left_out(newline):
    shown = document(Page("a", "A", "markdown", newline.join(["---", "layout: post", "---", "# Title"])))
    assert "layout" not in shown and ">Title</h1>" in shown
