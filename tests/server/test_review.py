import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.editor import EDITS, at
from tests.support.model import edit, held, patch, write
from tests.support.project import eventually
from tests.support.texts import numbered_lines

ROWS = numbered_lines()
TWO = (edit("f", "row 02", "early word") + edit("f", "row 30", "late"),)


def rows_marked(editor):
    return [(mark["range"]["start"]["line"], mark["severity"]) for mark in editor.marks("f")]


@pytest.fixture
def reviewing(project, editor):
    def start(**options):
        project.write({"f": ROWS})
        started = editor(**options).open("f")
        started.hunks = [hunk["id"] for hunk in started.run(*TWO)["proposal"]["hunks"]]
        return started

    return start


def test_hunks_are_hints_that_move_and_conflict_as_the_user_types(reviewing):
    e = reviewing()
    eventually(lambda: rows_marked(e) == [(2, 4), (30, 4)])
    e.type("f", "row 10", "two\nlines")
    e.type("f", "row 02", "row 02!")
    eventually(lambda: rows_marked(e) == [(2, 2), (31, 4)])
    assert "Accept this hunk" not in e.actions("f", 2)
    assert "conflicts" in e.command("accept")["reason"]
    e.type("f", "!", "")
    assert e.command("accept")["ok"]
    eventually(lambda: rows_marked(e) == [])


def test_hover_shows_the_words_and_lenses_review(reviewing):
    e = reviewing()
    document = {"textDocument": {"uri": e.uri("f")}}
    hover = e.request("textDocument/hover", {**document, "position": {"line": 2, "character": 1}})
    assert "[-row-]{+early+} [-02-]{+word+}" in hover["contents"]["value"]
    assert e.request("textDocument/hover", {**document, "position": {"line": 9, "character": 0}}) is None
    lenses = {
        (x["range"]["start"]["line"], x["command"]["title"]): x for x in e.request("textDocument/codeLens", document)
    }
    for chosen in ((30, "Accept this hunk"), (2, "Reject this hunk")):
        assert e.request("workspace/executeCommand", lenses[chosen]["command"])["ok"]
    assert e.buffers["f"] == ROWS.replace("row 30", "late")
    assert e.request("textDocument/codeLens", document) == []
    e.choose("f", 0, "Undo")
    assert e.buffers["f"] == ROWS


def test_the_preview_is_a_diff_file_with_actions_on_its_hunks(reviewing):
    e = reviewing(window={"showDocument": {"support": True}})
    e.choose("f", 0, "Preview")
    preview = e.name(eventually(lambda: e.heard("window/showDocument"))[0]["uri"])
    row = Path(preview).read_text().split("\n").index("+late")
    assert e.open(preview).choose(preview, row, "Accept this hunk")["ok"]
    assert e.buffers["f"] == ROWS.replace("row 30", "late")


def test_hunks_ticked_in_the_editors_own_preview_count_and_the_rest_stay(reviewing):
    annotations = {**EDITS["workspaceEdit"], "changeAnnotationSupport": {"groupsOnLabel": True}}
    e = reviewing(workspace={**EDITS, "workspaceEdit": annotations})

    def tick_the_first(params):
        assert params["edit"]["changeAnnotations"][e.hunks[0]]["needsConfirmation"]
        change = params["edit"]["documentChanges"][0]
        change["edits"] = [each for each in change["edits"] if each["annotationId"] == e.hunks[0]]
        return e.apply(params)

    e.answers["workspace/applyEdit"] = tick_the_first
    assert not e.choose("f", 0, "Accept in the editor's preview")["ok"]
    eventually(lambda: rows_marked(e) == [(30, 4)])
    e.answers["workspace/applyEdit"] = e.apply
    assert e.command("undo")["ok"]
    assert e.buffers["f"] == ROWS


def test_a_change_that_is_reported_after_the_reply_is_confirmed(reviewing):
    e = reviewing(workspace={"applyEdit": True})
    e.answers["workspace/applyEdit"] = lambda params: (
        threading.Timer(0.3, e.apply, [params]).start() or {"applied": True}
    )
    assert e.command("accept")["ok"]
    assert "late" in e.buffers["f"]


@pytest.mark.parametrize("reply", [{"applied": True}, {"applied": False}, {"applied": [], "failedChange": "x"}, None])
def test_when_the_editor_skips_its_part_the_disk_is_left_alone_too(project, editor, reply):
    project.write({"open": "a\n", "closed": "a\n"})
    e = editor().open("open")
    e.run(edit("open", "a", "b") + edit("closed", "a", "b"))
    e.answers["workspace/applyEdit"] = reply
    assert not e.command("accept")["ok"]
    assert project.read("closed") == "a\n"
    e.answers["workspace/applyEdit"] = e.apply
    assert e.command("accept")["ok"]
    assert (e.buffers["open"], project.read("open"), project.read("closed")) == ("b\n", "a\n", "b\n")


