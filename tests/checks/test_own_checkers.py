"""The project's own checkers and formatters decide, in its own version, configuration and scope."""

import asyncio
import os
import sys
import venv
from pathlib import Path

import pytest

from lsp_agent.workspace.view import Stage
from tests.checks.drafts import judged, scenario
from tests.support.project import require

ONE, TWO = "def f(a: int) -> int:\n    return a\n", "def f(a: int, b: int) -> int:\n    return a\n"
UNTYPED, WRONG = "def f(a):\n    return a\n", 'x: int = ""\n'
CALLER = "from shop.lib import f\n\nf(1)\n"
SHOP = {"shop/__init__.py": "", "shop/lib.py": ONE}


@pytest.fixture(autouse=True)
def our_mypy(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def sources(check):
    return [problem.source for problem in check.verdict.added]


def node_modules_of(program):
    return next(
        folder for folder in reversed(Path(require(program)).resolve().parents) if folder.name == "node_modules"
    )


@pytest.mark.parametrize("shadow", ["auto", "copy", "off"])
def test_mypy_judges_by_its_settings_and_leaves_nothing_behind(project, shadow):
    settings = '[tool.mypy]\nstrict = true\npretty = true\nfiles = ["shop"]\n'
    before = project.write({**SHOP, "shop/use.py": CALLER, "pyproject.toml": settings}).tree()

    async def steps(check, _):
        assert await check({"shop/lib.py": UNTYPED}) == "problems shop/lib.py shop/use.py"
        assert sources(check) == ["mypy", "mypy"]
        assert await check({"shop/lib.py": ONE.replace("int", "str")}) == "problems shop/use.py"  # of equal length
        assert await check({"shop/lib.py": ONE + "\n"}) == "clean"
        assert str(check.verdict) == "No new errors (mypy, ruff)."
        assert await check({"shop/lib.py": None}) == "problems shop/use.py"

    scenario(project, steps, shadow=shadow)
    assert project.tree() == before


def test_what_it_leaves_out_is_advice_but_a_broken_caller_there_is_not_clean(project):
    project.write({**SHOP, "tools/use.py": CALLER, "mypy.ini": "[mypy]\nfiles = shop\n"})

    async def steps(check, checker):
        assert await check({"tools/use.py": CALLER + WRONG}) == "clean"
        assert [problem.path for problem in check.verdict.advice] == ["tools/use.py"]
        assert await check({"shop/lib.py": TWO}) == "unchecked"
        assert [(gap.kind, gap.path) for gap in check.verdict.gaps] == [("unchecked-caller", "tools/use.py")]
        assert await check({"tools/use.py": "print(missing)\n"}) == "problems tools/use.py"
        assert await checker.errors(project.write({"tools/use.py": WRONG}).root) == []

    scenario(project, steps)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tox.ini", "[testenv:types]\ndeps =\n  mypy\ncommands =\n  python -m mypy --strict shop {posargs}\n"),
        ("Makefile", "types:\n\t@$(VENV)/bin/mypy --strict -p shop  # not tools\n"),
        (".github/workflows/ci.yml", "jobs:\n  a:\n    steps:\n      - run: uv run --frozen mypy --strict shop\n"),
        ("scripts/check", 'export FILES="shop"\n${PREFIX}mypy --strict $FILES\n'),
        ("noxfile.py", 'def types(session):\n    session.run("mypy", "--strict", "shop")\n'),
        (".pre-commit-config.yaml", "repos: [{hooks: [{id: mypy, args: [--strict], files: ^shop/}]}]\n"),
    ],
    ids=lambda value: value[:10],
)
def test_the_command_line_in_ci_gives_the_options_and_the_scope(project, name, text):
    project.write({**SHOP, "tools/use.py": "", name: text})
    drafts = {"shop/lib.py": UNTYPED}, {"tools/use.py": WRONG}
    assert judged(project, *drafts) == ["problems shop/lib.py", "clean"]


def test_a_type_checker_that_may_not_run_rules_out_clean_and_a_stand_in_still_finds_faults(project):
    project.write({**SHOP, "shop/use.py": CALLER, "pyproject.toml": "[tool.mypy]\n"})

    async def steps(check, _):
        assert await check({"shop/lib.py": ONE + "\n"}) == "unchecked"
        assert "lsp-agent trust" in check.verdict.unchecked[0]
        assert await check({"shop/lib.py": TWO}) == "problems shop/use.py"

    scenario(project, steps, trusted=False)


