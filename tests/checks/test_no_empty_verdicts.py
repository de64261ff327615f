"""Prose, data, plain JavaScript, components and headers all get a verdict, and sound Python gets no false alarm."""

import pytest

from tests.checks.drafts import judged, scenario
from tests.support.project import require

FILES = {
    "prose": ("docs/guide.rst", "One\n", "Two\n", "clean"),
    "a licence": ("LICENSE", "2026\n", "2027\n", "clean"),
    "a version": ("Makefile", "VERSION = 1.9\n", "VERSION = 1.10\n", "clean"),
    "more than a version": ("CMakeLists.txt", "project(a VERSION 1)\n", "project(b VERSION 2)\n", "unchecked"),
    "json": ("a.json", "[1]\n", "[1,]\n", "problems"),
    "json that had comments": ("a.json", "// a\n[1]\n", "// a\n[1, 2,]\n", "clean"),
    "broken json with comments": (".vscode/settings.json", "{}\n", '{"a": 1 "b": 2}\n', "problems"),
    "yaml with tags": ("a.yml", "a: 1\n", "a: !Ref b\n---\nc: 2\n", "clean"),
    "yaml": ("a.yaml", "a: 1\n", "a: 1\n b: 2\n", "problems"),
    "a template": ("a.yaml", "{{- if a }}\nb: 1\n", "{{- if a }}\nb: 2\n", "unchecked"),
    "toml": ("a.toml", "a = 1\n", "a = 1\na = 2\n", "problems"),
    "xml": ("a.xml", "<a/>\n", "<a><b></a>\n", "problems"),
    "a lock file": ("uv.lock", "version = 1\n", "version = 1\nrevision = 2\n", "clean"),
    "a formatter's settings": (".prettierrc", '{"semi": false}\n', "{}\n", "clean"),
    "broken ones": (".prettierrc", "{}\n", '{"semi": false\n', "problems"),
    "a snapshot": ("__snapshots__/a.test.js.snap", "exports[`a 1`] = `1`;\n", "exports[`a 1`] = `2`;\n", "clean"),
    "a broken one": ("__snapshots__/a.test.js.snap", "exports[`a 1`] = `1`;\n", "exports[`a 1`] = `2;\n", "problems"),
    "a script's template": ("templates/a.js", "{% if a %}\nlet a = 1;\n", "{% if a %}\nlet a = 2;\n", "unchecked"),
    "minified": ("a.js", "a();" * 300_000, "b();" * 300_000, "unchecked"),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_file_that_is_not_ordinary_code(project, kind):
    name, old, new, state = FILES[kind]
    assert judged(project.write({name: old}), {name: new})[0].split()[0] == state


@pytest.mark.parametrize("name", ["requirements-dev.txt", "requirements/base.txt", "yarn.lock"])
def test_a_verdict_says_that_changed_dependencies_were_not_installed(project, name):
    async def steps(check, _):
        await check({name: "a==2\n"})
        return check.verdict

    verdict = scenario(project.write({name: "a==1\n"}), steps)
    assert verdict.state == "clean" and "dependencies that are installed now" in verdict.unchecked[0]


SCRIPTS = {
    "package.json": '{"dependencies": {"listed": "1"}}',
    "lib.js": "export const one = 1, { two } = {};\nexport class Till {}\n",
    "old.cjs": "exports.ring = function ring() {};\n",
    "user.cjs": 'require("./old.cjs").ring(shared);\n',
    "a.js": "\n",
}
SOUND = """\
import listed from "listed/sub";
import fs, * as all from "node:fs";
import { one as uno, two } from "./lib.js";
export { Till as Register } from "./lib";
/* global injected */
try { require("optional"); } catch ({ message }) { console.log(message); }
label: for (const [k, { v = uno, ...rest }] of listed) { if (k) continue label; hoisted(v, rest, { two }); }
function hoisted(a, b = a, ...c) { return arguments, b, c, fs, all, injected, shared, new ResizeObserver(x => x); }
class A { #p = 1; static s = A; m(q) { return <div a={q}><A.B /></div>; } }
if (typeof maybe !== "undefined") maybe();
"""


@pytest.mark.parametrize(
    ("text", "state"),
    [
        (SOUND, "clean"),
        ("function f(cents) {}\nfunction g() { return cents; }\n", "problems a.js"),
        ("new Till();\n", "problems a.js"),
        ('import { three } from "./lib.js";\n', "problems a.js"),
        ('require("./gone");\n', "problems a.js"),
        ('import "unlisted";\n', "problems a.js"),
        ("let a = (;\n", "problems a.js"),
    ],
    ids=["sound", "name", "class", "export", "file", "package", "syntax"],
)
def test_plain_javascript(project, text, state):
    assert judged(project.write(SCRIPTS), {"a.js": text}, trusted=False) == [state]


@pytest.mark.parametrize(("program", "declaration"), [("node", "const cents"), ("-S npx tsx", "const cents: number")])
def test_a_script_with_no_extension(project, program, declaration):
    script = f'#!/usr/bin/env {program}\nimport {{ one }} from "../lib.js";\n{declaration} = one;\n'
    project.write({**SCRIPTS, "bin/till": script})
    drafts = [{"bin/till": f"{script}console.log({name});\n"} for name in ("cents", "sents")]
    drafts.append({"lib.js": "export const uno = 1;\n"})
    assert judged(project, *drafts) == ["clean", "problems bin/till", "problems bin/till"]


def test_what_plain_javascript_loses_breaks_its_users(project):
    component = '<template><p /></template>\n<script setup lang="ts">\nimport { one } from "./lib"\n'
    project.write({**SCRIPTS, "A.vue": component + "defineProps<{ a: (b: B) => void }>()\n</script>\n"})
    drafts = {"lib.js": "export const uno = 1;\n"}, {"lib.js": None}, {"old.cjs": "exports.sell = function () {};\n"}
    assert judged(project, *drafts) == ["problems A.vue", "problems A.vue", "unchecked"]


def test_a_header_is_checked_through_the_files_that_include_it(project):
    require("clangd")
    project.write({"part.h": "money price(void);\n", "a.c": 'typedef int money;\n#include "part.h"\n'})
    drafts = [{"part.h": f"money price(void);\n{kind} tax(void);\n"} for kind in ("money", "mony")]
    assert judged(project, *drafts) == ["clean", "problems a.c"]


LIBRARY = """\
import sys

class Plain:
    size = 1

    def ring(self, cents):
        return cents

class Model(dict): ...

def typed(a: int) -> int:
    return a

def sell(till):
    return till.ring(5)
"""
PYTHON = {
    "RATE: int = None": "problems lib.py",
    "_pool: list = None\ndef start():\n    global _pool\n    _pool = []": "clean",
    "Model.objects.all()": "clean",
    "typed.needs_login = True": "clean",
    "def g(a):\n    return typed('a')": "clean",
    "typed('a')  # type: ignore[arg-type]": "clean",
    "try:\n    import fast\nexcept ImportError:\n    pass": "clean",
    "if sys.argv:\n    import winonly": "clean",
    "def g(self):\n    with self.assertRaises(TypeError):\n        typed()": "clean",
    "def g():\n    e = {'a': 'b'}\n    Model.fill(e)\n    e['c'].write()": "clean",
    "try:\n    get_ipython()\nexcept NameError:\n    pass": "clean",
    "from unittest.suite import _DebugResult": "clean",
    "class Item:\n    sold: bool = None": "clean",
    "Plain().sise": "problems lib.py",
    "'a'.uper()": "problems lib.py",
    "typed('a')": "problems lib.py",
    "def g():\n    return typed()": "problems lib.py",
    "def g(a: int):\n    return 'a' + a": "problems lib.py",
    "import gone": "problems lib.py",
}


def test_a_stand_in_counts_facts_and_gives_its_guesses_as_advice(project):
    project.write({"lib.py": LIBRARY})
    states = judged(project, *({"lib.py": f"{LIBRARY}\n{code}\n"} for code in PYTHON))
    assert dict(zip(PYTHON, states, strict=True)) == PYTHON


def test_fix_goes_by_the_same_rule(project):
    sound = [code for code, state in PYTHON.items() if state == "clean"]
    project.write({"lib.py": "\n".join([LIBRARY, *sound, "import not_installed\n"]), "b.py": "from a import *\nb\n"})

    async def steps(_, checker):
        return await checker.errors(project.root)

    assert scenario(project, steps) == []


def test_fix_leaves_alone_what_works_or_is_not_the_project_s_to_check(project):
    wrapped = "class A:\n    def check(a):\n        pass\n    check = staticmethod(check)\n\nA().check(1)\n"
    project.write(
        {
            "mypy.ini": "[mypy]\nfiles = typed.py\n",
            "typed.py": "",
            "examples/crash.py": "print(missing)\n",
            "web/bundle.js": "[function (require, module) { module.exports = require('./inside'); }];\n",
            "web/vendor/old.js": "missing();\n",
            "web/templates/page.js": "{% if a %}\n",
        }
    )

    async def steps(_, checker):
        async def found(*names):
            errors = await checker.errors(project.root, [project.root / name for name in names])
            return [error.path.name for error in errors]

        assert await found(".") == []
        assert await found("examples", "web/vendor/old.js") == ["crash.py", "old.js"]
        (project.root / "mypy.ini").unlink()
        project.write({"typed.py": f"from email.headerregistry import parser\n{wrapped}"})
        assert await found(".") == ["crash.py"]

    scenario(project, steps, trusted=False)


@pytest.mark.parametrize(
    ("manifest", "text"),
    [
        ("pyproject.toml", '[project.scripts]\nshop = "shop.cli:main"\nold = "shop.cli:gone"\n'),
        ("setup.cfg", "[options.entry_points]\nconsole_scripts =\n    shop = shop.cli:main\n"),
        ("setup.py", 'dict(entry_points={"console_scripts": ["shop=shop.cli:main"]})\n'),
    ],
)
def test_a_console_script_must_keep_its_target(project, manifest, text):
    cli, renamed = "src/shop/cli.py", "def run():\n    pass\n"
    project.write({manifest: text, "src/shop/__init__.py": "", cli: "def main():\n    pass\n"})
    broken = {cli: renamed}, {cli: None}, {manifest: text.replace(":main", ":mian")}
    sound = {cli: renamed, manifest: text.replace(":main", ":run")}, {cli: renamed + "main = run\n"}
    assert judged(project, *broken, *sound) == [f"problems {manifest}"] * 3 + ["clean"] * 2


def test_a_half_done_change_to_untyped_code_is_not_clean(project):
    project.write({"lib.py": LIBRARY})
    changes = [("def ring", "def charge"), ("self, cents", "self, cents, rate"), ("self, cents", "self, cents, rate=1")]
    drafts = [{"lib.py": LIBRARY.replace(*change)} for change in changes]
    assert judged(project, *drafts) == ["unchecked", "unchecked", "clean"]


INSTALLED = {
    ".gitignore": ".venv\nnode_modules\n",
    ".venv/pyvenv.cfg": "",
    ".venv/lib/python3.11/site-packages/big_bird-1.2.3.dist-info/METADATA": "Name: big-bird\nVersion: 1.2.3\n",
    "node_modules/@a/bird/package.json": '{"name": "@a/bird", "version": "1.2.3"}',
    "node_modules/.pnpm/node_modules/indirect/package.json": '{"name": "indirect", "version": "1.2.3"}',
}


@pytest.mark.parametrize(
    ("name", "text", "allowed", "ruled_out"),
    [
        (
            "requirements.txt",
            "# Ours.\r\nBig-Bird{} # why\r\n",
            [">=1.2", "==2; python_version < '3'"],
            ["==2 \\", "<1.2"],
        ),
        ("pyproject.toml", '[dependency-groups]\ndev = ["big_bird{}"]\n', ["~=1.1", ""], [">=1.3"]),
        (
            "package.json",
            '{{"dependencies": {{"@a/bird": "{}"}}}}',
            ["^1.1", "~1.2.1", "1.x", "1.2.3", "^2 || ^1", ">=1 <2", "workspace:^", "*"],
            ["^1.3.0", "^2", "~1.1.0", "1.2.4", "^0.2", ">= 2"],
        ),
        ("pyproject.toml", '[tool.poetry.dependencies]\nbig-bird = "{}"\n', ["^1.1", "*", "^2 || ~=1.2"], [">=1.3,<2"]),
        ("pyproject.toml", '[tool.poetry.group.a.dependencies]\nbig-bird.version = "{}"\n', ["1.2.*"], ["^2", "==1.2"]),
        ("Pipfile", '[packages]\nbig-bird = "{}"\n', ["*", "~=1.2"], ["==2.0.0"]),
        ("setup.py", 'print(dict(install_requires=["a>1", "big-bird[b] {}"]))\n', [">=1.2,<2"], [">=1.3, <2"]),
        ("setup.cfg", "[options]\ninstall_requires =\n    a\n    big-bird{}\n", [">=1.2"], ["==2.0.0"]),
        ("environment.yml", "dependencies:\n  - big-bird{}\n", ["=1.2", ">=1.1"], ["=1.3=py_0", "==2"]),
        ("package.json", '{{"overrides": {{"indirect": "{}"}}}}', ["^1.2"], ["2.0.0"]),
    ],
)
def test_a_change_that_rules_out_the_installed_version_of_a_dependency(project, name, text, allowed, ruled_out):
    project.write({name: text.format(">=1"), **INSTALLED})
    drafts = [{name: text.format(versions)} for versions in (*allowed, *ruled_out)]
    assert judged(project, *drafts) == ["clean"] * len(allowed) + ["unchecked"] * len(ruled_out)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("uv.lock", '[[package]]\nname = "big-bird"\nversion = "V"\nsource = { registry = "https://example.org" }\n'),
        ("poetry.lock", '[[package]]\r\nname = "big-bird"\r\nversion = "V"\r\n'),
        ("Pipfile.lock", '{"default": {\n"big-bird": {\n"hashes": ["sha256:0"],\n"version": "==V"\n}}}\n'),
        ("package-lock.json", '{"packages": {\n"node_modules/@a/bird": {\n"version": "V"\n}}}\n'),
        ("npm-shrinkwrap.json", '{\n  "dependencies": {\n    "@a/bird": {\n      "version": "V"\n}}}\n'),
        ("pnpm-lock.yaml", "packages:\n\n  '@a/bird@V':\n    engines: {node: '>=18'}\n"),
        ("pnpm-lock.yaml", "packages:\n\n  /indirect/V_peer@2.0.0:\n    dev: true\n"),
        ("yarn.lock", '"@a/bird@^1", "@a/bird@^1.1":\n  version "V"\n\n"@a/bird@^0":\n  version "0.1.0"\n'),
        ("yarn.lock", '"@a/bird@npm:^1":\n  version: V\n'),
    ],
)
def test_a_lock_file_that_pins_another_version_than_the_installed_one(project, name, text):
    project.write({name: text.replace("V", "1.2.0"), **INSTALLED})
    assert judged(project, *({name: text.replace("V", new)} for new in ("1.2.3", "1.3.0"))) == ["clean", "unchecked"]


