"""Real toolchains see the draft, go back to the disk's code, and build only what has changed."""

import json
import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest

from lsp_agent.process.children import child_environment
from lsp_agent.shadow.visit import Doubt
from tests.shadow.driver import driving, in_a_loop, sh
from tests.support.project import require

OURS = site.getsitepackages()[0]  # has pytest, pip and setuptools, so that nothing is downloaded
PYPROJECT = """
[project]
name = "shop"
version = "1"
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"
[tool.setuptools]
"""
# setuptools names the first folder in a .pth file, and the second in a finder that it writes.
LAYOUTS = {"src": 'package-dir = {"" = "src"}\npackages = ["shop"]', "lib": 'package-dir = {"shop" = "lib/shop"}'}


async def passes_only_on_the_draft(d, command, name, old, new, **options):
    """The command fails on the disk's code. Returns its output on the draft, and on the same draft again."""
    text = (d.root / name).read_text()
    outputs = []
    for draft, passes in ((text, False), (text.replace(old, new), True), (text.replace(old, new), True), (text, False)):
        await d.write(name, draft)
        outputs.append(await d.run(command, **options))
        assert (d.done.status == 0) == passes, outputs[-1]
        assert d.done.doubts == ()
    return outputs[1:3]


def python_project(project, layout, environment, installer, *options):
    project.write(
        {
            "pyproject.toml": PYPROJECT + LAYOUTS[layout],
            f"{layout}/shop/__init__.py": "BIRD = 'heron'\n",
            "tests/test_shop.py": "import shop\n\ndef test_bird():\n    assert shop.BIRD == 'egret'\n",
        }
    )
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    python = environment / "bin/python"
    (next(environment.glob("lib/*/site-packages")) / "tools.pth").write_text(OURS + "\n")
    install = {"pip": [python, "-m", "pip", "install"], "uv": [require("uv"), "pip", "install", "--python", python]}
    flags = ["-q", "--no-build-isolation", "--no-index", "--no-deps", *options]
    subprocess.run([*install[installer], *flags, "."], cwd=project.root, env=project.env, check=True)


