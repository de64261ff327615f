"""Each server for real, and projects laid out in awkward ways."""

import asyncio
import os
import signal
import subprocess
import sys
import venv

import pytest

from lsp_agent.checks.backends.lsp import pool
from lsp_agent.workspace.view import Stage
from tests.checks.drafts import judged, scenario
from tests.support.project import children_of, eventually, is_running, require


def servers_of(pid):
    return [child for child, command in children_of(pid).items() if not command.startswith(("/bin/sh", "ps "))]


# The first file defines `one`, which the second passes on and the third uses as a number.
PYTHON = {
    "a.py": "one = 1\n",
    "b.py": "from a import one\n\ntwo = one\n",
    "c.py": "from b import two\n\nthree: int = two\n",
}
TYPESCRIPT = {
    "a.ts": "export const one = 1;\n",
    "b.ts": 'import { one } from "./a";\nexport const two = one;\n',
    "c.ts": 'import { two } from "./b";\nexport const three: number = two;\n',
    "tsconfig.json": '{"compilerOptions": {"lib": ["es5"], "types": []}}',
}
GO = {
    "a/a.go": "package a\n\nvar One = 1\n",
    "b/b.go": 'package b\n\nimport "m/a"\n\nvar Two = a.One\n',
    "c/c.go": 'package c\n\nimport "m/b"\n\nvar Three int = b.Two\n',
    "go.mod": "module m\n\ngo 1.21\n",
    "a/rare.go": "//go:build rare\n\npackage a\n",
}
RUST = {
    "src/a.rs": "pub type Kind = u8;\npub const ONE: Kind = 1;\n",
    "src/b.rs": "pub use crate::a::ONE as TWO;\n",
    "src/c.rs": "pub fn three() -> u8 {\n    crate::b::TWO\n}\n",
    "src/lib.rs": "#![no_std]\npub mod a;\npub mod b;\npub mod c;\n",
    "src/unlinked.rs": "\n",
    "Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n',
}
C = {"a.h": "enum { ONE = 1 };\n", "b.h": '#include "a.h"\n', "c.c": '#include "b.h"\nint three = ONE;\n'}
SERVERS = {
    "ty": (None, PYTHON, 'one = "1"\n', None),
    "pyright": ("pyright-langserver", {**PYTHON, "pyrightconfig.json": "{}"}, 'one = "1"\n', None),
    "tsc": ("tsc", TYPESCRIPT, 'export const one = "1";\n', None),
    "typescript-language-server": ("typescript-language-server", TYPESCRIPT, 'export const one = "1";\n', None),
    "gopls": ("gopls", GO, 'package a\n\nvar One = "1"\n', "a/rare.go"),
    "go": ("go", GO, 'package a\n\nvar One = "1"\n', None),
    "tsc-command": ("typescript-language-server", TYPESCRIPT, 'export const one = "1";\n', None),
    "rust-analyzer": ("rust-analyzer", RUST, "pub const ONE: bool = true;\n", "src/unlinked.rs"),
    "cargo": ("cargo", RUST, "pub const ONE: bool = true;\n", "src/unlinked.rs"),
    "clangd": ("clangd", C, "enum { UNO = 1 };\n", None),
}


@pytest.mark.parametrize("name", SERVERS)
def test_a_real_server(project, monkeypatch, name):
    program, files, breaking, overlooked = SERVERS[name]
    if program:
        require(program)
    if name == "rust-analyzer" and subprocess.run([name, "--version"], capture_output=True).returncode:
        require("rust-analyzer, rather than rustup's shim,")
    monkeypatch.setenv("GOPROXY", "off")
    first, _, third, *_ = files
    before = project.write(files).tree()

    async def steps(check, checker):
        assert await check({first: files[first] + "\n"}) == "clean"
        assert check.verdict.checkers[0] == name.removesuffix("-command")
        assert await check({first: breaking}) == f"problems {third}"
        assert await check({first: files[first] + "\n\n"}) == "clean"
        if overlooked:
            assert await check({overlooked: files[overlooked] + "\n"}) == "unchecked"
        if name not in ("rust-analyzer", "go"):  # one is too slow to start twice, and the other then gives up
            assert (await check({first: None})).startswith("problems")
        assert project.tree() == before
        project.write({first: breaking})
        assert [error.path for error in await checker.errors(project.root)] == [project.root / third]

    scenario(
        project, steps, servers={each: {"enabled": name == each} for each in ("tsc", "tsc-command", "cargo", "gopls")}
    )


