"""The editor's own undo, and the agent's after it."""

import asyncio
from unittest.mock import create_autospec

import pytest

from lsp_agent.storage import new_id
from lsp_agent.workspace.draft import FileDraft
from lsp_agent.workspace.editor import Editor
from lsp_agent.workspace.proposals import Proposal
from lsp_agent.workspace.review.review import Review
from lsp_agent.workspace.workspace import Workspace
from tests.support.editor import EDITS
from tests.support.model import edit, write
from tests.support.project import eventually
from tests.support.texts import numbered_lines


@pytest.fixture
def plugin(editor):
    return editor(experimental={"lspAgent": True})


def step(plugin, name, old, new, redo=None):
    plugin.type(name, old, new)
    plugin.request("lspAgent/stepped", {"uri": plugin.uri(name), "redo": redo})


def accept(plugin, *turns, **more):
    plugin.run(*turns, **more)
    assert plugin.command("accept")["ok"]


def test_the_editors_undo_reaches_closed_files_but_typing_does_not_and_later_changes_stay(project, plugin):
    project.write({"open": "a\n", "closed": numbered_lines()})
    plugin.open("open").run(edit("open", "a", "b") + edit("closed", "row 20", "twenty"))
    plugin.command("accept")
    accepted = project.read("closed")
    told = {"uri": plugin.uri("closed"), "before": numbered_lines(), "after": accepted}
    assert plugin.heard("lspAgent/willWrite") == [{"files": [told]}]
    plugin.type("open", "b", "a")
    plugin.type("open", "\n", "\nmore\n")
    step(plugin, "open", "more\n", "", redo=False)
    step(plugin, "open", "a", "b", redo=False)
    assert project.read("closed") == accepted
    project.write({"closed": "later\n" + accepted})
    step(plugin, "open", "b", "a", redo=False)
    eventually(lambda: "Also undone in closed." in plugin.messages())
    assert project.read("closed") == "later\n" + numbered_lines() and "redone" not in plugin.messages()
    project.write({"closed": (mine := numbered_lines().replace("row 20", "mine"))})
    step(plugin, "open", "a", "b", redo=True)
    eventually(lambda: "closed has changed since" in plugin.messages())
    assert project.read("closed") == mine and not plugin.heard("lspAgent/proposals")[-1]["proposals"]


def test_an_undo_that_comes_before_the_closed_files_are_written_is_followed_too(project, plugin):
    project.write({"open": "a\n", "closed": "a\n"})
    plugin.open("open").run(edit("open", "a", "b") + edit("closed", "a", "b"))
    plugin.answers["lspAgent/willWrite"] = lambda _: plugin.buffers["open"] == "b\n" and step(plugin, "open", "b", "a")
    plugin.command("accept")
    eventually(lambda: "Also undone in closed." in plugin.messages())
    assert project.read("closed") == "a\n"


def test_a_step_over_the_users_own_typing_moves_no_other_file(project, plugin):
    project.write({"open": "a\n"})
    accept(plugin.open("open"), edit("open", "a", "b") + write("made", "b\n"))
    plugin.type("open", "b", "a")
    step(plugin, "open", "a", "b", redo=False)
    step(plugin, "open", "b", "a", redo=True)
    plugin.type("open", "a", "z")
    step(plugin, "open", "z", "a", redo=False)
    eventually(lambda: "open has changed since" in plugin.messages())
    assert project.read("made") == "b\n" and "Also" not in plugin.messages()


def test_a_made_file_that_has_changed_under_its_buffer_is_not_deleted(project, plugin):
    project.write({"open": "a\n"})
    accept(plugin.open("open"), edit("open", "a", "b") + write("made", "b\n"))
    plugin.open("made")
    project.write({"made": "mine\n"})
    step(plugin, "open", "b", "a")
    eventually(lambda: "made has changed since" in plugin.messages())
    assert "made differs on disk" in plugin.command("undo")["reason"]
    assert project.read("made") == "mine\n"


def test_of_two_accepts_with_the_same_edit_redo_brings_back_the_one_undone_last(project, plugin):
    project.write({"open": "a\n"})
    plugin.open("open")
    for name in ("first", "second"):
        accept(plugin, edit("open", "a", "b") + write(name, "b\n"))
        step(plugin, "open", "b", "a", redo=False)
        eventually(lambda name=name: f"Also undone in {name}." in plugin.messages())
    step(plugin, "open", "a", "b", redo=True)
    eventually(lambda: "Also redone" in plugin.messages())
    assert project.tree().keys() == {"open", "second"}


