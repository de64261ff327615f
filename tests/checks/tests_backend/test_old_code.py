"""A pass on the old code is the worst result."""

import json
import shutil

import pytest

from tests.support.project import require

TEST = "import { test } from 'node:test';\nimport assert from 'node:assert';\nimport { total } from '%s';\n"
TEST += "test('adds', () => { assert.equal(total(2, 3), 5) });\n"
PRICES = "export const total = (a, b) => a + b;\n"


@pytest.mark.parametrize("model_ran_them", [False, True])
def test_a_project_that_is_installed_as_a_copy(bench, model_ran_them):
    tests = "from shop.prices import total\ndef test_adds():\n    assert total(2, 3) == 5\n"
    source = "def total(a, b):\n    return a + b\n"
    bench.write({"src/shop/__init__.py": "", "src/shop/prices.py": source, "tests/test_prices.py": tests})
    shutil.copytree(bench.root / "src/shop", bench.with_python(editable=None) / "shop")
    draft = {"src/shop/prices.py": ("a + b", "a - b")}

    async def model_runs_them(backend):
        await backend.note_command(bench.view(draft), "pytest", bench.root, 0, "1 passed in 0.01s\n")

    verdict = bench.verdict(draft, first=model_runs_them if model_ran_them else None)
    assert (verdict.state, verdict.tests) == ("unchecked", None) and "pip install -e" in verdict.unchecked[0]


@pytest.mark.parametrize("can_build", [True, False])
def test_tests_that_import_a_built_copy(bench, can_build):
    require("node")
    scripts = {"test": "node --test"} | ({"build": "cp src/prices.js dist"} if can_build else {})
    bench.write(
        {
            "package.json": json.dumps({"type": "module", "main": "dist/prices.js", "scripts": scripts}),
            "src/prices.js": PRICES,
            "dist/prices.js": PRICES,
            "test/prices.test.js": TEST % "../dist/prices.js",
        }
    )
    broken, sound = bench.verdicts({"src/prices.js": ("a + b", "a - b")}, {"src/prices.js": ("a + b", "b + a")})
    assert (broken.state, sound.state) == (("problems", "clean") if can_build else ("unchecked", "unchecked"))
    assert bench.project.read("dist/prices.js") == PRICES


def test_a_built_copy_that_the_tests_do_not_import_costs_no_build(copy_bench):
    require("node")
    scripts = {"test": "node --test", "build": "false"}
    copy_bench.write(
        {
            "package.json": json.dumps({"type": "module", "main": "dist/prices.js", "scripts": scripts}),
            "src/prices.js": PRICES,
            "dist/prices.js": PRICES,
            "test/prices.test.js": TEST % "../src/prices.js",
        }
    )
    assert str(copy_bench.verdict({"src/prices.js": ("a + b", "b + a")})) == "1 test passes."


def test_a_package_that_another_imports_through_a_link(bench):
    require("node")
    bench.write(
        {
            "package.json": json.dumps({"workspaces": ["packages/*"]}),
            "packages/prices/package.json": json.dumps({"name": "prices", "type": "module", "main": "index.js"}),
            "packages/prices/index.js": PRICES,
            "packages/cart/package.json": json.dumps(
                {"name": "cart", "type": "module", "dependencies": {"prices": "*"}, "scripts": {"test": "node --test"}}
            ),
            "packages/cart/cart.test.js": TEST % "prices",
        }
    )
    (bench.root / "node_modules").mkdir()
    (bench.root / "node_modules/prices").symlink_to("../packages/prices")
    verdict = bench.verdict({"packages/prices/index.js": ("a + b", "a - b")})
    assert [test.path for test in verdict.broken_tests] == ["packages/cart/cart.test.js"]
