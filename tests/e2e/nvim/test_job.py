"""A feature in several files, with its tests run until they pass."""

import os
import re
import subprocess

from tests.support.model import bash, call, edit, say
from tests.support.project import eventually
from tests.support.relay import TIMEOUT, or_real

TESTS = "python -B -m unittest -q"
FILES = {
    "prices.py": "def total(cents: list[int]) -> int:\n    return sum(cents)\n",
    "receipt.py": "from prices import total\n\n\ndef receipt(cents: list[int]) -> str:\n    return str(total(cents))\n",
    "test_receipt.py": """import unittest

from receipt import receipt


class Discount(unittest.TestCase):
    def test_none(self):
        self.assertEqual(receipt([100, 5]), "105")

    def test_rounds_in_the_buyers_favour(self):
        self.assertEqual(receipt([100, 5], percent=10), "94")
""",
}


def trusted(project):
    project.write({**FILES, "pyproject.toml": "[tool.ruff]\n"}).git("init", "-q")
    assert project.cli("trust").returncode == 0
    return project.tree()


def test_a_feature_is_edited_tested_and_formatted_with_no_question_before_its_review(project, neovim):
    first_try = (
        edit("prices.py", "list[int]) ->", "list[int], percent: int = 0) ->")
        + edit("prices.py", "sum(cents)", "sum(cents) - sum(cents) * percent // 100")
        + edit("receipt.py", "list[int]) ->", "list[int], percent: int = 0) ->")
        + edit("receipt.py", "total(cents)", "total(cents, percent)")
    )
    second_try = edit("prices.py", "sum(cents) - sum(cents) * percent", "sum(cents)*(100-percent)")
    look = call("Read", file_path="prices.py") + bash("grep -rn percent *.py")
    finish = bash("ruff format prices.py") + bash(TESTS)
    before = trusted(project)
    project.model.script[:] = or_real(look, first_try, bash(TESTS), second_try, finish, say("Added."))
    nvim = neovim("prices.py")
    nvim.command(f"ask Add the discount that test_receipt.py wants. Run {TESTS} until it passes, then ruff format.")

    def is_up_for_review():
        assert "your answer" not in nvim.status and project.tree() == before
        return "To review" in nvim.panel and "working" not in nvim.status

    eventually(is_up_for_review, TIMEOUT)
    assert "tests pass" in nvim.status and nvim.text == FILES["prices.py"]
    if not os.environ.get("JOBS_URL"):
        assert "✗ exit 1" in nvim.panel and "│ FAILED (failures=1)" in nvim.panel
        assert "return sum(cents) * (100 - percent) // 100" in nvim.screen
    nvim.command("accept-all")
    nvim.has_hunks(0)
    nvim.keys(":wall<CR>")
    nvim.until(lambda: project.read("prices.py") != FILES["prices.py"])
    assert subprocess.run(TESTS.split(), cwd=project.root, capture_output=True).returncode == 0
    assert project.read("test_receipt.py") == FILES["test_receipt.py"]


def test_a_broken_test_is_shown_under_the_hunk_and_leads_to_its_line(project, neovim):
    trusted(project)
    project.model.script[:] = [edit("prices.py", "sum(cents)", "sum(cents) + 1")]
    nvim = neovim("prices.py")
    nvim.command("ask Add one.")
    nvim.until(lambda: re.search(r"sum\(cents\) \+ 1.*\n(.*\n)? *✗ \S*test_none", nvim.screen))
    nvim.choose("✗ test_receipt.Discount.test_none")  # the progress line names the test too
    nvim.until(lambda: nvim.text == FILES["test_receipt.py"])
