"""Verdicts in an editor: on the user's own changes, and with tests."""

import pytest

from tests.support.chat import talk
from tests.support.editor import at
from tests.support.model import edit, say
from tests.support.project import Listener, eventually
from tests.support.shadows import REFUSING_BUBBLEWRAP, put_first_on_path

TOTAL = "def total(a: int, b: int) -> int:\n    return a + b\n"


@pytest.fixture
def shop(project):
    project.write({"a.py": TOTAL, "b.py": "from a import total\n\ntotal(1, 2)\n"})
    project.git("init", "-q")
    project.git("add", ".")
    project.git("commit", "-qm", "Start")
    return project


def test_check_my_changes_counts_unsaved_text(shop, editor):
    e = editor().open("a.py")
    e.type("a.py", ", b: int", ", b: int, c: int")
    check = e.command("check", wait=True)["proposal"]["check"]
    assert [problem["path"] for problem in check["added"]] == ["b.py"]
    e.choose("a.py", 0, "Check my changes")
    eventually(lambda: "Adds 1 error" in e.messages() and "b.py:3" in e.messages())
    assert not e.command("accept")["ok"]


def test_in_a_chat(shop):
    shop.write({"a.py": TOTAL.replace(", b: int", ", b: int, c: int")})
    (result,) = talk(shop, "/check")
    assert result.text.startswith("Adds 1 error") and "b.py:3" in result.text.replace("\\", "") and not result.proposal


@pytest.fixture
def unconfined(project, monkeypatch):
    put_first_on_path(project, monkeypatch, "bwrap", REFUSING_BUBBLEWRAP)
    monkeypatch.setattr("platform.machine", lambda: "s390x")  # for which we know no Landlock calls


@pytest.fixture
def gated(shop, monkeypatch):
    """A test that fails if `total` subtracts. It ends only once the gate exists, on PATH where it can see it."""
    gate = shop.root.parent / "programs/gate"
    put_first_on_path(shop, monkeypatch, "wait-for-gate", f"#!/bin/sh\nuntil [ -e '{gate}' ]; do sleep 0.05; done\n")
    shop.write({"check.sh": "wait-for-gate; ! grep 'a - b' a.py\n"})
    (shop.home / "agent").mkdir()
    (shop.home / "agent/config.toml").write_text('test_command = "sh check.sh"\nallow = ["Tests"]\n')
    assert shop.cli("trust").returncode == 0
    return gate


@pytest.mark.parametrize("accepts_at_once", [False, True])
def test_a_quick_action_shows_its_hunks_before_its_tests_end(shop, gated, editor, accepts_at_once):
    shop.model.script[:] = [edit("a.py", "a + b", "a - b")]
    e = editor().open("a.py")
    e.command("run", action="edit", prompt="Subtract.", uri=e.uri("a.py"), range=at(1))
    eventually(lambda: "Tests are running" in str(e.marks("a.py")))
    if accepts_at_once:
        assert e.command("accept")["ok"]
        e.save("a.py")
    gated.touch()
    eventually(lambda: "Breaks 1 test. sh check.sh" in e.messages())
    if not accepts_at_once:
        eventually(lambda: "Breaks 1 test" in str(e.marks("a.py")))


@pytest.mark.parametrize(("answer", "state"), [("Yes", "problems"), ("No", "unchecked"), (None, "unchecked")])
def test_tests_that_cannot_be_confined_take_one_question(shop, unconfined, answer, state):
    shop.write({"check.sh": "! grep 'a - b' a.py\n"}).cli("trust")
    user = Listener(answer)
    turns = edit("a.py", "a + b", "a - b"), say("Done."), edit("a.py", "a - b", "a - b - 0"), say("Again.")
    check = shop.act(*turns, frontend=user, test_command="sh check.sh", mode="default").proposal.check
    assert (check.state, [question.tool for question in user.questions]) == (state, ["Tests"])
    assert state == "problems" or "--allow Tests" in check.unchecked[0]
