"""Changes that a passing run, or a failing one, is easily mistaken about."""

import pytest

PRICES = "src/shop/prices.py"
TOTAL = "def total(a, b):\n    return a + b\n"
ADDS = "from shop.prices import total\ndef test_adds():\n    assert total(2, 3) == 5\n"
SOUND, BREAKS = {PRICES: ("a + b", "b + a")}, {PRICES: ("a + b", "a - b")}
PYTEST = "[tool.pytest.ini_options]\n"


@pytest.fixture
def shop(copy_bench):
    files = {"pyproject.toml": PYTEST, "src/shop/__init__.py": "", PRICES: TOTAL, "tests/test_prices.py": ADDS}
    copy_bench.write(files | {"tests/test_other.py": "def test_other():\n    pass\n"})
    copy_bench.with_python()
    return copy_bench


def broken(verdict):
    return [test.id for test in verdict.broken_tests]


@pytest.mark.parametrize("reads", ["here / 'words/stop.txt'", "next((here / 'words').glob('*'))"])
def test_a_text_that_the_code_reads_is_tested_and_a_changelog_is_not(shop, reads):
    words = f"from pathlib import Path\nhere = Path(__file__).parent\nSTOP = ({reads}).read_text().split()\n"
    test = "from shop.stop import STOP\ndef test_stop():\n    assert 'the' in STOP\n"
    shop.write({"src/shop/stop.py": words, "src/shop/words/stop.txt": "the\n", "tests/test_stop.py": test})
    text, changelog = shop.verdicts({"src/shop/words/stop.txt": "a\n"}, {"CHANGES.md": "New\n"})
    assert broken(text) == ["tests/test_stop.py::test_stop"]
    assert (changelog.state, changelog.tests) == ("clean", None)


def test_a_document_with_doctests_is_tested(shop):
    shop.write({"pyproject.toml": f"{PYTEST}addopts = '--doctest-glob=*.md'\n", "README.md": ">>> 1 + 1\n2\n"})
    assert broken(shop.verdict({"README.md": ("\n2", "\n3")})) == ["README.md::README.md"]


def test_a_crash_after_an_old_failure_is_blamed(shop):
    old = "def test_old():\n    assert 0\n"
    shop.write({"tests/test_prices.py": f"def test_first():\n    pass\n{old}{ADDS}"})
    assert shop.verdict({PRICES: ("return a + b", "__import__('os')._exit(70)")}).state == "problems"


def test_an_old_crash_before_the_nearest_tests_leaves_it_unchecked(shop):
    crash = "def test_first():\n    pass\ndef test_crash():\n    __import__('os')._exit(70)\n"
    shop.write({"tests/test_prices.py": crash + ADDS})
    assert shop.verdict(BREAKS).state == "unchecked"


@pytest.mark.parametrize("error", ["KeyError('DATABASE_URL')", "ConnectionRefusedError(111, 'Connection refused')"])
def test_nearest_tests_that_all_fail_here_anyway_leave_it_unchecked(shop, error):
    fixture = f"import pytest\n@pytest.fixture(autouse=True)\ndef database():\n    raise {error}\n"
    shop.write({"tests/test_prices.py": fixture + ADDS + "def test_more():\n    assert total(1, 1) == 2\n"})
    verdict = shop.verdict(BREAKS)
    assert str(verdict) in ("Partly unchecked. 1 test passes.", "Not checked. Tests not run.")
    assert "even without the change" in verdict.unchecked[0]


@pytest.mark.parametrize(
    ("body", "state", "said"),
    [
        ("from shop.prices import total", "unchecked", "tests/test_basics.py cannot run here"),
        ("pass", "clean", "1 test file failed to load before too, such as tests/test_basics.py"),
    ],
)
def test_a_test_file_that_never_loads_matters_if_it_names_the_changed_code(shop, body, state, said):
    shop.write({"tests/test_basics.py": f"raise RuntimeError('old')\ndef test_basics():\n    {body}\n"})
    verdict = shop.verdict({PRICES: ("a + b", "b + a")})
    assert verdict.state == state and verdict.unchecked[0].startswith(said)


def test_a_new_test_that_needs_a_database_is_not_blamed(shop):
    new = "def test_saves():\n    raise ConnectionRefusedError(111, 'Connection refused')\n"
    assert shop.verdict({"tests/test_saves.py": new}).state == "unchecked"