def test_moving_an_open_file_carries_its_unsaved_text_and_can_be_undone(project, editor):
    project.write({"old": "a\n"})
    e = editor().open("old")
    e.type("old", "a", "unsaved")
    hunks = e.run(patch("*** Update File: old\n*** Move to: new\n"))["proposal"]["hunks"]
    assert e.command("accept", hunks=[hunks[1]["id"]])["ok"]  # the deletion brings the other half with it
    assert (project.tree(), e.buffers) == ({"new": b"unsaved\n"}, {})
    assert e.command("undo")["ok"]
    assert project.tree() == {"old": b"unsaved\n"}


def test_typing_while_the_model_works_is_kept(project, editor):
    project.write({"f": ROWS}).model.script[:] = [
        edit("f", "row 20", "agent"),
        slow := held(edit("f", "row 35", "too")),
    ]
    e = editor().open("f")
    e.command("run", prompt="Do it.")
    eventually(lambda: len(project.model.requests) == 2)
    assert not any("Accept" in title for title in e.actions("f", 20))  # it is not checked yet
    e.type("f", "row 01", "typed\nhere")
    slow.gate.set()
    e.choose("f", 0, "Accept all")
    assert e.buffers["f"] == ROWS.replace("row 01", "typed\nhere").replace("row 20", "agent").replace("row 35", "too")


def test_a_verdict_goes_stale_on_typing_and_is_made_again(project, editor):
    project.write({"a.py": "RATE = 1\n", "b.py": "import a\n"})
    e = editor().open("a.py").open("b.py")
    e.run(edit("a.py", "RATE", "TAX"))
    eventually(lambda: "No new errors" in str(e.marks("a.py")))
    e.type("b.py", "import a", "from a import RATE")
    eventually(lambda: "stale" in str(e.marks("a.py")))
    eventually(lambda: "Adds 1 error" in str(e.marks("a.py")) and "stale" not in str(e.marks("a.py")))


def test_a_proposal_from_another_process_shows_up_and_goes(project, editor):
    e = editor()
    project.run(write("f", "x\n"))
    eventually(lambda: e.marks("f"))
    project.cli("reject")
    eventually(lambda: not e.marks("f"))


def test_an_editor_that_reports_changes_only_after_a_command_is_answered_first(reviewing):
    e, waiting = reviewing(clientInfo={"name": "Eglot"}), []
    e.answers["workspace/applyEdit"] = lambda params: waiting.append(params) or {"applied": True}
    assert e.command("accept")["ok"]
    e.apply(eventually(lambda: waiting)[0])
    eventually(lambda: 'Accepted "Do it."' in e.messages())


def test_the_hover_says_what_was_not_checked(project, editor):
    e = editor().open("notes.unknown", "old\n")
    (caveat,) = e.run(edit("notes.unknown", "old", "new"))["proposal"]["check"]["unchecked"]
    hover = e.request("textDocument/hover", {"textDocument": {"uri": e.uri("notes.unknown")}, "position": at(0)["end"]})
    assert f"Not checked: {caveat}" in hover["contents"]["value"].replace("\\", "")


def test_neovim_with_no_plugin_is_sent_no_edit_that_it_would_misplace(project, editor):
    project.write({"f": (text := "a\rb\nc\nd two\ne\n")})
    e = editor(clientInfo={"name": "Neovim"}).open("f")
    e.run(edit("f", "two", "TWO"))
    assert not e.command("accept")["ok"] and not e.heard("workspace/applyEdit")
    e.notify("textDocument/didClose", {"textDocument": {"uri": e.uri("f")}})
    assert e.command("accept")["ok"] and project.read("f") == text.replace("two", "TWO")


@pytest.mark.parametrize("verb", ["accept", "reject"])
def test_a_repeated_accept_or_reject_does_nothing_and_warns_of_nothing(reviewing, verb):
    e = reviewing()
    hunk = e.actions("f", 2)[f"{verb.title()} this hunk"]["command"]
    (proposal,) = (argument["proposal"] for argument in hunk["arguments"])
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda _: e.request("workspace/executeCommand", hunk), range(2)))
    replies += [e.command(verb, proposal=proposal) for _ in range(2)]
    replies.append(e.command(verb, proposal=proposal, hunks=e.hunks[1:]))
    assert sum(reply["ok"] for reply in replies) == 2 and "already" in replies[-1]["reason"]
    assert {message["type"] for message in e.heard("window/showMessage")} == {3}
    assert e.command("restore" if verb == "reject" else "undo")["ok"]
    assert e.command(verb, proposal=proposal)["ok"] == (verb == "reject")
    assert "no pending" in e.command(verb, proposal=proposal, hunks=["unknown"])["reason"]