def test_cargo_sees_borrows_and_is_never_clean_while_old_errors_stop_it(project):
    require("cargo")
    borrows = "pub fn f(a: &mut u8) -> (&mut u8, &mut u8) {\n    (a, a)\n}\n"
    assert judged(project.write(RUST), {"src/c.rs": borrows}) == ["problems src/c.rs"]
    assert judged(project.write({"src/c.rs": borrows}), {"src/a.rs": RUST["src/a.rs"] + "\n"}) == ["unchecked"]


def test_an_import_cycle_in_one_draft_leaves_no_trace_in_the_next(project, monkeypatch):
    require("gopls")
    monkeypatch.setenv("GOPROXY", "off")

    async def steps(check, checker):
        assert (await check({"a/a.go": 'package a\n\nimport _ "m/c"\n\nvar One = 1\n'})).startswith("problems")
        assert await check({"c/c.go": GO["c/c.go"] + "\n"}) == "clean"
        assert check.verdict.fixed == 0

    scenario(project.write(GO), steps)


def test_another_server_is_a_few_lines_of_settings(project):
    command = [require("clangd"), "--use-dirty-headers", "--background-index=false"]
    project.write({"a.m": "int one = 1;\n"})
    servers = {"objc": {"command": command, "extensions": [".m"], "language": "objective-c"}}
    assert judged(project, {"a.m": "int one = two;\n"}, servers=servers) == ["problems a.m"]


def test_nothing_of_an_untrusted_project_runs(project, monkeypatch):
    script = f"#!/bin/sh\ntouch '{project.home}/ran'\n"
    project.write({**GO, **C, "node_modules/.bin/gopls": script, "bin/clangd": script})
    for name in ("node_modules/.bin/gopls", "bin/clangd"):
        (project.root / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(project.root / "bin"))

    async def steps(check, checker):
        assert await check({"a/a.go": GO["a/a.go"] + "\n", "a.h": C["a.h"] + "\n"}) == "unchecked"
        assert "lsp-agent trust" in str(check.verdict.unchecked)

    scenario(project, steps, trusted=False)
    assert not (project.home / "ran").exists()


def test_an_excluded_file_fails_nothing_and_an_ignored_one_is_really_checked(project):
    old = 'x: int = ""\n'
    project.write({"ty.toml": '[src]\nexclude = ["out"]\n', "out/a.py": "", ".gitignore": "made.py\n", "made.py": old})
    drafts = {"out/a.py": old}, {"made.py": old + "y = 1\n"}, {"made.py": old + "y: str = 1\n"}
    assert judged(project, *drafts) == ["clean", "clean", "problems made.py"]


def test_ruff_adds_faults_but_no_style_that_the_project_did_not_ask_for(project):
    project.write({"a.py": ""})

    async def steps(check, checker):
        assert await check({"a.py": "import os\n"}) == "clean"
        for text, source in (("print(missing)\n", "ty"), ('x = "%s %s" % (1,)\n', "ruff")):
            await check({"a.py": text})
            assert [problem.source for problem in check.verdict.added] == [source]

    scenario(project, steps)


def test_changed_settings_are_judged_by_their_effect_and_never_clean(project):
    project.write({**PYTHON, "ty.toml": '[rules]\ninvalid-assignment = "ignore"\n', "bad.py": 'x: int = ""\n'})
    drafts = {"ty.toml": "\n"}, {"ty.toml": '[src]\ninclude = ["a.py"]\n', "a.py": 'one = ""\n'}
    assert judged(project, *drafts) == ["problems bad.py", "unchecked"]


