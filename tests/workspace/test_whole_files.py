"""Binary files, modes and symlinks in a draft."""

import asyncio
import itertools
import os

import pytest

from lsp_agent.errors import AgentError
from lsp_agent.workspace.diffs import display_diff, git_patch
from lsp_agent.workspace.disk.entries import Entry, read_entry
from lsp_agent.workspace.proposals import Proposal
from lsp_agent.workspace.review.review import Review
from lsp_agent.workspace.verdict import Verdict
from lsp_agent.workspace.view import Stage
from lsp_agent.workspace.workspace import Workspace
from tests.support.texts import numbered_lines

ROWS = numbered_lines()
KINDS = {
    "nothing": None,
    "empty": Entry(b"", 0o644),
    "text": Entry(b"one\ntwo\n", 0o644),
    "script": Entry(b"one\ntwo\n", 0o755),
    "edited-script": Entry(b"one\n2\n", 0o755),
    "bom": Entry(b"\xef\xbb\xbfone\ntwo\n", 0o644),
    "utf16": Entry("one\ntwo\n".encode("utf-16"), 0o644),
    "binary": Entry(b"\0\1" + bytes(range(256)), 0o644),
    "program": Entry(b"\0\1" + bytes(range(256)), 0o755),
    "other-binary": Entry(b"\0\2", 0o644),
    "link": Entry.link_to("nowhere"),
    "link-to-folder": Entry.link_to("."),
}
PAIRS = {f"{a} to {b}": (KINDS[a], KINDS[b]) for a, b in itertools.permutations(KINDS, 2)}
BEFORE, AFTER = ({name: pair[side] for name, pair in PAIRS.items()} for side in (0, 1))


def put(path, entry):
    path.unlink(missing_ok=True)
    if entry and entry.is_link:
        path.symlink_to(entry.target)
    elif entry:
        path.write_bytes(entry.data)
        path.chmod(entry.mode)


def text(content, mode=0o644):
    return Entry(content.encode(), mode)


def on_disk(project):
    return {name: read_entry(project.root / name) for name in PAIRS}


def stage_of(project, draft=None, buffers=None):
    return Stage(Workspace(project.root, buffers=buffers or {}), dict(draft or {}))


def propose(stage):
    review = Review(stage.workspace)
    review.proposals.save(Proposal.of("p", "title", stage.draft, Verdict()))
    return Review(stage.workspace)  # one that reads it from its file


@pytest.fixture
def every_pair(project):
    """A draft that turns each kind of entry into each other kind."""
    stage = stage_of(project)
    for name, (before, after) in PAIRS.items():
        put(project.root / name, before)
        assert stage.merge(project.root / name, before, after)
    return stage


def test_any_change_is_seen_accepted_and_undone(project, every_pair):
    assert every_pair.entries() == {project.root / name: entry for name, entry in AFTER.items()}
    assert on_disk(project) == BEFORE
    review = propose(every_pair)
    asyncio.run(review.accept(None))
    assert (on_disk(project), review.proposals.pending()) == (AFTER, [])
    asyncio.run(review.undo())
    assert on_disk(project) == BEFORE


def test_git_applies_the_patch_of_any_change(project, every_pair):
    (project.home / "patch").write_bytes(git_patch(every_pair.workspace, every_pair.files()))
    project.git("apply", str(project.home / "patch"))
    assert on_disk(project) == AFTER


def test_gits_patch_of_any_change_loads(project, every_pair):
    project.git("init", "-q")
    project.git("add", "-A")
    project.git("commit", "-qm", "Before")
    for name, entry in AFTER.items():
        put(project.root / name, entry)
    project.git("add", "-A")
    project.git("diff", "--cached", "--binary", "--no-renames", f"--output={project.home / 'patch'}")
    project.git("reset", "-q", "--hard")
    loaded = project.cli("accept", "--patch", str(project.home / "patch"))
    assert on_disk(project) == BEFORE
    assert project.cli("accept").returncode == 0, loaded.stderr
    assert on_disk(project) == AFTER