@pytest.mark.parametrize(
    ("installer", "layout", "place", "confined"),
    [("pip", "src", ".venv", True), ("uv", "lib", ".venv", False), ("uv", "lib", "../elsewhere", False)],
)
@in_a_loop
async def test_pytest_with_an_editable_install(project, kind, installer, layout, place, confined):
    environment = (project.root / place).resolve()
    python_project(project, layout, environment, installer, "-e")
    env = {**child_environment(), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    # With -E, Python ignores the variables that help a copy, so the environment itself must lead there.
    command = f"{place}/bin/python -E" if place == ".venv" else f"{environment}/bin/python"
    async with driving(project.root, kind) as d:
        options = {"env": env, "confined": confined, "readable": [Path(OURS)]}
        command += f" -m pytest -q && stat -c %y {layout}/shop/__pycache__/*"
        first, again = await passes_only_on_the_draft(
            d, command, f"{layout}/shop/__init__.py", "heron", "egret", **options
        )
        assert first.splitlines()[-1] == again.splitlines()[-1]
    assert not list(project.root.glob("*/shop/__pycache__"))


@in_a_loop
async def test_an_install_that_no_edit_reaches_is_named(project):
    python_project(project, "src", project.root / ".venv", "uv")
    async with driving(project.root, "copy") as d:
        await d.run("true")
        assert d.done.doubts == (
            Doubt("shop is installed as a copy, not editable, so Python may import old code", True),
        )


@in_a_loop
async def test_a_script_that_names_the_real_folder_is_named_or_fails(project):
    project.write({"a": "disk\n", "run.sh": f"cat '{project.root}/a'\n"})
    async with driving(project.root, "copy") as d:
        await d.write("a", "draft\n")
        await d.run("sh run.sh", confined=False)
        assert "run.sh holds the real folder's path" in d.done.doubts[0].cause
        assert "disk" not in await d.run("sh run.sh") and d.done.status != 0


@in_a_loop
async def test_so_is_one_that_names_it_from_the_home_folder(project):
    project.write({"../home/shop/run.sh": "cd ~/shop\n"})
    async with driving(project.home / "shop", "copy") as d:
        await d.run("true", confined=False)
        assert "run.sh holds the real folder's path" in d.done.doubts[0].cause


@in_a_loop
async def test_vitest_in_npm_workspaces(project, kind):
    installed = Path(require("vitest")).parents[1]
    test = "import { test, expect } from 'vitest'\nimport { bird } from '@shop/lib'\n"
    project.write(
        {
            "package.json": json.dumps({"workspaces": ["packages/*"], "scripts": {"test": "vitest run"}}),
            "packages/lib/package.json": json.dumps({"name": "@shop/lib", "type": "module", "main": "index.js"}),
            "packages/lib/index.js": "export const bird = 'heron'\n",
            "packages/app/package.json": json.dumps({"name": "@shop/app", "type": "module"}),
            "packages/app/app.test.js": test + "test('bird', () => expect(bird).toBe('egret'))\n",
        }
    )
    sh(project, "npm install --offline --no-audit --no-fund --silent")
    shutil.copytree(installed, project.root / "node_modules", symlinks=True, dirs_exist_ok=True, copy_function=add)
    async with driving(project.root, kind) as d:
        await passes_only_on_the_draft(d, "npm test", "packages/lib/index.js", "heron", "egret")
        assert "results.json" in await d.run("find node_modules/.vite")
    assert not (project.root / "node_modules/.vite").exists()


def add(source, target):
    if not os.path.exists(target):
        shutil.copy2(source, target)


@in_a_loop
async def test_go(project, kind, go_cache):
    project.write(
        {
            "go.mod": "module shop\n\ngo 1.21\n",
            "shop.go": 'package shop\n\nconst Bird = "heron"\n',
            "shop_test.go": 'package shop\n\nimport "testing"\n\n'
            'func TestBird(t *testing.T) {\n\tif Bird != "egret" {\n\t\tt.Fail()\n\t}\n}\n',
        }
    )
    async with driving(project.root, kind) as d:
        command = f"GOCACHE={go_cache} go test -vet=off ./..."
        _, again = await passes_only_on_the_draft(d, command, "shop.go", "heron", "egret", writable=[go_cache])
        assert "(cached)" in again
        assert await d.run("go build ./... && ls $(go env GOCACHE)/README") and d.done.status == 0


@pytest.fixture(scope="session")
def go_cache(tmp_path_factory):
    """Shared, since compiling the standard library for each set-up would take minutes."""
    require("go")
    return tmp_path_factory.mktemp("go-cache")


@in_a_loop
async def test_cargo(project, kind):
    require("cargo")
    test = '#[test]\nfn bird() { assert_eq!(BIRD, "egret"); }\n'
    project.write(
        {
            "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": 'pub const BIRD: &str = "heron";\n' + test,
        }
    )
    async with driving(project.root, kind) as d:
        await d.sh("cargo generate-lockfile")
        first, again = await passes_only_on_the_draft(d, "cargo test --lib", "src/lib.rs", "heron", "egret")
        assert "Compiling" in first and "Compiling" not in again
        await d.sh("cargo build")
        assert d.changed() == {}
    assert not (project.root / "target").exists()


@in_a_loop
async def test_make(project, kind):
    require("make"), require("cc")
    project.write(
        {
            ".gitignore": "*.o\nmain\n",
            "Makefile": "check: main\n\t@./main\nmain: main.o status.o\n",
            "main.c": "int status(void);\nint main(void) { return status(); }\n",
            "status.c": "int status(void) { return 1; }\n",
        }
    )
    sh(project, "make main")
    before = project.tree()
    async with driving(project.root, kind) as d:
        first, _ = await passes_only_on_the_draft(d, "make", "status.c", "1", "0")
        assert "status.c" in first and "main.c" not in first
    assert project.tree() == before
