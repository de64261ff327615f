"""A test that fails only some of the time is not blamed, however its first runs happen to fall."""

import pytest

from tests.support.project import require

PRICES = "def total(a, b):\n    return a + b\n"
SOUND = {"prices.py": ("a + b", "b + a")}
# The test fails the first two times that it runs on the draft. Its count is in an ignored folder, which lasts.
FAILS_TWICE = """\
import os, unittest
def fails():
    if 'b + a' not in open('prices.py').read():
        return False
    os.makedirs('dist', exist_ok=True)
    with open('dist/runs', 'a') as runs:
        runs.write('x')
    return os.path.getsize('dist/runs') <= 2
"""
IN_EACH_RUN = "class Test(unittest.TestCase):\n    def test_total(self):\n        assert not fails()\n"
AT_IMPORT = "random = fails()\ndef test_total():\n    assert not random\n"
STEADY = "def test_steady():\n    pass\n"


def assert_is_not_blamed(verdict):
    assert verdict.state == "clean" and "failed in only some runs" in verdict.unchecked[0]


@pytest.mark.parametrize(
    ("test", "with_pytest"),
    [(IN_EACH_RUN + STEADY, True), (AT_IMPORT + STEADY, True), (IN_EACH_RUN + "    def test_steady(_): ...\n", False)],
    ids=["pytest", "at import", "unittest"],
)
def test_two_failures_are_not_enough(copy_bench, test, with_pytest):
    copy_bench.write({"prices.py": PRICES, "test_prices.py": FAILS_TWICE + test})
    copy_bench.with_python(editable=None, pytest=with_pytest)
    assert_is_not_blamed(copy_bench.verdict(SOUND))


def test_many_failures_with_one_flaky_cause_are_not_blamed(copy_bench):
    tests = "".join(f"def test_{number}():\n    assert not random\n" for number in range(6))
    copy_bench.write({"prices.py": PRICES, "test_prices.py": f"{FAILS_TWICE}random = fails()\n{tests}{STEADY}"})
    copy_bench.with_python(editable=None)
    assert_is_not_blamed(copy_bench.verdict(SOUND))


def test_a_file_that_fails_to_load_only_at_times_is_not_blamed(copy_bench):
    files = {"test_prices.py": f"{FAILS_TWICE}assert not fails()\n{STEADY}", "test_prices_too.py": STEADY}
    copy_bench.write({"prices.py": PRICES, **files})
    copy_bench.with_python(editable=None)
    assert_is_not_blamed(copy_bench.verdict(SOUND))


def test_a_flaky_test_is_not_blamed_along_with_a_broken_one(copy_bench):
    broken = "def test_source():\n    assert 'a + b' in open('prices.py').read()\n"
    copy_bench.write({"prices.py": PRICES, "test_prices.py": FAILS_TWICE + IN_EACH_RUN + broken})
    copy_bench.with_python(editable=None)
    assert [test.id for test in copy_bench.verdict(SOUND).tests.broken] == ["test_prices.py::test_source"]


def test_a_flaky_fixture_that_lasts_for_the_session_is_not_blamed(copy_bench):
    fixture = "import pytest\n@pytest.fixture(scope='session')\ndef down():\n    return fails()\n"
    test = FAILS_TWICE.replace("<= 2", "<= 3") + fixture + "def test_total(down):\n    assert not down\n"
    copy_bench.write({"prices.py": PRICES, "test_prices.py": test + STEADY})
    copy_bench.with_python(editable=None)
    assert_is_not_blamed(copy_bench.verdict(SOUND))


def test_a_failure_whose_repeats_run_out_of_time_is_left_open(copy_bench):
    # It fails at once in its first two runs on the draft, and is slow from then on.
    script = "grep -q 'a + b' prices.py && exit; mkdir -p dist; echo >> dist/n; [ $(wc -l < dist/n) -gt 2 ] && sleep 60"
    copy_bench.write({"prices.py": PRICES, "check.sh": script})
    verdict = copy_bench.verdict(SOUND, test_command="sh check.sh", test_timeout=4)
    assert verdict.state == "unchecked" and "no time to see whether the change is why" in verdict.unchecked[0]


@pytest.mark.parametrize("with_pytest", [True, False])
def test_a_steady_failure_needs_no_more_starts_of_the_runner(copy_bench, caplog, with_pytest):
    test = "class Test{}(unittest.TestCase):\n    def test_total(self):\n        assert prices.total(2, 3) == 5\n"
    tests = "import unittest, prices\n" + "".join(map(test.format, range(5)))
    copy_bench.write({"prices.py": PRICES, "test_prices.py": tests})
    copy_bench.with_python(editable=None, pytest=with_pytest)
    caplog.set_level("INFO", "lsp_agent.checks.backends.tests.execution")
    assert copy_bench.verdict({"prices.py": ("a + b", "a - b")}).state == "problems"
    assert sum(": status " in message for message in caplog.messages) == 3


def test_a_test_that_fails_only_the_first_time_in_each_process_is_blamed(copy_bench):
    test = "import prices\ndef test_total():\n    assert prices.total(2, 3) == 5\n"
    copy_bench.write({"prices.py": PRICES, "test_prices.py": test})
    copy_bench.with_python(editable=None)
    late = "seen = []\ndef total(a, b):\n    seen.append(a)\n    return a + b if seen[1:] else 0\n"
    assert copy_bench.verdict({"prices.py": late}).state == "problems"


def test_a_pass_on_the_base_that_go_has_cached_is_not_taken_for_a_second(copy_bench):
    require("go")
    # It passes only in its second run, which is the first on the base. Go does not see what `sh` reads.
    counts = "mkdir -p dist; echo >> dist/runs; [ $(wc -l < dist/runs) = 2 ]"
    test = 'package prices\nimport ("os/exec"; "testing")\nfunc TestSteady(t *testing.T) {}\n'
    test += (
        f'func TestTotal(t *testing.T) {{ if exec.Command("/bin/sh", "-c", "{counts}").Run() != nil {{ t.Fail() }} }}\n'
    )
    copy_bench.write({"go.mod": "module shop\n\ngo 1.19\n", "a.go": "package prices\n", "a_test.go": test})
    assert_is_not_blamed(copy_bench.verdict({"a.go": "package prices\n\nvar A = 1\n"}))
