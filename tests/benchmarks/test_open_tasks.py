"""The open-task benchmark tells a right change from a wrong one, and from none."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.acp.driver import npm_package
from tests.benchmarks.open_tasks import FILES, JOBS, main, passes, write
from tests.support.model import ScriptedModel, call, edit, say
from tests.support.project import require


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_a_hidden_test_fails_before_and_passes_after_a_right_change(tmp_path, job):
    write(tmp_path, files := dict(FILES))
    assert not passes(tmp_path, job)
    for path, old, new in job["solution"]:
        files[path] = files.get(path, "").replace(old, new)
    write(tmp_path, files)
    assert passes(tmp_path, job)


def test_outcomes_with_a_scripted_model(tmp_path, model, capsys):
    right = edit(*JOBS["last-page"]["solution"][0])
    wrong = edit("shop/catalog.py", "word in product]", "word.lower() in product]")
    model.script[:] = [right, say("Fixed."), wrong, say("Fixed."), say("It is fine already.")]
    arguments = [str(tmp_path), "--model", "openai-compatible/scripted", "--base-url", model.url, "--tests", "off"]
    arguments += ["--job", "last-page", "--job", "search-case", "--job", "tax"]
    assert [result["outcome"] for result in main(arguments)["off"]] == ["solved", "wrong", "unchanged"]
    assert "1 wrong under a clean verdict" in capsys.readouterr().out
    assert "test_it" not in str(model.requests)
    main(arguments)
    assert len(model.requests) == 5  # a second run goes on from the stored results


def test_a_broken_test_reaches_the_model_only_with_tests_on(tmp_path, model):
    breaking = edit("shop/catalog.py", "len(products) // size", "len(products) // size + 1")
    mending = edit("shop/catalog.py", "len(products) // size + 1", "(len(products) + size - 1) // size")
    model.script[:] = [breaking, say("Fixed."), mending, say("Fixed."), breaking, say("Fixed.")]
    found = main([str(tmp_path), "--model", "openai-compatible/x", "--base-url", model.url, "--job", "last-page"])
    (on,), (off,) = found["on"], found["off"]
    assert (on["outcome"], on["requests"], off["outcome"], off["requests"]) == ("solved", 4, "wrong", 2)
    assert on["verdict"]["tests"]["passed"] and not off["verdict"].get("tests")


def test_opencode_is_judged_alike(tmp_path):
    """It runs where only loopback can be reached."""
    peers = npm_package("opencode-ai").parents[1]
    offline = [require("bwrap"), "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
    command = [*offline, sys.executable, "-m", "tests.benchmarks.test_open_tasks", tmp_path, peers]
    output = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True, timeout=300)
    assert "tests on: 1 solved" in output and "1 verdicts ran tests" in output and "opencode: 1 solved" in output


def beside_opencode(folder, peers):
    path, old, new = JOBS["last-page"]["solution"][0]
    with ScriptedModel() as model:
        model.script[:] = [edit(path, old, new), say("Fixed.")]
        model.script += [call("edit", filePath=path, oldString=old, newString=new), say("Fixed.")]
        arguments = [folder, "--model", "openai-compatible/x", "--base-url", model.url, "--opencode", peers]
        main([*arguments, "--job", "last-page", "--tests", "on", "--max-output-tokens", "200"])
    assert [(request["model"], request["max_tokens"]) for request in model.requests] == [("x", 200)] * 4
    offered = {tool["function"]["name"].lower() for request in model.requests for tool in request["tools"]}
    assert "edit" in offered and "bash" not in offered


if __name__ == "__main__":
    beside_opencode(*sys.argv[1:])
