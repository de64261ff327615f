"""The files go on changing while a proposal waits, and after it was applied."""

import asyncio
import os
import re
from pathlib import Path
from random import Random

import pytest

from lsp_agent.errors import AgentError
from lsp_agent.index.grammars import parse
from lsp_agent.workspace.diffs import display_diff
from lsp_agent.workspace.draft import FileDraft
from lsp_agent.workspace.proposals import Proposal
from lsp_agent.workspace.review.review import Review
from lsp_agent.workspace.verdict import Verdict
from lsp_agent.workspace.view import Stage, View
from lsp_agent.workspace.workspace import Workspace
from tests.support.model import edit, patch
from tests.support.project import eventually
from tests.support.texts import numbered_lines

ROWS = numbered_lines()
# In each block the agent changes the line that holds `off`.
BLOCKS = {
    "settings": '[{0}]\nhost = "{0}.invalid"\nworkers = 4\ndebug = off\nlog = "info"\n\n',
    "bare settings": "[{0}]\nworkers = 4\ndebug = off\n\n",
    "functions": 'def {0}(roles):\n    if "off" not in roles:\n        raise PermissionError\n    return "{0}"\n\n\n',
    "named last": '{{\n  "debug": "off",\n  "workers": 4,\n  "name": "{0}"\n}},\n',
    "long": "- name: {0}\n" + "".join(f"  key{n}: 1\n" for n in range(12)) + "  debug: off\n  last: 1\n",
}
AGENTS_EDITS = {
    "replaces": lambda line: line.replace("off", "on"),
    "adds": lambda line: line + "added\n",
    "removes": lambda line: "",
}


def propose(project, changes, id="p"):
    stage = Stage(Workspace(project.root), {})
    for name, text in changes.items():
        stage.delete(project.root / name) if text is None else stage.write(project.root / name, text)
    review = Review(stage.workspace)
    review.proposals.save(Proposal.of(id, "title", stage.draft, Verdict()))
    return review


def rearranged(random, names):
    """The user shuffles, adds and removes blocks."""
    names = random.sample(names, len(names)) if random.random() < 0.7 else list(names)
    if random.random() < 0.4:
        names.insert(random.randrange(len(names) + 1), "fresh")
    if random.random() < 0.3:
        names.pop(random.randrange(len(names)))
    return names


@pytest.mark.parametrize("block", BLOCKS.values(), ids=BLOCKS)
@pytest.mark.parametrize("change", AGENTS_EDITS.values(), ids=AGENTS_EDITS)
def test_after_any_reordering_a_hunk_is_in_its_own_block_or_a_conflict(block, change):
    def text(names, changed=(), ends=("", "")):
        def one(name):
            lines = block.format(name).splitlines(True)
            return "".join(change(line) if "off" in line and name in changed else line for line in lines)

        return ends[0] + "".join(map(one, names)) + ends[1]

    carried = 0
    for seed in range(300):
        random = Random(seed)
        names = [f"block{n}" for n in range(random.randint(2, 5))]
        target, already = random.sample(names, 2)
        already = [already] if random.random() < 0.3 else []
        after = rearranged(random, names)
        if target not in after and "fresh" in after:  # that is the same text as renaming it
            continue
        ends = random.choice([("", ""), ("# typed\n", "# typed too\n")])
        file = FileDraft.between(Path("f"), text(names, already), text(names, [*already, target]))
        moved = file.over(text(after, already, ends))
        assert moved.has_conflict or moved.text == text(after, [*already, target], ends), seed
        carried += not moved.has_conflict
    assert carried > 30


@pytest.mark.parametrize(
    ("old", "new"), [("workers = 4", "workers = 8"), ("[a]", "[renamed]"), ('"info"', '"debug"\nmore = 1')]
)
def test_typing_in_a_lookalike_block_is_no_conflict(old, new):
    base = "".join(map(BLOCKS["settings"].format, "ab"))
    moved = FileDraft.between(Path("f"), base, base.replace("off", "on", 1)).over(base.replace(old, new, 1))
    assert moved.text == base.replace("off", "on", 1).replace(old, new, 1)


@pytest.mark.parametrize("block", ["[{}]\nport = 1\ndebug = off\n\n", "  {}:\n    port: 1\n    debug: off\n"])
@pytest.mark.parametrize("after", ["abnc", "ab", "anbc", "bc"])
def test_nor_is_adding_or_removing_a_lookalike_beside_an_untouched_block(block, after):
    def text(names, changed=""):
        return "".join(block.format(name).replace("off", "on" if name == changed else "off") for name in names)

    assert FileDraft.between(Path("f"), text("abc"), text("abc", "b")).over(text(after)).text == text(after, "b")