def test_settings_for_an_editor_give_way_to_the_checker_that_ci_runs(project):
    require("pyright-langserver")
    project.write({**SHOP, "pyproject.toml": "[tool.mypy]\n[tool.pyright]\n", "Makefile": "a:\n\tmypy shop\n"})

    async def steps(check, _):
        await check({"shop/lib.py": ONE + "\n"})
        assert check.verdict.checkers == ("mypy", "ruff")

    scenario(project, steps)


def test_an_old_error_that_stops_the_checker_is_never_clean(project):
    project.write({**SHOP, "shop/old.py": "def (\n", "mypy.ini": "[mypy]\n"})
    assert judged(project, {"shop/lib.py": ONE + WRONG}) == ["unchecked"]


def test_a_checker_that_fails_is_quoted_and_logged(project, caplog):
    project.write({**SHOP, "mypy.ini": "[mypy]\nfiles = nowhere.py, shop\n"})

    async def steps(check, _):
        assert await check({"shop/lib.py": ONE + "\n"}) == "unchecked"
        assert "nowhere.py" in check.verdict.unchecked[0] and "nowhere.py" in caplog.text

    scenario(project, steps)


def test_a_linter_that_the_user_adds_runs_beside_the_type_checker(project):
    project.write({**SHOP, "use.py": CALLER})
    servers = {"style": {"command": [require("flake8")], "extensions": [".py"], "backend": "command"}}
    drafts = {"shop/lib.py": TWO}, {"shop/lib.py": ONE + "y=1\n"}
    assert judged(project, *drafts, servers=servers) == ["problems use.py", "problems shop/lib.py"]


def test_a_new_language_is_data_alone(project):
    pattern = r"^(?P<message>.+) at (?P<path>\S+) line (?P<line>\d+)"
    servers = {"perl": {"command": [require("perl"), "-c"], "extensions": [".pl"], "output": pattern}}
    project.write({"a.pl": "use strict;\nmy $one = 1;\n"})
    drafts = [{"a.pl": f"use strict;\nmy $one = {value};\n"} for value in ("2", "$two")]
    assert judged(project, *drafts, servers=servers) == ["clean", "problems a.pl"]


GO = {"go.mod": "module m\n\ngo 1.21\n", "Makefile": "a:\n\tgo vet ./...\n"}
RUST = {"Cargo.toml": '[package]\nname = "m"\nedition = "2021"\n', "Makefile": "a:\n\tcargo clippy -- -D warnings\n"}
ESLINT = 'export default [{ rules: { "no-var": "error", eqeqeq: "warn" } }];\n'
PRINT = 'package m\n\nimport "fmt"\n\nvar S = fmt.Sprintf("%s", "a")\n'
LINTERS = {
    "ruff": (None, {"ruff.toml": 'lint.select = ["B"]\n'}, "a.py", "def f(a=None): ...\n", "def f(a=[]): ...\n"),
    "flake8": ("flake8", {"setup.cfg": "[flake8]\nmax-line-length = 20\n"}, "a.py", "a = 1\n", f"a = {'1' * 20}\n"),
    "eslint": ("eslint", {"eslint.config.mjs": ESLINT}, "a.js", "let a = 1 == 2;\n", "var a = 1;\n"),
    "biome": ("biome", {"biome.json": "{}\n"}, "a.js", "export const a = 1;\n", "debugger;\n"),
    "oxlint": (
        "oxlint",
        {".oxlintrc.json": '{"rules": {"no-var": "error"}}'},
        "a.js",
        "debugger; // only a warning\n",
        "export var a = 1;\n",
    ),
    "go-vet": ("go", GO, "a.go", PRINT, PRINT.replace("%s", "%d")),
    "clippy": (
        "cargo-clippy",
        RUST,
        "src/lib.rs",
        "pub fn f() -> u8 {\n    1\n}\n",
        "pub fn f() -> u8 {\n    return 1;\n}\n",
    ),
    "shellcheck": ("shellcheck", {}, "a.sh", "#!/bin/sh\necho $1\n", "#!/bin/sh\nif true; then\n"),
    "javac": ("javac", {}, "A.java", "class A { int a = 1; }\n", "class A { int a = b; }\n"),
}