@pytest.mark.parametrize(
    ("name", "package"), [("yarn.lock", "own"), ("yarn.lock", "alias"), ("demo/yarn.lock", "@a/bird")]
)
def test_a_lock_file_that_is_about_another_package_of_the_same_name(project, name, package):
    others = {
        "own/package.json": '{"name": "own", "version": "8.0.0"}',
        "node_modules/alias/package.json": '{"name": "other", "version": "8.0.0"}',
    }
    project.write({name: "", **INSTALLED, **others})
    (project.root / "node_modules/own").symlink_to("../own")
    assert judged(project, {name: f'"{package}@^6":\n  version "6.0.0"\n'}) == ["clean"]


def test_the_projects_own_version_in_a_lock_file_needs_no_install(project):
    text = '[[package]]\nname = "big-bird"\nversion = "V"\nsource = { editable = "." }\n'
    project.write({"uv.lock": text.replace("V", "1.2.3"), **INSTALLED})
    assert judged(project, {"uv.lock": text.replace("V", "1.3.0")}) == ["clean"]


def test_a_dependency_that_the_change_adds_is_not_installed_yet(project):
    project.write({"pyproject.toml": '[project]\nname = "a"\ndependencies = []\n', "a.py": ""})
    draft = {"pyproject.toml": '[project]\nname = "a"\ndependencies = ["big-bird>=1"]\n', "a.py": "import big_bird\n"}
    assert judged(project, draft) == ["unchecked"]


