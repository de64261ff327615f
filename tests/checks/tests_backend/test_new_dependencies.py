"""A dependency that is listed and not installed yet breaks no test. One that is not listed does."""

import json

import pytest

from tests.support.project import require

MANIFEST = '[project]\nname = "shop"\ndependencies = []\n[tool.setuptools]\npy-modules = ["prices"]\n'


def test_python(copy_bench):
    tests = "from prices import total\ndef test_adds():\n    assert total == 5\n"
    copy_bench.write({"pyproject.toml": MANIFEST, "src/prices.py": "total = 5\n", "tests/test_prices.py": tests})
    copy_bench.with_python()
    importing = {"src/prices.py": "import yaml\ntotal = 5\n"}
    listed, unlisted, own = copy_bench.verdicts(
        importing | {"pyproject.toml": ("[]", '["PyYAML>=6"]')}, importing, {"src/prices.py": None}
    )
    assert (listed.state, unlisted.state, own.state) == ("unchecked", "problems", "problems")
    assert "`yaml`, which is not installed" in listed.unchecked[0]


@pytest.mark.parametrize(
    ("script", "header"),
    [("node --test", "import { test } from 'node:test';"), ("vitest run", "import { test } from 'vitest';")],
)
def test_javascript(copy_bench, script, header):
    require("node")
    manifest = {"type": "module", "scripts": {"test": script}}
    tests = header + "\nimport { total } from '../prices.js';\ntest('adds', () => { total.toFixed() });\n"
    source = "export const total = 5;\n"
    copy_bench.write({"package.json": json.dumps(manifest), "prices.js": source, "test/prices.test.js": tests})
    if script.startswith("vitest"):
        copy_bench.with_node_modules("vitest")
    importing = {"prices.js": "import 'big-bird';\n" + source}
    listing = {"package.json": json.dumps(manifest | {"dependencies": {"big-bird": "1"}})}
    listed, unlisted = copy_bench.verdicts(importing | listing, importing)
    assert (listed.state, unlisted.state) == ("unchecked", "problems")
    assert "`big-bird`, which is not installed" in listed.unchecked[0]


@pytest.mark.parametrize(
    ("runner", "package", "settings"),
    [
        ("jest", "ts-jest", {"preset": "ts-jest"}),
        ("jest", "@swc/jest", {"transform": {"js$": "@swc/jest"}}),
        ("jest", "jest-environment-jsdom", {"testEnvironment": "jsdom"}),
        ("vitest", "happy-dom", {"test": {"globals": True, "environment": "happy-dom"}}),
    ],
)
def test_a_package_that_the_runner_is_told_to_load(copy_bench, runner, package, settings):
    require("node")
    manifest, config = {"scripts": {"test": runner}}, f"{runner}.config.mjs"
    old = {"test": {"globals": True}} if runner == "vitest" else {}
    files = {config: f"export default {json.dumps(old)};\n", "prices.test.js": "test('adds', () => {});\n"}
    copy_bench.write({"package.json": json.dumps(manifest), **files})
    copy_bench.with_node_modules(runner)
    loading = {config: f"export default {json.dumps(settings)};\n"}
    listing = {"package.json": json.dumps(manifest | {"devDependencies": {package: "1"}})}
    listed, unlisted = copy_bench.verdicts(loading | listing, loading)
    assert (listed.state, unlisted.state) == ("unchecked", "problems")
    if runner == "jest":
        assert package in unlisted.tests.broken[0].message.splitlines()[0]
    assert any(f"`{package}`, which is not installed" in line for line in listed.unchecked)