@pytest.mark.parametrize("name", LINTERS)
def test_a_real_checker_rejects_what_the_project_has_it_reject(project, monkeypatch, name):
    program, files, path, sound, faulty = LINTERS[name]
    if program:
        require(program)
    monkeypatch.setenv("GOPROXY", "off")
    before = project.write({**files, path: sound + "\n" * (name != "flake8")}).tree()

    async def steps(check, _):
        assert await check({path: sound.replace("1", "2")}) == "clean"
        assert name in check.verdict.checkers
        assert await check({path: faulty}) == f"problems {path}"
        assert set(sources(check)) == {name}

    scenario(project, steps, servers={"gopls": {"enabled": name != "go-vet"}, "go": {"enabled": True}})
    assert project.tree() == before


def test_a_build_cache_does_not_carry_one_draft_into_the_next_run(project):
    require("cargo")
    crate = '[package]\nname = "{}"\nedition = "2021"\n'
    project.write({"Cargo.toml": crate.format("app") + '[dependencies]\npart = { path = "part" }\n[workspace]\n'})
    project.write({"part/Cargo.toml": crate.format("part"), "part/src/lib.rs": "pub fn a() {}\n", "src/lib.rs": "\n"})
    assert judged(project, {"part/src/lib.rs": "pub fn a() {}\npub fn b() {}\n"}) == ["clean"]
    assert judged(project, {"src/lib.rs": "pub use part::b;\n"}) == ["problems src/lib.rs"]


def test_java_without_its_dependencies_names_the_cause_and_still_finds_a_broken_caller(project):
    require("javac")
    test = "import org.junit.Test;\nclass T { @Test void a() {} }\n"
    project.write({"A.java": "class A { static void f() {} }\n", "B.java": "class B { { A.f(); } }\n", "T.java": test})

    async def steps(check, _):
        assert await check({"A.java": "class A { static void g() {} }\n"}) == "problems B.java"
        assert await check({"T.java": test.replace("}\n", "@Test void b() {} }\n")}) == "unchecked"
        assert "org.junit" in check.verdict.unchecked[0]

    scenario(project, steps)


COMPONENTS = {
    "vue-tsc": ("A.vue", '<script setup lang="ts">\nconst a: number = 1\n</script>\n<template>{{ a }}</template>\n'),
    "svelte-check": ("A.svelte", '<script lang="ts">\nconst a: number = 1\n</script>\n{a}\n'),
}


@pytest.mark.parametrize("name", COMPONENTS)
def test_components_are_type_checked_by_the_projects_own_tool(project, name):
    path, text = COMPONENTS[name]
    options = '"moduleResolution": "bundler", "module": "esnext", "target": "esnext", "skipLibCheck": true, "types": []'
    project.write(
        {"package.json": f'{{"devDependencies": {{"{name}": "*"}}}}', path: text, ".gitignore": "node_modules\n"}
    )
    project.write({"tsconfig.json": f'{{"compilerOptions": {{{options}}}, "include": ["{path}"]}}'})
    (project.root / "node_modules").symlink_to(node_modules_of(name))
    assert judged(project, {path: text.replace("= 1", '= "1"')}) == [f"problems {path}"]


def test_typescript_follows_references_and_imports_and_no_further(project):
    require("tsc")
    config = '{"compilerOptions": {"composite": true, "lib": ["es5"], "types": []}, // a note\n "include": ["src"]}'
    project.write({"tsconfig.json": '{"files": [], "references": [{"path": "./app.json"}]}', "app.json": config})
    project.write({"src/a.ts": "export {};\n", "test/b.ts": "export {};\n"})
    project.write({"lib/tsconfig.json": '{"files": ["index.ts"]}', "lib/index.ts": 'import "./c";\n', "lib/c.ts": ""})
    drafts = [{name: 'export const a: number = "";\n'} for name in ("src/a.ts", "test/b.ts", "lib/c.ts")]
    assert judged(project, *drafts) == ["problems src/a.ts", "clean", "problems lib/c.ts"]


def test_typescript_builds_a_referenced_project_before_it_reads_its_declarations(project):
    options = '"compilerOptions": {"composite": true, "lib": ["es5"], "types": []}'
    project.write(
        {
            ".gitignore": "node_modules\n*.d.ts\n*.js\n*.tsbuildinfo\n",
            "lib/index.d.ts": "export declare const stale = 1;\n",
            "lib/index.ts": "export const one = 1;\n",
            "lib/package.json": "{}",
            "lib/tsconfig.json": f'{{{options}, "files": ["index.ts"]}}',
            "app/package.json": '{"scripts": {"check": "tsc"}}',
            "app/tsconfig.json": f'{{{options}, "files": ["a.ts"], "references": [{{"path": "../lib"}}]}}',
            "app/a.ts": 'import "../lib";\n',
        }
    )
    (project.root / "node_modules").symlink_to(node_modules_of("typescript-language-server"))
    drafts = [{"app/a.ts": f'export {{ {name} }} from "../lib";\n'} for name in ("one", "stale")]
    assert judged(project, *drafts) == ["clean", "problems app/a.ts"]


