import asyncio
import threading

from lsp_agent.workspace.draft import FileDraft
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import Workspace
from tests.support.model import edit
from tests.support.texts import numbered_lines

ROWS = numbered_lines()


def test_a_stored_conflict_ends_when_the_typing_is_taken_back(project, editor):
    project.write({"f": ROWS})
    client = editor().open("f")
    first, _ = client.run(edit("f", "row 02", "A\nB"), edit("f", "row 30", "C"))["proposal"]["hunks"]
    client.type("f", "row 30", "mine")
    assert client.command("accept", hunks=[first["id"]])["ok"]
    client.type("f", "mine", "mine again")
    assert not client.command("accept")["ok"]
    client.type("f", "mine again", "row 30")
    assert client.command("accept")["ok"]
    assert client.buffers["f"] == ROWS.replace("row 02", "A\nB").replace("row 30", "C")


def test_a_conflict_does_not_end_through_typing_elsewhere():
    stored = FileDraft.between("f", "a\nb\n", "a\nagent\nb\n").over("a\nmine\nb\n")
    assert stored.over("a\nmine\nb\nc\n").hunks[0].conflict
    assert stored.over("a\nmore\nmine\nb\n").hunks[0].conflict


def test_an_edit_made_on_a_buffer_does_not_put_utf8_into_a_latin1_file(project, editor):
    project.write({"f": b"caf\xe9\n\nx\n"})
    client = editor(workspace={}).open("f", "café\n\nx\n")
    client.run(edit("f", "x", "thé"))
    assert not client.command("accept")["ok"]
    assert project.tree() == {"f": b"caf\xe9\n\nx\n"}


def test_edits_that_run_at_once_are_both_kept(tmp_path):
    view, both = View(Workspace(tmp_path)), threading.Event()

    async def main():
        slow = view.edit(lambda stage: (both.wait(0.2), stage.write(tmp_path / "a", "a")))
        quick = view.edit(lambda stage: (stage.write(tmp_path / "b", "b"), both.set()))
        await asyncio.gather(slow, quick)

    asyncio.run(main())
    assert [path.name for path in view.files()] == ["a", "b"]


def test_another_spelling_of_an_open_or_drafted_file_means_that_file(tmp_path):
    for known, other in (("OPEN", "open"), ("café", "cafe\u0301")):
        (tmp_path / known).write_text("saved")
        if not (tmp_path / other).exists():  # as on a file system that takes both for one name
            (tmp_path / other).hardlink_to(tmp_path / known)
    view = View(Workspace(tmp_path, buffers={tmp_path / "OPEN": "typed"}))
    asyncio.run(view.edit(lambda stage: stage.write(tmp_path / "café", "drafted")))
    assert [view.read(view.resolve(name)) for name in ("open", "cafe\u0301")] == ["typed", "drafted"]
