import pytest

from lsp_agent.agent.weakened import weakened_tests
from lsp_agent.workspace.view import Stage
from lsp_agent.workspace.workspace import Workspace
from tests.support.model import bash, edit, say

CHECK = "echo saw $(cat value); grep -q 3 value"
FLAGS = ["--apply", "--verify", CHECK]


def test_the_model_gets_each_failure_until_the_command_passes(project):
    turns = edit("value", "1", "2"), say("Try."), edit("value", "2", "3"), say("Now.")
    done = project.write({"value": "1\n"}).run(*turns, flags=FLAGS)
    assert (done.returncode, done.result["text"]) == (0, "Now.")
    assert "saw 1" in project.model.requests[0]["messages"][-1]["content"]
    assert "saw 2" in project.model.requests[2]["messages"][-1]["content"]
    assert "-1\n+3\n" in done.result["proposal"]["diff"]


def test_the_run_fails_while_the_command_does(project):
    done = project.write({"value": "1\n"}).run(edit("value", "1", "2"), flags=FLAGS)
    assert done.returncode == 1 and "still fails" in done.result["text"]


def test_it_runs_on_the_draft_and_the_model_may_run_it_too(project):
    done = project.write({"value": "1\n"}).run(edit("value", "1", "3"), bash(CHECK), flags=["--verify", CHECK])
    assert (done.returncode, done.result["proposal"]["applied"], project.read("value")) == (0, False, "1\n")
    assert "saw 3" in project.model.results[1]


def test_the_result_points_out_a_test_that_was_weakened(project):
    project.write({"value": "3\n", "test_a.py": "def test_a():\n    assert 1 == 2\n"})
    done = project.run(edit("test_a.py", "1 == 2", "True"), flags=FLAGS)
    assert done.result["weakened_tests"] == ["test_a.py: changes or removes `assert 1 == 2`"]


def test_and_one_that_a_command_emptied(project):
    project.write({"value": "3\n", "test_a.py": "def test_a():\n    assert 1 == 2\n"})
    done = project.run(bash("echo > test_a.py"), flags=[*FLAGS, "--allow", "Bash"])
    assert done.result["weakened_tests"] == ["test_a.py: deletes test_a"]


def test_a_new_command_counts_as_an_attempt(project):
    turns = bash("echo 2 > value"), say("Try."), bash("echo 3 > value"), say("Now.")
    done = project.write({"value": "1\n"}).run(*turns, flags=[*FLAGS, "--allow", "Bash"])
    assert (done.returncode, done.result["text"]) == (0, "Now.")


PYTHON = "def test_a():\n    assert f() == 1\n\n\ndef test_b():\n    assert g()\n"


@pytest.mark.parametrize(
    ("name", "old", "new", "found"),
    [
        ("tests/test_x.py", PYTHON, PYTHON.split("\n\n\n")[0], "deletes test_b"),
        ("tests/test_x.py", PYTHON, None, "deletes test_a, test_b"),
        ("x_test.py", PYTHON, "@pytest.mark.skip\n" + PYTHON, "skips a test"),
        ("test_x.py", PYTHON, PYTHON.replace("assert g", "# assert g"), "changes or removes `assert g()`"),
        ("a.spec.ts", "it('adds', () => {})\n", "it.skip('adds', () => {})\n", "skips a test"),
        ("a_test.go", "func TestA(t *testing.T) {\n}\n", "func TestA(t *testing.T) {\nt.Skip()\n}\n", "skips a test"),
        ("src/lib.rs", "#[test]\nfn adds() {}\n", "\n", "deletes adds"),
        ("test_x.py", PYTHON, PYTHON + "\n\ndef test_c():\n    assert h()\n", None),
        ("contest.py", PYTHON, "", None),
    ],
)
def test_ways_of_weakening(project, name, old, new, found):
    stage = Stage(Workspace(project.write({name: old}).root), {})
    stage.delete(project.root / name) if new is None else stage.write(project.root / name, new)
    assert weakened_tests(stage) == ((f"{name}: {found}",) if found else ())
