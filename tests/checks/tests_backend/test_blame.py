"""Only what the change breaks counts, and what did not run is said."""

import pytest

from lsp_agent.workspace.view import View

PRICES = "src/shop/prices.py"
SOUND, BREAKS = {PRICES: ("a + b", "b + a")}, {PRICES: ("a + b", "a - b")}
IMPORT = "from shop.prices import total\n"


@pytest.fixture
def shop(copy_bench):
    copy_bench.write(
        {
            "pyproject.toml": "[tool.pytest.ini_options]\naddopts = '-x'\ntestpaths = ['tests']\n",
            "src/shop/__init__.py": "",
            PRICES: "def total(a, b):\n    return a + b\n",
            "tests/test_prices.py": f"{IMPORT}def test_adds():\n    assert total(2, 3) == 5\n",
            "tests/test_other.py": "def test_other():\n    pass\n",
        }
    )
    copy_bench.packages = copy_bench.with_python()
    return copy_bench


def test_a_broken_test_is_reported_before_the_others_run(shop):
    verdict = shop.verdict(BREAKS)
    assert (str(verdict), verdict.tests.not_run) == ("Breaks 1 test.", 1)
    assert verdict.broken_tests[0].message.startswith("assert -1 == 5\n")
    assert shop.progress[0] == "Running the nearest tests (pytest)"


def test_an_ask_rule_holds_tests_back_until_there_is_a_yes(shop):
    verdict = shop.verdict(BREAKS, ask=("Tests",))
    assert verdict.tests is None and "`ask` rule" in verdict.unchecked[0]


def test_a_coverage_threshold_is_said_to_be_unchecked(shop):
    assert not shop.verdict(SOUND).unchecked
    shop.write({".coveragerc": "[report]\nfail_under = 100\n"})
    verdict = shop.verdict(SOUND)
    assert verdict.state == "clean" and "threshold was not checked" in verdict.unchecked[0]


def test_a_far_test_is_run_too_and_then_comes_first(shop):
    far = "import importlib\ndef test_far():\n"
    far += "    assert vars(importlib.import_module('shop.pri' 'ces'))['to' 'tal']('a', 'b') == 'ab'\n"
    shop.write({"tests/test_zoo.py": far, "tests/test_old.py": "def test_old():\n    assert 0\n"})
    first = shop.verdict(SOUND)
    assert [test.id for test in first.broken_tests] == ["tests/test_zoo.py::test_far"]
    shop.progress.clear()
    assert shop.verdict(SOUND).state == "problems" and "Running the other tests (pytest)" not in shop.progress


def test_a_flaky_failure_is_not_blamed(shop):
    flaky = (
        "import os\ndef test_total():\n    seen = os.path.exists('dist')\n    os.makedirs('dist/x', exist_ok=True)\n"
    )
    shop.write({"tests/test_prices.py": flaky + "    open('dist/x/y', 'w').close()\n    assert seen\n"})
    verdict = shop.verdict(SOUND)
    assert verdict.state == "clean" and "failed in only some runs" in verdict.unchecked[0]


def test_a_failure_that_needs_the_test_before_it_is_blamed(shop):
    leaks = "from shop import prices\ndef test_first():\n    prices.total(1, 1)\n"
    shop.write({"tests/test_prices.py": leaks + "def test_second():\n    assert not hasattr(prices, 'last')\n"})
    verdict = shop.verdict({PRICES: ("    return", "    global last\n    last = a\n    return")})
    assert [test.id for test in verdict.broken_tests] == ["tests/test_prices.py::test_second"]


def test_a_new_test_counts_as_fixed_only_if_it_needs_the_fix(shop):
    new = f"{IMPORT}def test_none():\n    assert total(None, 1) == 1\ndef test_same():\n    assert total(1, 1) == 2\n"
    with_fix, alone = shop.verdicts(
        {PRICES: ("a + b", "(a or 0) + b"), "tests/test_new.py": new}, {"tests/test_new.py": new}
    )
    assert str(with_fix) == "4 tests pass (1 failed before)."
    assert [test.id for test in alone.broken_tests] == ["tests/test_new.py::test_none"]


@pytest.mark.parametrize(
    ("body", "state"), [("open('absent.txt')", "problems"), ("raise OSError('getaddrinfo ENOTFOUND db')", "unchecked")]
)
def test_a_new_test_is_excused_only_if_it_needs_the_network(shop, body, state):
    assert shop.verdict({"tests/test_new.py": f"def test_new():\n    {body}\n"}).state == state


def test_an_old_failure_that_is_renamed_is_still_old(shop):
    shop.write({"tests/test_other.py": "def test_other():\n    assert 1 == 2\n"})
    assert shop.verdict({"tests/test_other.py": ("test_other", "test_another")}).state == "clean"


