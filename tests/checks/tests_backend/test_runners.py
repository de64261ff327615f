"""Each real runner: a sound change passes, an old failure is not blamed, and a broken test or build is."""

import json
from pathlib import Path

import pytest

from tests.support.project import require


def assert_judges(bench, source, load_error):
    """The project has a test of `total` that passes, and one that already fails."""
    sound, broken, unloadable, again = bench.verdicts(
        {source: ("a + b", "b + a")}, {source: ("a + b", "a - b")}, {source: load_error}, {source: ("a + b", "b + a")}
    )
    assert (sound.state, sound.tests.passed, sound.tests.fixed, sound.tests.not_run) == ("clean", 1, 0, 0), sound.gaps
    assert "1 test failed without the change too" in sound.unchecked[0]
    assert ["adds" in test.id.lower() for test in broken.broken_tests] == [True], broken.gaps
    test = broken.broken_tests[0]
    assert test.message and "adds" in "".join(bench.project.read(test.path).splitlines()[test.line - 1]).lower()
    assert unloadable.state == "problems" and "boom" in "".join(test.message for test in unloadable.broken_tests)
    assert (again.state, again.tests) == ("clean", sound.tests)


PRICES = "def total(a, b):\n    return a + b\n"
UNITTEST = """
from shop.prices import total

class Prices(TestCase):
    def test_adds(self):
        "A docstring, which changes what the runner prints."
        with self.subTest(a=2):
            self.assertEqual(total(2, 3), 5)

    def test_old(self):
        self.assertEqual(1, 2)
"""


def test_pytest(bench):
    tests = (
        "from shop.prices import total\ndef test_adds():\n    assert total(2, 3) == 5\ndef test_old():\n    assert 0\n"
    )
    bench.write({"src/shop/__init__.py": "", "src/shop/prices.py": PRICES, "tests/test_prices.py": tests})
    bench.with_python()
    assert_judges(bench, "src/shop/prices.py", ("def", "int('boom')\ndef"))


def test_unittest(bench):
    tests = f"from unittest import TestCase{UNITTEST}"
    bench.write({"shop/__init__.py": "", "shop/prices.py": PRICES, "tests/test_prices.py": tests})
    bench.with_python(editable=None, pytest=False)
    assert_judges(bench, "shop/prices.py", ("def", "int('boom')\ndef"))


def test_django(bench, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", str(Path(require("django-admin")).resolve().parent.parent))
    manage = "import os\nfrom django.core import management\nos.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\n"
    bench.write(
        {
            "manage.py": manage + "management.execute_from_command_line()\n",
            "settings.py": "SECRET_KEY = 'x'\nDATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}\n",
            "shop/__init__.py": "",
            "shop/prices.py": PRICES,
            "shop/tests.py": f"from django.test import TestCase{UNITTEST}",
        }
    )
    assert_judges(bench, "shop/prices.py", ("def", "int('boom')\ndef"))


@pytest.mark.parametrize(
    ("program", "script", "imports"),
    [
        ("vitest", "eslint . && vitest --coverage", "import { test } from 'vitest';"),
        ("jest", "NODE_OPTIONS=--experimental-vm-modules jest --bail", ""),
        ("mocha", "c8 mocha --reporter spec test/*.test.js", "const test = it;"),
        ("ava", "npm run unit", "import ava from 'ava'; const test = (name, f) => ava(name, t => { f(); t.pass() });"),
        ("node", "node --test test/*.test.js", "import { test } from 'node:test';"),
    ],
)
def test_javascript(bench, program, script, imports):
    tests = f"{imports}\nimport assert from 'node:assert';\nimport {{ total }} from '../prices.js';\n"
    tests += "test('adds', () => { assert.equal(total(2, 3), 5) });\ntest('old', () => { assert.equal(1, 2) });\n"
    bench.write(
        {
            "package.json": json.dumps({"type": "module", "scripts": {"test": script, "unit": "ava"}}),
            "prices.js": "export const total = (a, b) => a + b;\n",
            "test/prices.test.js": tests,
        }
    )
    require(program)
    if program != "node":
        bench.with_node_modules(program)
    assert_judges(bench, "prices.js", ("export", "throw new Error('boom');\nexport"))


def test_go(bench):
    require("go")
    tests = 'package prices\nimport "testing"\nfunc TestOld(t *testing.T) { t.Error("old") }\n'
    tests += 'func TestAdds(t *testing.T) {\n\tif Total(2, 3) != 5 {\n\t\tt.Error("wrong")\n\t}\n}\n'
    bench.write(
        {
            "go.mod": "module example.test/shop\n\ngo 1.19\n",
            "prices/prices.go": "package prices\n\nfunc Total(a, b int) int { return a + b }\n",
            "prices/prices_test.go": tests,
        }
    )
    assert_judges(bench, "prices/prices.go", ("a + b", "boom"))


def test_cargo(bench):
    require("cargo")
    tests = "#[test]\nfn adds() { assert_eq!(shop::total(2, 3), 5); }\n#[test]\nfn old() { panic!(); }\n"
    bench.write(
        {
            "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": "pub fn total(a: i32, b: i32) -> i32 { a + b }\n",
            "tests/prices.rs": tests,
        }
    )
    assert_judges(bench, "src/lib.rs", ("a + b", "boom"))


def test_a_command_that_writes_junit_xml(bench):
    tests = "from shop import total\ndef test_adds():\n    assert total(2, 3) == 5\ndef test_old():\n    assert 0\n"
    bench.write({"src/shop.py": PRICES, "checks/test_prices.py": tests})
    bench.with_python()
    sound, broken = bench.verdicts(
        {"src/shop.py": ("a + b", "b + a")},
        {"src/shop.py": ("a + b", "a - b")},
        test_command="python -m pytest --junitxml={report} {files}",
    )
    assert str(sound) == "1 test passes.", sound.gaps
    assert [test.id for test in broken.broken_tests] == ["checks.test_prices.test_adds"]


def test_a_command_with_only_an_exit_status(bench):
    bench.write({"total.sh": "echo 5\n", "check.sh": '[ "$(sh total.sh)" = 5 ] || { echo wrong total; exit 1; }\n'})
    sound, broken = bench.verdicts({"total.sh": "echo '5'\n"}, {"total.sh": "echo 6\n"}, test_command="sh check.sh")
    assert str(sound) == "1 test passes.", sound.unchecked[0]
    assert [(test.id, test.message) for test in broken.broken_tests] == [("sh check.sh", "wrong total")]
    failing = bench.verdict({"total.sh": "echo 6\n"}, test_command="no-such-program")
    assert (failing.state, failing.tests) == ("unchecked", None) and "not found" in failing.unchecked[0]
