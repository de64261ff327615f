"""The open-task benchmark tells a right change from a wrong one, and from none."""

import pytest

from tests.benchmarks.open_tasks import FILES, JOBS, main, passes, write
from tests.support.model import edit, say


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