def test_a_second_command_may_change_it_again_or_back(project, every_pair):
    for name, (before, after) in PAIRS.items():
        for third in KINDS.values():
            stage = stage_of(project, {project.root / name: every_pair.draft[project.root / name]})
            assert stage.merge(project.root / name, after, third), (name, third)
            assert stage.entry(project.root / name) == third, name
            assert bool(stage.files()) == (third != before), (name, third)


def test_the_diff_says_what_changes(every_pair):
    diff = display_diff(every_pair.workspace, every_pair.files())
    assert "+++ b/text to script\n@@ -0,0 +0,0 @@ mode 644 becomes 755\n---" in diff
    assert "--- /dev/null\n+++ b/nothing to binary\n@@ -0,0 +0,0 @@ new binary file of 258 bytes\n" in diff
    assert "+++ b/text to link\n@@ -1,2 +0,0 @@ utf-8 text becomes symlink to nowhere\n-one\n-two\n" in diff
    assert "+++ b/binary to other-binary\n" in diff


@pytest.mark.parametrize("drafted", [False, True])
def test_typing_while_a_command_runs_wins(project, drafted):
    path, stage = project.write({"f": ROWS}).root / "f", stage_of(project)
    if drafted:
        stage.write(path, ROWS.replace("row 01", "edit"))
    seen = stage.entry(path)
    made = seen.data.decode().replace("row 15", "command").replace("row 30", "command")
    stage = stage_of(project, stage.draft, {path: ROWS.replace("row 15", "typed")})
    assert not stage.merge(path, seen, text(made, seen.mode))
    assert stage.read(path) == seen.data.decode().replace("row 15", "typed").replace("row 30", "command")
    assert [hunk.start for hunk in stage.files()[path].hunks if hunk.conflict] == [15]


def test_a_binary_file_that_was_saved_meanwhile_is_a_conflict(project):
    stage = stage_of(project.write({"f": b"\0old"}))
    stage.merge(project.root / "f", read_entry(project.root / "f"), KINDS["binary"])
    project.write({"f": b"\0mine"})
    with pytest.raises(AgentError, match="f:1 was changed meanwhile"):
        asyncio.run(propose(stage).accept(None))
    assert project.tree() == {"f": b"\0mine"}


def test_a_mode_outlasts_edits_and_typing_and_is_accepted_alone(project):
    path, stage = project.write({"f": ROWS}).root / "f", stage_of(project)
    stage.merge(path, text(ROWS), text(ROWS, 0o755))
    stage.write(path, ROWS.replace("row 20", "edit"))
    project.write({"f": "typed\n" + ROWS})
    review = propose(stage)
    mode, _ = stage.draft[path].hunks
    asyncio.run(review.accept(None, [mode.id]))
    assert read_entry(path) == text("typed\n" + ROWS, 0o755)
    asyncio.run(review.accept(None))
    assert read_entry(path) == text("typed\n" + ROWS.replace("row 20", "edit"), 0o755)


def test_an_open_file_gets_its_text_in_the_editor_and_its_mode_on_disk(project, editor):
    path, stage = project.write({"f": "a\n"}).root / "f", stage_of(project)
    stage.merge(path, text("a\n"), text("b\n", 0o755))
    propose(stage)
    client = editor().open("f")
    assert client.command("accept")["ok"]
    assert (client.buffers["f"], read_entry(path)) == ("b\n", text("a\n", 0o755))
    assert client.command("undo")["ok"]
    assert (client.buffers["f"], read_entry(path)) == ("a\n", text("a\n"))


def test_names_lead_through_the_drafts_symlinks(project):
    root, stage = project.write({"target": "a\n"}).root, stage_of(project)
    os.symlink("target", root / "was-link")
    stage.merge(root / "was-link", Entry.link_to("target"), text("own\n"))
    stage.merge(root / "new-link", None, Entry.link_to("target"))
    assert [stage.read(stage.resolve(name)) for name in ("was-link", "new-link")] == ["own\n", "a\n"]


def test_text_is_not_written_over_a_binary_file_in_the_draft(project):
    stage = stage_of(project)
    stage.merge(project.root / "f", None, KINDS["binary"])
    with pytest.raises(AgentError, match="f is a binary file of 258 bytes"):
        stage.write(project.root / "f", "text")