def test_an_edit_during_a_stash_keeps_the_hunks_that_rest_on_stashed_lines(project):
    mine = ROWS.replace("row 10\n", "row 10\nmine\n")
    path, view = project.write({"f": mine}).root / "f", View(Workspace(project.root))
    asyncio.run(view.edit(lambda stage: stage.write(path, ROWS)))
    project.write({"f": ROWS})
    asyncio.run(view.edit(lambda stage: stage.write(path, stage.read(path).replace("row 30", "late"))))
    project.write({"f": mine})
    assert view.read(path) == ROWS.replace("row 30", "late")


def test_a_task_that_ends_during_a_stash_keeps_its_hunks(project):
    def stash(_):
        project.write({"f": "other branch\n"})
        return edit("g", "g", "G")

    project.write({"f": ROWS, "g": "g\n"}).act(edit("f", "row 10", "ten"), stash, mode="default")
    assert project.write({"f": ROWS}).cli("accept").returncode == 0
    assert project.tree() == {"f": ROWS.replace("row 10", "ten").encode(), "g": b"G\n"}


def test_accepting_one_file_during_a_stash_spoils_no_other(project):
    review = propose(project.write({"a": "a\n", "b": "b\nmine\n"}), {"a": "A\n", "b": "b\n"})
    first = review.proposals.choose("p").files[str(project.root / "a")].hunks[0]
    project.write({"b": "b\n"})
    asyncio.run(review.accept("p", [first.id]))
    project.write({"b": "b\nmine\n"})
    asyncio.run(review.accept("p"))
    assert project.tree() == {"a": b"A\n", "b": b"b\n"}


def test_the_default_proposal_is_the_newest_that_would_change_something(project):
    propose(project.write({"a": "a\n", "b": "b\n"}), {"a": "A\n"}, "older")
    review = propose(project, {"b": "B\n"}, "newer")
    project.write({"b": "B\n"})
    assert review.proposals.choose(None).id == "older"


def test_a_moved_project_is_told_where_its_proposal_is(project):
    propose(project.write({"a": "a\n"}), {"a": "A\n"})
    with pytest.raises(AgentError, match="café project, which is gone"):
        Review(Workspace(project.root.rename(project.root.with_name("moved")))).proposals.choose(None)


def test_undo_names_the_half_that_is_away_and_takes_it_back_later(project):
    asyncio.run(propose(project.write({"a": "a\n", "z": "z\n"}), {"z": "Z\n"}).accept(None))
    review = propose(project, {"a": "A\n", "new": "n\n"})
    asyncio.run(review.accept(None))
    project.write({"a": "a\n"})
    result = asyncio.run(review.undo())
    assert (result.files, list(result.left)) == (("new",), ["a"])
    assert asyncio.run(review.undo()).files == ("z",)
    project.write({"a": "A\n"})
    assert asyncio.run(review.undo()).files == ("a",)
    assert (project.tree(), review.last_applied()) == ({"a": b"a\n", "z": b"z\n"}, 0)


@pytest.mark.parametrize("change", ["*** Delete File: f\n", "*** Update File: f\n*** Move to: g\n"])
@pytest.mark.parametrize("typed", [False, True])
def test_an_open_file_is_not_removed_while_the_disk_has_newer_text(project, editor, change, typed):
    project.write({"f": "one\n"})
    client = editor().open("f")
    client.run(patch(change))
    project.write({"f": "one\nnewer\n"})
    if typed:
        client.type("f", "one", "two")
        client.type("f", "two", "one")
    assert "f differs on disk" in client.command("accept")["reason"]
    assert project.tree() == {"f": b"one\nnewer\n"}


def test_extended_attributes_survive_an_edit_a_move_and_an_undone_deletion(project):
    project.write({"edited": "e\n", "moved": "m\n", "deleted": "d\n"})
    try:
        for name in project.tree():
            os.setxattr(project.root / name, "user.tag", name.encode())
    except (AttributeError, OSError):
        pytest.skip("no extended attributes here")

    def tags():
        return {name: os.getxattr(project.root / name, "user.tag").decode() for name in project.tree()}

    moves = patch("*** Update File: moved\n*** Move to: new\n*** Delete File: deleted\n")
    project.act(edit("edited", "e", "E") + moves)
    assert tags() == {"edited": "edited", "new": "moved"}
    project.cli("undo")
    assert tags() == {name: name for name in ("edited", "moved", "deleted")}


