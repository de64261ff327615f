"""A feature in several files, with its tests run until they pass."""

import subprocess
import sys

from tests.support.model import bash, call, edit, say
from tests.support.project import eventually
from tests.support.relay import PATIENCE, or_real

TESTS = f"{sys.executable} -B -m unittest -q"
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


def test_a_feature_takes_one_question(project, neovim):
    first_try = (
        edit("prices.py", "list[int]) ->", "list[int], percent: int = 0) ->")
        + edit("prices.py", "sum(cents)", "sum(cents) - sum(cents) * percent // 100")
        + edit("receipt.py", "list[int]) ->", "list[int], percent: int = 0) ->")
        + edit("receipt.py", "total(cents)", "total(cents, percent)")
    )
    second_try = edit("prices.py", "sum(cents) - sum(cents) * percent", "sum(cents) * (100 - percent)")
    look = call("Read", file_path="prices.py") + bash("grep -rn percent .")
    project.write(FILES).model.script[:] = or_real(look, first_try, bash(TESTS), second_try, bash(TESTS), say("Added."))
    nvim = neovim("prices.py")
    nvim.command(f"ask Add the discount that test_receipt.py wants, in prices.py. Run {TESTS} until it passes.")

    def questions_answered_at_the_end():
        if "<CR> on an answer" in nvim.panel:
            answered = nvim.panel.count("You answered")
            nvim.choose("2 For this task" if "2 For this task" in nvim.panel else "1 Yes")
            nvim.until(lambda: nvim.panel.count("You answered") > answered)
        return " applied in " in nvim.panel and nvim.panel.count("You answered")

    assert eventually(questions_answered_at_the_end, PATIENCE) == 1
    assert "No new errors" in nvim.panel
    assert subprocess.run(TESTS.split(), cwd=project.root, capture_output=True).returncode == 0
    assert project.read("test_receipt.py") == FILES["test_receipt.py"]
    assert nvim.buffer("prices.py") == project.read("prices.py")