def test_an_old_failure_that_moves_to_another_file_is_still_old(shop):
    tests = "def test_fine():\n    pass\ndef test_old():\n    assert 1 == 2\n"
    shop.write({"tests/test_other.py": tests})
    moved, changed = shop.verdicts(
        {"tests/test_other.py": None, "tests/test_moved.py": tests},
        {"tests/test_other.py": None, "tests/test_moved.py": tests.replace("pass", "assert 1 == 2")},
    )
    assert (moved.state, broken(changed)) == ("clean", ["tests/test_moved.py::test_fine"])


def test_the_tests_at_the_top_of_a_monorepo_run_after_the_package_s_own(copy_bench):
    package = {"pyproject.toml": PYTEST, "src/shop/__init__.py": "", PRICES: TOTAL}
    package["tests/test_own.py"] = "def test_own():\n    pass\n"
    copy_bench.write({f"packages/a/{name}": text for name, text in package.items()})
    copy_bench.write({"pyproject.toml": PYTEST, "tests/test_all.py": ADDS})
    copy_bench.with_python(editable="packages/a/src")
    sound, breaks = copy_bench.verdicts(*({f"packages/a/{PRICES}": each[PRICES]} for each in (SOUND, BREAKS)))
    assert (str(sound), broken(breaks)) == ("2 tests pass.", ["tests/test_all.py::test_adds"])


def test_an_application_in_a_subfolder_and_the_shared_file_that_it_reads(copy_bench):
    app = "import json\nLIMIT = json.load(open('../shared/limits.json'))['most']\n"
    test = "from app import LIMIT\ndef test_limit():\n    assert LIMIT == 3\n"
    copy_bench.write({"backend/requirements.txt": "", "backend/app.py": app, "backend/tests/test_app.py": test})
    copy_bench.write({"shared/limits.json": '{"most": 3}\n'})
    copy_bench.with_python(editable=None)
    for verdict in copy_bench.verdicts({"backend/app.py": ("']", "'] + 1")}, {"shared/limits.json": ("3", "4")}):
        assert broken(verdict) == ["tests/test_app.py::test_limit"]


def test_a_hang_that_the_change_causes_is_blamed(shop, monkeypatch):
    monkeypatch.setattr("lsp_agent.checks.backends.tests.suite_check._SHORTEST_HANG", 1)
    monkeypatch.setattr("lsp_agent.checks.backends.tests.suite_check._TIMES_SLOWER", 0.05)  # however busy the machine
    verdict = shop.verdict({PRICES: ("    return", "    __import__('time').sleep(999)\n    return")}, test_timeout=8)
    assert broken(verdict) == ["tests/test_prices.py"] and verdict.broken_tests[0].message.startswith("it hangs")


def test_a_change_that_makes_tests_skip_leaves_it_unchecked(shop):
    skips = "import pytest\nprices = pytest.importorskip('shop.prices')\ndef test_adds():\n    prices.total(1, 1)\n"
    shop.write({"tests/test_prices.py": skips})
    verdict = shop.verdict({PRICES: None, "src/shop/costs.py": TOTAL})
    assert str(verdict) == "Partly unchecked. 1 test passes."
    assert verdict.unchecked == ("the change keeps 1 test from running, such as tests/test_prices.py::test_adds",)


def test_removed_tests_are_mentioned_and_removing_the_last_is_not_clean(shop):
    one, deleted, emptied = shop.verdicts(
        {"tests/test_other.py": None},
        {"tests/test_other.py": None, "tests/test_prices.py": None},
        {"tests/test_other.py": None, "tests/test_prices.py": "\n"},
    )
    assert (one.state, one.unchecked) == ("clean", ("the change removes 1 test, as from tests/test_other.py",))
    assert deleted.state == "unchecked" and "leaves none to run" in deleted.unchecked[0]
    assert emptied.state == "unchecked" and "leaves pytest no test to run" in emptied.unchecked[0]


def test_a_file_that_loses_its_last_test_fails_where_the_runner_fails_it(copy_bench):
    test = "test('a', () => {});\n"
    copy_bench.write({"package.json": '{"scripts": {"test": "jest"}}', "a.test.js": test, "b.test.js": test})
    copy_bench.with_node_modules("jest")
    assert broken(copy_bench.verdict({"a.test.js": "\n"})) == ["a.test.js"]
