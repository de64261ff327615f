"""A language server is asked about fewer files only where no other file can see the change."""

import asyncio
from pathlib import Path

import pytest

from lsp_agent.checks.backends.lsp import reports
from lsp_agent.checks.project.files import Files
from lsp_agent.checks.reach import reach_of
from lsp_agent.workspace.draft import FileDraft
from lsp_agent.workspace.workspace import Workspace
from tests.checks.drafts import judged, scenario
from tests.support.project import require

METHOD = "class A:\n    def f(self) -> int:\n        {}\n"
HIDDEN = [
    ("a.py", METHOD, "return 1", "b = [self.c]\n        return len(b)"),
    ("a.py", "{}\nA = 1\n", "# One.", "# Two."),
    ("a.ts", "export class A {{ f(): number {{ return {} }} }}", "1", "2"),
    ("a.tsx", "export const f = (): number => {};", "1", "2"),
    ("a.go", "package a\nfunc F() int {{ return {} }}\n", "1", "2"),
]
VISIBLE = [
    ("a.py", "def f():\n    return {}\n", "1", "''"),
    ("a.py", "def f(a: int{}) -> int:\n    return 1\n", "", " = 1"),
    ("a.py", "{}def f() -> int:\n    return 1\n", "", "@cache\n"),
    ("a.py", "A = []  {}\n", "", "# type: list[int]"),
    ("a.py", "class A:\n    b = 1\n{}c = 1\n", "", "    "),
    ("a.py", METHOD, "b = 1\n        self.c = b", "b = ''\n        self.c = b"),
    ("a.py", METHOD, "return 1", "for self.b in 'c': return 1"),
    ("a.py", METHOD, "return 1", "with open('b') as self.c: return 1"),
    ("a.py", METHOD, "return 1", "global b; b = 1"),
    ("a.py", METHOD, "return 1", "yield 1"),
    ("a.py", METHOD, "return 1", "from . import b"),
    ("a.py", METHOD, "return 1", "..."),
    ("a.py", METHOD, "return 1", "return ("),
    ("a.ts", "export function f() {{ return {} }}", "1", "''"),
    ("a.ts", "export class A {{ b; constructor() {{ this.b = {} }} }}", "1", "''"),
    ("a.ts", "export function f(): void {{ {} }}", "import('b')", ""),
    ("a.ts", "{}\nexport {{}}", "/// <reference lib='dom' />", ""),
    ("a.js", "export function f() {{ return {} }}", "1", "''"),
    ("a.go", "{}\n\npackage a\n", "//go:build linux", "//go:build windows"),
    ("a.go", 'package a\n// int {};\nimport "C"\n', "b", "c"),
    ("a.rs", "fn f() -> impl Sized {{ {} }}", "1", "2"),
]


@pytest.mark.parametrize("case", HIDDEN + VISIBLE)
def test_what_other_files_can_see(tmp_path, case):
    name, template, old, new = case
    path = Path(tmp_path, name)
    changed = {path: FileDraft.between(path, template.format(old), template.format(new))}
    assert reach_of(changed, [path], Files(Workspace(tmp_path), {})) == ({path} if case in HIDDEN else None)


@pytest.mark.parametrize("checker", ["ty", "pyright"])
def test_edits_in_bodies_and_in_signatures_take_turns(project, checker):
    settings = {"ty.toml": ""} if checker == "ty" else {"pyrightconfig.json": "{}"}
    require(checker)
    lib = "def f(a: int) -> int:\n    return a\n"
    helper, user = "def g() -> int:\n    return 1\n", "from test_helper import g\n\ng()\n"
    caller = "from lib import f\n\nf(1)\n"
    project.write({**settings, "lib.py": lib, "caller.py": caller, "test_helper.py": helper, "test_user.py": user})
    assert judged(
        project,
        {"lib.py": lib.replace("return a", "return str(a)")},
        {"lib.py": lib.replace("a: int", "a: int, b: int")},
        {"lib.py": lib.replace("return a", "return -a"), "test_new.py": caller.replace("1", "")},
        {"test_helper.py": helper.replace("g()", "g(a: int)")},
        {"lib.py": lib.replace("return a", "return -a")},
    ) == ["problems lib.py", "problems caller.py", "problems test_new.py", "problems test_user.py", "clean"]


def test_a_fix_in_a_body_is_counted(project):
    project.write({"ty.toml": "", "lib.py": "def f() -> int:\n    return ''\n"})

    async def steps(check, _):
        return await check({"lib.py": "def f() -> int:\n    return 1\n"}), check.verdict.fixed

    assert scenario(project, steps) == ("clean", 1)


def test_a_verdict_on_a_body_does_not_wait_for_the_whole_base(project, monkeypatch):
    project.write({"lib.py": "def f() -> int:\n    return 1\n"})

    async def steps(check, checker):
        started, of_project = asyncio.Event(), reports.of_project

        async def never_answers(*_):
            monkeypatch.setattr(reports, "of_project", of_project)
            started.set()
            await asyncio.Future()

        monkeypatch.setattr(reports, "of_project", never_answers)
        checker.warm([project.root / "lib.py"])
        await started.wait()
        return await asyncio.wait_for(check({"lib.py": "def f() -> int:\n    return a\n"}), 60)

    assert scenario(project, steps) == "problems lib.py"


def test_a_go_body_can_break_another_file_of_its_package(project):
    require("gopls")
    function = "package a\n\nfunc f() int { return 1 }\n"
    project.write({"go.mod": "module a\n\ngo 1.19\n", "a.go": function, "b.go": "package a\n\nvar B = f()\n"})
    assert "b.go" in judged(project, {"a.go": function.replace("1", "B")})[0].split()