def test_files_outside_the_project_s_test_paths_do_not_run(shop):
    shop.write({"examples/test_prices_demo.py": f"{IMPORT}def test_demo():\n    assert total('a', 'b') == 'ab'\n"})
    assert str(shop.verdict(SOUND)) == "2 tests pass."


def test_nearest_tests_that_hang_leave_it_unchecked(shop):
    verdict = shop.verdict({PRICES: ("    return", "    while a:\n        pass\n    return")}, test_timeout=1)
    assert (verdict.state, str(verdict)) == ("unchecked", "Not checked. Tests not run.")
    assert "--test-timeout" in verdict.unchecked[0]


def test_nearest_tests_that_never_loaded_leave_it_unchecked(shop):
    shop.write({"tests/test_prices.py": f"import absent\n{IMPORT}def test_adds():\n    total(1, 1)\n"})
    verdict = shop.verdict(BREAKS)
    assert verdict.state == "unchecked" and "No module named 'absent'" in verdict.unchecked[0]


def test_a_missing_runner_leaves_it_unchecked(copy_bench):
    copy_bench.write({"a.py": "x = 1\n", "test_a.py": "def test_a():\n    pass\n"})
    copy_bench.with_python(pytest=False)
    verdict = copy_bench.verdict({"a.py": "x = 2\n"})
    assert verdict.state == "unchecked" and "pytest" in verdict.unchecked[0]


def test_when_no_test_runs(shop):
    assert shop.verdict({"README.md": "Words.\n"}).tests is None
    assert (shop.verdict(BREAKS, no_tests=True).gaps, shop.progress) == ((), [])
    shop.workspace.trusted = False
    untrusted = shop.verdict(BREAKS)
    assert (untrusted.state, untrusted.tests) == ("clean", None) and "lsp-agent trust" in untrusted.unchecked[0]


@pytest.mark.parametrize(
    ("command", "same_draft", "reused"),
    [
        ("pytest -q", True, True),
        ("uv run python -m pytest tests/ -x 2>&1 | tail -5", True, True),
        ("pytest -q", False, False),
        ("pytest -k other", True, False),
        ("pytest -q || true", True, False),
        ("echo pytest", True, False),
    ],
)
def test_the_model_s_own_run_is_not_repeated(shop, command, same_draft, reused):
    async def model_runs_it(backend):
        view = shop.view(SOUND) if same_draft else View(shop.workspace)
        await backend.note_command(view, command, shop.root, 0, "..\n77 passed in 0.01s\n")

    assert shop.verdict(SOUND, first=model_runs_it).tests.passed == (77 if reused else 2)


@pytest.mark.parametrize(("is_slow_anyway", "state"), [(True, "clean"), (False, "unchecked")])
def test_a_far_test_that_does_not_end(shop, is_slow_anyway, state):
    far = "import importlib, time\ndef test_far():\n"
    far += "    add = vars(importlib.import_module('shop.pri' 'ces'))['to' 'tal']\n"
    shop.write(
        {"tests/test_zoo.py": far + f"    while {is_slow_anyway} or add('a', 'b') != 'ab':\n        time.sleep(1)\n"}
    )
    verdict = shop.verdict(SOUND, test_timeout=12)
    assert (verdict.state, verdict.tests.passed, verdict.tests.not_run) == (state, 2, 1)


def test_a_change_that_makes_the_runner_exit_early_is_blamed(shop):
    assert shop.verdict({PRICES: ("return a + b", "__import__('os')._exit(0)")}).state == "problems"


def test_a_test_that_never_passes_alone_is_still_blamed(shop):
    shared = f"{IMPORT}seen = []\ndef test_first():\n    seen.append(total(2, 3))\n"
    shop.write({"tests/test_prices.py": shared + "def test_second():\n    assert seen == [5]\n"})
    assert [test.id for test in shop.verdict(BREAKS).broken_tests] == ["tests/test_prices.py::test_second"]


def test_a_test_whose_id_differs_in_each_run(shop):
    random = f"import os, pytest\n{IMPORT}@pytest.mark.parametrize('id', [os.urandom(4).hex()])\n"
    shop.write({"tests/test_prices.py": random + "def test_adds(id):\n    assert total(2, 3) == 5\n"})
    assert shop.verdict(BREAKS).state == "problems"


def test_tests_that_cannot_be_confined_change_no_real_package(shop, monkeypatch):
    async def why_unconfined(shadow):
        return "nothing confines here"

    monkeypatch.setattr("lsp_agent.shadow.shadow.Shadow.why_unconfined", why_unconfined)
    real = (shop.packages / "pluggy/__init__.py").read_text()
    writes = "import pluggy\ndef test_other():\n    open(pluggy.__file__, 'a').write('# patched')\n"
    assert shop.verdict({"tests/test_other.py": writes}).tests.passed
    assert (shop.packages / "pluggy/__init__.py").read_text() == real
