"""Files as people really save them work as clean ones do, or get a message that names the cause."""

import pytest

from lsp_agent.agent.habits.instructions import memory_file
from lsp_agent.tools.pages.render import document
from lsp_agent.tools.pages.store import Page
from tests.support.model import call
from tests.support.project import Listener


def test_a_deny_rule_in_a_legacy_encoding_is_not_passed_over(project):
    project.write({project.home / "agent/config.toml": 'deny = ["Read(café.txt)"]'.encode("cp1252")})
    done = project.cli("permissions", "explain", "cat café.txt")
    assert done.returncode == 2 and "is not UTF-8" in done.stderr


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