@pytest.mark.parametrize(
    ("files", "state"),
    [
        ({"package.json": '{"scripts": {"lint": "oxlint"}}'}, "clean"),
        ({"package.json": '{"scripts": {"lint": "oxlint --deny-warnings"}}'}, "problems a.js"),
        ({"package.json": '{"scripts": {"lint": "oxlint -D no-debugger"}}'}, "problems a.js"),
        ({".oxlintrc.json": '{"options": {"denyWarnings": true}}'}, "problems a.js"),
    ],
)
def test_a_warning_counts_only_where_it_fails_the_projects_own_run(project, files, state):
    require("oxlint")
    project.write({**files, "a.js": "export const a = 1;\n"})
    assert judged(project, {"a.js": "debugger;\n"}) == [state]


def test_a_flake8_plugin_that_reads_the_file_itself_sees_the_draft(project):
    require("flake8")
    plugin = """\
class Plugin:
    def __init__(self, tree, filename):
        self.filename = filename

    def run(self):
        if "bad" in open(self.filename).read():
            yield 1, 0, "X100 bad word", Plugin
"""
    settings = "[flake8:local-plugins]\nextension = X1 = plugin:Plugin\npaths = .\n[flake8]\n"
    project.write({".flake8": settings, "plugin.py": plugin, "a.py": "good = 1\n"})
    assert judged(project, {"a.py": "bad = 1\n"}) == ["problems a.py"]


def test_a_checker_that_ci_runs_and_we_do_not_is_named(project):
    workflow = "steps:\n  - run: pylint a.py\n  - run: pip install yapf\n  - uses: PyCQA/bandit-action@v1\n"
    project.write({".github/workflows/ci.yml": workflow, "a.py": "a = 1\n"})

    async def steps(check, _):
        return await check({"a.py": "a = 2\n"}), check.verdict.unchecked[0]

    state, note = scenario(project, steps, servers={"bandit": {"command": ["ruff", "server"], "extensions": [".py"]}})
    assert state == "clean" and "also uses pylint, which did not run" in note


FORMATTERS = {
    "ruff-format": (None, {"Makefile": "a:\n\truff format --check .\n"}, "a.py", "a = 1\n", "b=[ 1 ]\n", "b = [1]\n"),
    "black": ("black", {"pyproject.toml": "[tool.black]\n"}, "a.py", "a = 1\r\n", "b='x'\r\n", 'b = "x"\r\n'),
    "prettier": ("prettier", {".prettierrc": '{"semi": false}'}, "a.ts", "let a = 1\n", "a=2;\n", "a = 2\n"),
    "biome": ("biome", {"biome.json": "{}"}, "a.js", "let a = 1;\n", "a=2\n", "a = 2;\n"),
    "oxfmt": ("oxfmt", {".oxfmtrc.json": '{"semi": false}'}, "a.ts", "let a = 1\n", "a=2;\n", "a = 2\n"),
    "gofmt": ("gofmt", {}, "a.go", "package a\n\n", "var A=1\n", "var A = 1\n"),
    "rustfmt": ("rustfmt", {"rustfmt.toml": ""}, "a.rs", "fn a() {}\n", "fn  b( ){}\n", "fn b() {}\n"),
}


@pytest.mark.parametrize("name", FORMATTERS)
def test_a_draft_is_formatted_where_the_file_was(project, name):
    program, files, path, start, added, formatted = FORMATTERS[name]
    if program:
        require(program)
    tidy, untidy = project.root / path, project.root / f"other_{path}"
    project.write({**files, path: start.encode().replace(b"\n\n", b"\n"), untidy.name: (start + added).encode()})

    async def steps(_, checker):
        stage = Stage(checker.workspace, {})
        stage.write(tidy, start + added)
        stage.write(untidy, start + added + added)
        await checker.format(stage)
        return stage.read(tidy), stage.read(untidy)

    assert scenario(project, steps) == (start + formatted, start + added + added)