def test_hunks_and_undo_follow_a_renamed_file_or_folder(project):
    review = propose(project.write({"d/f": ROWS}), {"d/f": ROWS.replace("row 01", "one")})
    asyncio.run(review.follow_rename(project.root / "d/f", (project.root / "d/f").rename(project.root / "d/g")))
    asyncio.run(review.accept(None))
    assert project.tree() == {"d/g": ROWS.replace("row 01", "one").encode()}
    asyncio.run(review.follow_rename(project.root / "d", (project.root / "d").rename(project.root / "e")))
    asyncio.run(review.undo())
    assert project.tree() == {"e/g": ROWS.encode()}


def test_an_editor_tells_of_a_rename_and_restores_a_reject(project, editor):
    project.write({"f": "a\n"})
    client = editor()
    client.run(edit("f", "a", "b"))
    (project.root / "f").rename(project.root / "g")
    client.notify("workspace/didRenameFiles", {"files": [{"oldUri": client.uri("f"), "newUri": client.uri("g")}]})
    eventually(lambda: "b/g" in client.command("preview")["diff"])
    assert [client.command(name)["ok"] for name in ("reject", "restore", "accept", "undo", "restore")] == [True] * 5
    assert project.tree() == {"g": b"a\n"}
    assert client.command("accept")["ok"] and project.tree() == {"g": b"b\n"}


def test_rejected_hunks_are_restored_beside_those_still_pending(project):
    new = ROWS.replace("row 01", "a\nb").replace("row 15", "c").replace("row 30", "d")
    review = propose(project.write({"f": ROWS}), {"f": new})
    first, second, _ = (hunk.id for hunk in review.proposals.choose("p").files[str(project.root / "f")].hunks)
    asyncio.run(review.reject("p", [second]))
    asyncio.run(review.accept("p", [first]))
    asyncio.run(review.restore())
    asyncio.run(review.accept("p"))
    assert project.read("f") == new
    with pytest.raises(AgentError, match="no rejected or undone change"):
        asyncio.run(review.restore())


@pytest.mark.parametrize(
    ("base", "hunks"),
    [
        ("def a():\n    return old\n\n\ndef b():\n    return old\n", 2),
        ("class A:\n    def a(self):\n        old\n\n    @cached\n    def b(self):\n        old\n", 2),
        ("int a(void) {\n  old;\n}\n\nstatic int b(int x) {\n  old;\n}\n", 2),
        ("def a():\n    old\n\n    if x:\n        old\n", 1),
        ("def a():\n    old\n\n    def inner():\n        old\n", 1),
        ("void a() {\n  if (x) {\n    old;\n  }\n\n  if (y) {\n    old;\n  }\n}\n", 1),
        ("@old\ndef a():\n    old\n", 1),
        ("import old\n\n\ndef a():\n    old\n", 1),
    ],
)
def test_close_changes_in_different_definitions_are_separate_hunks(project, base, hunks):
    path = project.write({"f": base}).root / "f"
    file = FileDraft.between(path, base, base.replace("old", "new"))
    assert len(file.hunks) == hunks
    (project.home / "diff").write_text(display_diff(Workspace(project.root), {path: file}))
    project.git("apply", str(project.home / "diff"))
    assert project.read("f") == file.text


def test_a_conflicts_diff_has_the_conflicting_hunk_and_the_typing_elsewhere(project):
    review = propose(project.write({"f": ROWS}), {"f": ROWS.replace("row 05", "agent")})
    project.write({"f": ROWS.replace("row 05", "mine").replace("row 07", "typed")})
    shown = review.proposals.choose("p").view(review.workspace).with_conflicts_taken(project.root / "f")
    assert shown == ROWS.replace("row 05", "agent").replace("row 07", "typed")


def test_a_reject_is_taken_back_from_the_command_line(project):
    project.write({"f": "a\n"}).act(edit("f", "a", "b"), mode="default")
    assert [project.cli(command).returncode for command in ("reject", "accept", "restore", "accept")] == [0, 1, 0, 0]
    assert project.read("f") == "b\n"


def test_a_minified_file_is_not_parsed_and_can_be_edited(project):
    source = "".join(f"function f{n}(a){{return a*{n}}};" for n in range(40_000))
    assert parse(Path("app.js"), source).root_node.child_count == 0
    diff = project.write({"app.txt": source}).act(edit("app.txt", "f7(", "g7(")).proposal.diff
    assert len(diff) < 1000 and re.search(r"\n-….*function f7\(.*…\n", diff) and "function g7(" in diff
    assert project.read("app.txt") == source.replace("f7(", "g7(")
    assert project.cli("undo").returncode == 0 and project.read("app.txt") == source
