"""A verdict records what it read, and holds only while that is unchanged."""

import subprocess

import pytest

from lsp_agent.workspace.view import Stage
from tests.checks.drafts import judged, scenario

ONE, TWO = "def f(a: int) -> int:\n    return a\n", "def f(a: int, b: int) -> int:\n    return a\n"
CALLER = "from shop.lib import f\n\nf(1)\n"
SHOP = {"shop/__init__.py": "", "shop/lib.py": ONE, "other.py": "", "README.md": "", "main.go": "package main\n"}


def with_verdict(project, then):
    async def steps(_, checker):
        stage = Stage(checker.workspace, {})
        stage.write(project.root / "shop/lib.py", TWO)
        return await then(checker, stage, await checker.check(stage))

    return scenario(project.write(SHOP), steps)


@pytest.mark.parametrize(
    ("name", "is_stale"),
    [("new.py", True), ("other.py", True), ("mypy.ini", True), ("README.md", False), ("main.go", False)],
)
def test_a_file_that_it_read_makes_it_stale(project, name, is_stale):
    async def then(checker, view, verdict):
        assert not await checker.is_stale(view, verdict)
        project.write({name: CALLER})
        return await checker.is_stale(view, verdict)

    assert with_verdict(project, then) == is_stale


def test_typing_calls_for_a_new_verdict_only_where_it_is_tied_to_the_change(project):
    async def then(checker, view, verdict):
        def typed(name, text):
            checker.workspace.buffers[project.root / name] = text
            return checker.may_affect(view, verdict, project.root / name)

        assert not (typed("other.py", "x = 1  # lib\n") or typed("README.md", CALLER) or typed("main.go", "f(1)"))
        assert await checker.is_stale(view, verdict)  # so accepting checks again all the same
        assert typed("other.py", CALLER) and typed("other.py", "shop.f(1)") and typed("pyproject.toml", "")

    with_verdict(project, then)


def test_a_run_in_a_subfolder_sees_the_repository_and_what_it_tracks(project):
    project.write({**SHOP, "lib/use.py": CALLER})
    for command in (["init", "-q"], ["add", "."]):
        subprocess.run(["git", *command], cwd=project.root, check=True)
    project.write({".gitignore": "lib/\n"}).root /= "shop"
    assert judged(project, {"lib.py": TWO}) == ["problems ../lib/use.py"]
