"""The main job, and a red build made green. `INSTALLED` names an installed `lsp-agent` to run instead of ours."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support import project as support
from tests.support.model import bash, call, edit, say
from tests.support.relay import IS_REAL, or_real

EXAMPLE = Path(__file__).parents[2] / "docs/example"
FIXES = {
    "itmes": ("itmes", "items"),
    '" + order': ("+ order_number", "+ str(order_number)"),
    "qty": ("qty", "quantity"),
}


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    if program := os.environ.get("INSTALLED"):
        monkeypatch.setattr(support, "COMMAND", [program])


def test_the_readmes_example_is_fixed_checked_accepted_and_undone(project):
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True)
    before = project.tree()

    def answer(request):
        return next(
            edit("shop/receipt.py", *fix) for sign, fix in FIXES.items() if sign in request["messages"][1]["content"]
        )

    project.model.script[:] = [answer] * 3
    assert "Fixes 3 errors, adds none" in project.cli("fix").stderr
    assert project.tree() == before
    assert project.cli("accept").returncode == 0
    assert "There are no errors" in project.cli("fix").stdout
    assert project.cli("undo").returncode == 0 and project.tree() == before


def test_a_red_build_is_fixed_headless_with_no_question(project):
    test = "from mean import mean\n\n\ndef test_mean():\n    assert mean([1, 2]) == 1.5\n    assert mean([]) == 0\n"
    project.write({"mean.py": "def mean(values):\n    return sum(values) // len(values)\n", "test_mean.py": test})
    turns = [
        call("Read", file_path="mean.py") + bash("grep -n assert test_mean.py"),
        edit("mean.py", "//", "/"),
        say("Fixed."),
    ]
    turns += [edit("mean.py", "len(values)", "len(values) if values else 0"), say("And for no values.")]
    done = project.run(
        *or_real(*turns), flags=["--apply", "--verify", f"{sys.executable} -B -m pytest -q -p no:cacheprovider"]
    )
    assert (done.returncode, done.result["proposal"]["check"]["state"], done.result["weakened_tests"]) == (
        0,
        "clean",
        [],
    )
    assert IS_REAL or "ZeroDivisionError" in project.model.told
    assert "Not allowed" not in done.stdout