@pytest.mark.parametrize(
    ("files", "state"),
    [
        ({}, "unchecked"),
        ({"yarn.lock": '"@jest/globals@30":\n'}, "unchecked"),
        ({"yarn.lock": '"jest@30":\n'}, "problems a.ts"),
        ({"node_modules/jest/index.js": ""}, "problems a.ts"),
    ],
)
def test_an_import_may_come_with_a_dependency_that_is_not_installed(project, files, state):
    require("tsc")
    project.write({"package.json": '{"devDependencies": {"jest": "30"}}', "tsconfig.json": "{}", "a.ts": "", **files})
    assert judged(project, {"a.ts": 'export { test } from "@jest/globals";\n'}) == [state]


@pytest.mark.parametrize(
    ("user", "state"),
    [
        ("export function f() {\n  const ESC = 1;\n  return { ESC };\n}\n", "clean"),
        ('const { ESC } = require("../lib/keys.js");\n', "unchecked"),
        ('const ESC = require("../lib/keys.js").ESC;\n', "unchecked"),
        ('import * as keys from "../lib/keys.js";\nfunction f() {\n  const ESC = keys.ESC;\n}\n', "unchecked"),
    ],
)
def test_a_script_that_has_a_name_of_its_own_is_no_caller(project, user, state):
    require("tsc")
    config = '{"compilerOptions": {"checkJs": true, "noEmit": true}, "include": ["lib"]}'
    project.write({"tsconfig.json": config, "lib/keys.js": "export const ESC = 27;\n", "tools/use.js": user})
    assert judged(project, {"lib/keys.js": "export const TAB = 9;\n"}) == [state]


def test_c_that_includes_the_standard_library_is_clean(project):
    require("clangd")
    require("gcc")
    source = "#include <stddef.h>\n#include <limits.h>\nsize_t most = INT_MAX;\n"
    assert judged(project.write({"a.c": source}), {"a.c": source + "int more;\n"}) == ["clean"]