def test_an_unformatted_change_fails_only_where_ci_would_reject_it(project):
    require("prettier")
    project.write({".prettierrc": "{}", "a.js": "let a = 1;\n"})
    assert judged(project, {"a.js": "let a=2;\n"}) == ["clean"]
    project.write({"package.json": '{"scripts": {"lint": "prettier --check ."}}'})
    assert judged(project, {"a.js": "let a=2;\n"}) == ["problems a.js"]
    restyled = judged(project, {".prettierrc": '{"semi": false}', "a.js": "let a = 1\n"})
    assert restyled[0].startswith("unchecked")
    assert judged(project, {".prettierrc": '{"semi": false}'})[0].startswith("unchecked")


def test_projects_inside_a_project_share_its_server_and_unrelated_ones_get_none(project):
    project.write({**SHOP, "pyproject.toml": ""})
    for name in ("one", "two"):
        project.write({f"examples/{name}/pyproject.toml": "", f"examples/{name}/use.py": CALLER})
    project.write({"apart/pyproject.toml": "", "apart/src/other.py": ONE})

    async def steps(check, checker):
        assert await check({"shop/lib.py": TWO}) == "problems examples/one/use.py examples/two/use.py"
        return sorted(name for name, *_ in checker._runner._pool._running)

    assert scenario(project, steps) == ["ruff", "ty"]


def test_it_says_what_is_running_and_checks_the_base_only_once(project):
    log, script = project.home / "runs", project.home / "count.py"
    script.write_text(f"open({str(log)!r}, 'a').write('x')\n")
    servers = {"count": {"command": [sys.executable, str(script)], "extensions": [".x"], "backend": "command"}}
    project.write({"a.x": "1\n"})

    async def steps(check, checker):
        checker.warm([project.root / "a.x"])
        await asyncio.gather(*checker._warming)
        assert log.read_text() == "x"
        stage, said = Stage(checker.workspace, {}), []
        stage.write(project.root / "a.x", "2\n")
        assert (await checker.check(stage, said.append)).state == "clean"
        assert (said, log.read_text()) == (["Running count"], "xx")

    scenario(project, steps, servers=servers)


def test_a_later_run_still_counts_what_a_change_fixes(project):
    project.write({**SHOP, "shop/old.py": WRONG, "mypy.ini": "[mypy]\n"})

    async def fixed(check, _):
        await check({"shop/old.py": "x = 1\n"})
        return check.verdict.fixed

    assert judged(project, {"shop/lib.py": ONE + "\n"}) == ["clean"]
    assert scenario(project, fixed) == 1


def test_a_mypy_on_path_reads_the_projects_environment(project):
    venv.create(project.root / ".venv", symlinks=True)
    packages = next(project.root.glob(".venv/lib/*/site-packages")).relative_to(project.root)
    project.write({**SHOP, "mypy.ini": "[mypy]\n", f"{packages}/big/__init__.py": ONE, f"{packages}/big/py.typed": ""})
    drafts = [{"shop/use.py": f"import big\n\nbig.f({value})\n"} for value in ("1", "''")]
    assert judged(project, *drafts) == ["clean", "problems shop/use.py"]


def test_our_ruff_holds_a_project_only_to_the_rules_that_its_own_version_would_have(project):
    project.write({"ruff.toml": 'lint.extend-select = ["B006"]\n', "a.py": ""})
    texts = "import os\n", "def f(a=[]): ...\n", "import typing\n\na: typing.List[int] = []\n"
    assert judged(project, *({"a.py": text} for text in texts)) == ["problems a.py", "problems a.py", "clean"]


def test_a_manifest_that_the_checker_cannot_build_is_not_clean(project):
    require("cargo")
    manifest = '[package]\nname = "m"\nedition = "2021"\n'
    project.write({"Cargo.toml": manifest, "src/lib.rs": "\n"})
    assert judged(project, {"Cargo.toml": manifest + '[dependencies]\ngone = { path = "gone" }\n'}) == ["unchecked"]


def test_a_nested_project_that_the_outer_checker_leaves_out_gets_a_stand_in_when_the_user_works_in_it(project):
    outer = {**SHOP, "shop/__init__.py": "# See the example.\n", "pyproject.toml": '[tool.mypy]\nfiles = ["shop"]\n'}
    project.write({**outer, "example/pyproject.toml": "", "example/a.py": WRONG}).git("init", "-q")

    async def count_errors(_, checker):
        return len(await checker.errors(project.root))

    assert scenario(project, count_errors, trusted=False) == 0
    project.root /= "example"
    assert scenario(project, count_errors, trusted=False) == 1
    assert judged(project, {"a.py": "x: int = 1\n"}, trusted=False) == ["clean"]