def test_the_agents_undo_reverses_the_last_accept_that_is_still_in_place(project, plugin):
    project.write({"open": "a\n", "other": "a\n"})
    accept(plugin.open("open"), edit("other", "a", "b"), prompt="Oldest")
    accept(plugin, edit("open", "a", "b"))
    accept(plugin, edit("open", "b", "c"))
    step(plugin, "open", "c", "a")
    assert plugin.command("undo")["ok"] and project.read("other") == "a\n" and "Undid “Oldest”" in plugin.messages()
    accept(plugin, edit("open", "a", "d"))
    step(plugin, "open", "d", "a")
    assert plugin.command("undo")["reason"] == "There is nothing to undo."
    step(plugin, "open", "a", "d")
    assert plugin.command("undo")["ok"] and plugin.buffers["open"] == "a\n"


@pytest.mark.parametrize("has_plugin", [True, False])
def test_changes_that_the_editors_undo_brings_back_can_be_undone_again(project, editor, has_plugin):
    project.write({"open": "a\n", "older": "a\n"})
    e = editor(experimental={"lspAgent": has_plugin}).open("open")
    accept(e, edit("older", "a", "b"))
    accept(e, edit("open", "a", "b") + write("made", "b\n"))
    accept(e, edit("open", "b", "c"))
    assert e.command("undo")["ok"] and e.command("undo")["ok"] and project.tree().keys() == {"open", "older"}
    for old, new in ("ab", "bc"):
        step(e, "open", old, new, redo=False)
        if has_plugin:
            eventually(lambda: "Also undone in made." in e.messages())
    for text in "ba":
        assert e.command("undo")["ok"] and e.buffers["open"] == f"{text}\n"
    assert project.tree() == {"open": b"a\n", "older": b"b\n"} and "Did not take back" not in e.messages()


def test_a_hunk_that_the_user_retypes_after_an_undo_stays(project, plugin):
    project.write({"open": numbered_lines()})
    accept(plugin.open("open"), edit("open", "row 05", "five") + edit("open", "row 30", "thirty"))
    assert plugin.command("undo")["ok"]
    plugin.type("open", "row 05", "five")
    assert plugin.command("undo")["reason"] == "There is nothing to undo."


def test_the_editor_is_not_asked_to_load_a_secret_or_huge_file(project, plugin):
    project.write(dict.fromkeys([".env", "grows", "plain"], "a\n"))
    plugin.answers["lspAgent/ask"] = lambda asked: asked["options"][0]
    accept(plugin, edit(".env", "a", "b") + edit("grows", "a", "b" * (1 << 20)) + edit("plain", "a", "b"))
    assert project.read(".env") == "b\n" and project.read("grows").startswith("b")
    assert [file["uri"] for file in plugin.heard("lspAgent/willWrite")[0]["files"]] == [plugin.uri("plain")]


def test_the_editor_hears_nothing_of_a_worktrees_closed_files(project):
    path = project.write({"tree/f": "a\n"}).root / "tree/f"
    editor = create_autospec(Editor, instance=True)
    review = Review(Workspace(path.parent, origin=project.root), editor)
    asyncio.run(review.accept_claimed(Proposal.of(new_id(), "", {path: FileDraft.between(path, "a\n", "b\n")})))
    assert project.read("tree/f") == "b\n" and not editor.mock_calls


def test_an_editor_that_undoes_across_files_is_followed_only_if_it_undid_them_all(project, editor):
    across = {**EDITS, "workspaceEdit": {**EDITS["workspaceEdit"], "failureHandling": "textOnlyTransactional"}}
    project.write(dict.fromkeys("fgh", "a\n"))
    e = editor(experimental={"lspAgent": True}, workspace=across).open("f").open("g")
    e.run(*(edit(name, "a", "b") for name in "fgh"))
    e.command("accept")
    step(e, "f", "b", "a")
    step(e, "g", "b", "a")
    eventually(lambda: "Also undone in h." in e.messages())
    assert project.read("h") == "a\n" and len(e.heard("workspace/applyEdit")) == 1