def test_dependents_through_an_editable_install_in_another_root(project):
    other = project.root.parent / "app"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", other / ".venv"], check=True)
    packages = next(other.glob(".venv/lib/*/site-packages"))
    (packages / "lib.pth").write_text(f"{project.root}/lib/src\n")
    (other / "use.py").write_text("from part import one\n\ntwo: int = one\n")
    project.write({"lib/pyproject.toml": "", "lib/src/part.py": "one = 1\n"})
    drafts = [{"lib/src/part.py": text} for text in ("one = 2\n", 'one = ""\n', None)]
    drafts.append({"../app/use.py": "import msgspec\n"})  # which we have, and the project has not
    assert judged(project, *drafts, others=(other,)) == ["clean", *["problems ../app/use.py"] * 3]


def test_generated_modules_are_seen_as_they_are_now(project):
    project.write({".gitignore": "made/\n", "made/api.py": "one = 1\n", "a.py": ""})

    async def steps(check, checker):
        use = "from made.api import one\n"
        assert [await check({"new.py": use}), await check({"a.py": use})] == ["clean", "clean"]
        project.write({"made/api.py": "uno = 1\n"})
        assert await check({"a.py": use}) == "problems a.py"

    scenario(project, steps)


def test_checks_at_once_do_not_mix(project):
    async def steps(check, checker):
        return await asyncio.gather(*(check({"a.py": text}) for text in ('one = ""\n', "one = 2\n") * 2))

    assert scenario(project.write(PYTHON), steps) == ["problems c.py", "clean"] * 2


def test_servers_start_on_demand_restart_and_stop_when_idle(project, monkeypatch):
    monkeypatch.setattr(pool, "IDLE_SECONDS", 2)
    earlier = set(children_of(os.getpid()))  # other tests run in this process too

    def ours():
        return set(servers_of(os.getpid())) - earlier

    async def steps(check, checker):
        checker.warm([project.root / "notes.txt"])
        assert await check({"notes.txt": "a\n"}) == "clean"
        assert not ours()
        await check({"a.py": "one = 2\n"})
        for server in ours():
            os.kill(server, signal.SIGKILL)
        assert await check({"a.py": 'one = ""\n'}) == "problems c.py"
        await asyncio.to_thread(eventually, lambda: not ours())
        assert await check({"a.py": "one = 2\n"}) == "clean"

    scenario(project.write(PYTHON), steps)


def test_servers_die_with_us(project):
    program = """
import asyncio, pathlib
from lsp_agent.checks.checker import Checker, Settings, Workspace
async def main():
    await Checker(Workspace(pathlib.Path.cwd()), Settings()).errors(pathlib.Path.cwd())
    print(flush=True)
    await asyncio.sleep(100)
asyncio.run(main())
"""
    with subprocess.Popen([sys.executable, "-c", program], cwd=project.write(PYTHON).root, stdout=-1) as owner:
        owner.stdout.readline()
        servers = servers_of(owner.pid)
        owner.kill()
    assert len(servers) == 2
    eventually(lambda: not any(map(is_running, servers)))


def test_safe_fixes_mend_and_never_silence(project):
    venv.create(project.root / ".venv")  # or ty would offer the packages of whichever Python is on PATH
    project.write({"a.py": 'x = input() is "a"\ny: int = ""\n', "ruff.toml": 'lint.select = ["F"]\n'})
    project.write({"b.py": "print(tomllib)\n", "c.py": "only_here = 1\n", "d.py": "print(only_here)\n"})

    async def steps(check, checker):
        stage = Stage(checker.workspace, {})
        await checker.safe_fixes(stage, [project.root])
        assert [(e.path.name, e.row) for e in await checker.errors_in(stage, project.root)] == [
            ("a.py", 1),
            ("d.py", 0),
        ]
        assert "import tomllib" in stage.read(project.root / "b.py")
        assert stage.read(project.root / "a.py") == 'x = input() == "a"\ny: int = ""\n'

    scenario(project, steps)
