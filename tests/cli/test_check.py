"""`lsp-agent check`, and tests in the verdict of the other commands."""

import json
import os

import pytest

from tests.support.model import edit, say
from tests.support.project import COMMAND

PRICES = "def total(a: int, b: int) -> int:\n    return a + b\n"
TESTS = """import unittest

from prices import total


class Prices(unittest.TestCase):
    def test_adds(self):
        self.assertEqual(total(2, 3), 5)
"""
TRUST = ["--trust", "--allow", "Tests"]


@pytest.fixture
def shop(project):
    project.write({"prices.py": PRICES, "test_prices.py": TESTS, ".gitignore": "__pycache__\n", "logo.png": b"\0\1"})
    project.git("init", "-q", "-b", "main")
    project.git("add", ".")
    project.git("commit", "-qm", "Start")
    return project


def test_a_broken_test_is_shown_with_its_output_and_nothing_is_stored(shop):
    assert shop.cli("check", *TRUST).stdout == "Nothing has changed since HEAD.\n"
    shop.write({"prices.py": PRICES.replace("a + b", "a - b"), "logo.png": b"\0\2"})
    done = shop.cli("check", *TRUST, "--sarif", "../out.sarif")
    assert done.returncode == 3 and "Breaks 1 test." in done.stdout.splitlines()[0]
    assert "test_prices.Prices.test_adds: AssertionError: -1 != 5" in done.stdout and "line 8" in done.stdout
    (result,) = json.loads((shop.root.parent / "out.sarif").read_text())["runs"][0]["results"]
    place = result["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == ("test_prices.py", 7)
    assert (shop.cli("proposals", "--json").stdout, shop.model.requests) == ("[]\n", [])
    assert shop.cli("check", *TRUST, "--no-tests").returncode == 0


def test_since_takes_in_commits_and_untracked_files_and_sarif_has_columns(shop):
    shop.git("checkout", "-qb", "work")
    shop.write({"prices.py": PRICES + "\n\nprint('😀', absent)\n"}).git("commit", "-qam", "Slip")
    shop.write({"new.py": "x = 1\n"})
    assert shop.cli("check").returncode == 0
    done = shop.cli("check", "--since", "main", "--json", "--sarif", "../out.sarif")
    proposal = done.result["proposal"]
    assert (done.returncode, [hunk["path"] for hunk in proposal["hunks"]]) == (3, ["new.py", "prices.py"])
    (result,) = json.loads((shop.root.parent / "out.sarif").read_text())["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["region"] == {"startLine": 5, "startColumn": 13}
    assert shop.cli("check", "--since", "absent").returncode == 2


def test_a_deleted_module_breaks_its_users(shop):
    (shop.root / "prices.py").unlink()
    assert shop.cli("check", *TRUST).returncode == 3


def test_it_says_why_tests_did_not_run(shop):
    done = shop.write({"prices.py": PRICES.replace("a + b", "a - b")}).cli("check")
    assert done.returncode == 0 and "Tests not run.\n  tests run only in a trusted workspace" in done.stdout


def test_before_the_first_commit_and_outside_git(project):
    project.write({"a.py": "print(absent)\n"})
    assert project.cli("check").returncode == 2
    project.git("init", "-q")
    assert project.cli("check").returncode == 3


def test_as_a_pre_commit_hook(shop):
    hook = shop.root / ".git/hooks/pre-commit"
    hook.write_text(f"#!/bin/sh\n{' '.join(COMMAND)} check {' '.join(TRUST)} >../said\n")
    os.chmod(hook, 0o755)
    shop.write({"prices.py": PRICES.replace("a + b", "b + a")}).git("commit", "-qam", "Swap")
    assert "1 test passes." in (shop.root.parent / "said").read_text()


def test_the_model_repairs_a_broken_test_before_the_user_looks(shop):
    turns = edit("prices.py", "a + b", "a - b"), say("Done."), edit("prices.py", "a - b", "b + a"), say("Now.")
    done = shop.run(*turns, flags=TRUST)
    assert (done.returncode, done.result["proposal"]["check"]["tests"]["passed"]) == (0, 1)
    assert "-1 != 5" in shop.model.requests[2]["messages"][-1]["content"]
    assert "Running the nearest tests (unittest)" in str(done.events)


def test_a_patch_s_verdict_as_json(shop):
    shop.write({"prices.py": PRICES.replace("a + b", "a - b")})
    (shop.root.parent / "a.patch").write_text(shop.git("diff"))
    shop.git("checkout", ".")
    done = shop.cli("accept", "--patch", "../a.patch", "--json", *TRUST)
    assert (done.returncode, len(done.result["proposal"]["check"]["tests"]["broken"])) == (3, 1)
    assert shop.cli("accept", "--json").returncode == 2


@pytest.mark.parametrize("change", ["binary", "deleted binary", "mode", "deleted script", "link"])
def test_a_change_that_is_not_one_of_lines_is_tested(shop, change):
    reads = """
    def test_files(self):
        self.assertEqual(open("current", "rb").read(), b"\\0\\1")
        __import__("subprocess").run("./setup", check=True)
"""
    shop.write({"test_prices.py": TESTS + reads, "setup": "#!/bin/sh\n"})
    logo, script, link = (shop.root / name for name in ("logo.png", "setup", "current"))
    script.chmod(0o755)
    link.symlink_to("logo.png")
    shop.write({"test_logo.py": 'import unittest\n\nLOGO = "logo.png"\n'})
    shop.git("add", ".")
    shop.git("commit", "-qm", "Read files")
    {
        "binary": lambda: logo.write_bytes(b"\0\2"),
        "deleted binary": logo.unlink,
        "mode": lambda: script.chmod(0o644),
        "deleted script": script.unlink,
        "link": lambda: (link.unlink(), link.symlink_to("prices.py")),
    }[change]()
    done = shop.cli("check", *TRUST)
    assert done.returncode == 3 and "Breaks 1 test." in done.stdout, done.stdout + done.stderr


def test_an_old_error_that_moves_to_another_file_is_not_new_but_a_copy_of_it_is(shop):
    old = "def label() -> str:\n    return absent\n"
    shop.write({"old.py": f"X = 1\n\n\n{old}"}).git("add", ".")
    shop.git("commit", "-qm", "Slip")
    shop.write({"prices.py": f"{PRICES}\n\n{old}"})
    assert shop.cli("check").returncode == 3
    shop.write({"old.py": "X = 1\n"})
    done = shop.cli("check")
    assert done.returncode == 0 and done.stdout.startswith("No new errors")
