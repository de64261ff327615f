"""Verdicts in an editor: on the user's own changes, and with tests."""

import pytest

from tests.support.chat import talk
from tests.support.project import eventually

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
    e.command("check")
    eventually(lambda: "Adds 1 error" in e.messages() and "b.py:3" in e.messages())
    assert not e.command("accept")["ok"]


def test_in_a_chat(shop):
    shop.write({"a.py": TOTAL.replace(", b: int", ", b: int, c: int")})
    (result,) = talk(shop, "/check")
    assert result.text.startswith("Adds 1 error") and "b.py:3" in result.text.replace("\\", "") and not result.proposal
