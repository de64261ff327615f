"""Dependents that a checker would not look at by itself. Each is checked all the same, or rules out `clean`."""

import json

import pytest

from lsp_agent.checks.backends.lsp.server import LanguageServer
from tests.checks.drafts import judged, scenario
from tests.support.project import require

ONE, TWO = "def f(a: int) -> int:\n    return a\n", "def f(a: int, b: int) -> int:\n    return a\n"
OPTIONAL, CALLER = ONE.replace("a: int", "a: int, b: int = 0"), "from lib import f\n\nf(1)\n"
IPYTHON = (
    "%matplotlib inline\nimport asyncio\nfiles = !ls\nfor file in files:\n    !echo {file}\nlen?",
    "%%bash\nls -l $HOME",
    "pip install heron",
    'query = """SELECT 1\nWHERE id = %s"""\n!echo "a\nprint(query)  # it\'s """',
    "%%capture shown\nprint(1)",
    "shown.show()\ndef hinted():\n    unused = 1",
    "%%time\nrest = (7\n  % 2\n  != 0)\ndisplay(rest)\nawait asyncio.sleep(0)",
    "from __future__ import annotations",
)


def notebook(*sources, language="python", indent=1):
    cells = [{"cell_type": "markdown", "metadata": {}, "source": "# 😀 f("}] + [
        {"cell_type": "code", "metadata": {}, "outputs": [], "source": source.splitlines(True)} for source in sources
    ]
    top = {"cells": cells, "metadata": {"language_info": {"name": language}}, "nbformat": 4, "nbformat_minor": 4}
    return json.dumps(top, indent=indent)


CALLERS = {
    "n.ipynb": notebook(*IPYTHON, "from lib import f", "\n%time one = f(1)\nprint(one)"),
    "bin/tool": "#!/usr/bin/env python3\n" + CALLER,
    "window.pyw": CALLER,
    ".github/scripts/release.py": CALLER,
}


@pytest.mark.parametrize("checker", ["ty", "pyright"])
def test_notebooks_scripts_and_hidden_folders_are_checked(project, checker):
    if checker == "pyright":
        require("pyright-langserver")
        project.write({"pyrightconfig.json": '{"exclude": []}'})
    project.write({"lib.py": ONE, **CALLERS, "bin/other": "#!/bin/sh\nf\n", ".ipynb_checkpoints/n.py": CALLER})
    mended = {name: text.replace("f(1)", "f(1, 2)") for name, text in CALLERS.items()}

    async def steps(check, _):
        assert await check({"lib.py": TWO}) == " ".join(["problems", *sorted(CALLERS)])
        problem = next(each for each in check.verdict.added if each.path == "n.ipynb")
        assert "f(1)" in CALLERS["n.ipynb"].splitlines()[problem.line - 1]
        assert "in cell `cell-10`" in problem.message
        assert await check({"lib.py": TWO, **mended}) == "clean"
        assert await check({"lib.py": OPTIONAL}) == "clean"
        assert await check({"lib.py": None}) == " ".join(["problems", *sorted(CALLERS)])

    scenario(project, steps)


def test_a_changed_notebook_is_judged_as_ipython_would_run_it(project):
    old = 'wrong: int = ""'
    project.write({"n.ipynb": notebook(old), "r.ipynb": notebook("x <- 1", language="R")})
    drafts = [{"n.ipynb": text} for text in (notebook(*IPYTHON, old), notebook(old, "print(missing)"), "{")]
    drafts.append({"r.ipynb": notebook("x <- c(1:2)", language="R")})
    assert judged(project, *drafts) == ["clean", "problems n.ipynb", "unchecked", "unchecked"]


def test_a_warm_checker_sees_scripts_and_notebooks_come_and_change(project):
    project.write({"lib.py": ONE, "tool": "", "n.ipynb": notebook(), ".gitignore": ".ci\n", ".ci/a.py": CALLER})

    async def steps(check, _):
        assert await check({"lib.py": TWO}) == "clean"
        project.write({"tool": CALLERS["bin/tool"], "n.ipynb": notebook(CALLER, indent=None)})
        assert await check({"lib.py": TWO}) == "problems n.ipynb tool"
        project.write({".gitignore": ""})
        assert await check({"lib.py": TWO}) == "problems .ci/a.py n.ipynb tool"

    scenario(project, steps)


TYPESCRIPT = {"a.ts": "export function f(a: number) {}\n", "tsconfig.json": '{"compilerOptions": {"lib": ["es5"]}}'}
IMPORT = 'import { f } from "./a";\nf(1);\n'
GO = {"a.go": "package m\n\nfunc f(a int) {}\n", "go.mod": "module m\n\ngo 1.21\n"}
SKIPPED = {
    "old/b.py": (None, {"lib.py": ONE, "ty.toml": '[src]\nexclude = ["old"]\n'}, CALLER),
    "latin.py": (None, {"lib.py": ONE}, f"# coding: latin-1\n# é\n{CALLER}".encode("latin-1")),
    "quiet.py": (None, {"lib.py": ONE}, f"# Generated.\n# type: ignore\n{CALLER}"),
    "made.py": (None, {"lib.py": ONE, ".ignore": "made.py\n"}, CALLER),
    "lib.pyi": (None, {"lib.py": ONE, "b.py": CALLER}, "def f(a: int) -> int: ...\n"),
    "b.pyx": (None, {"lib.py": ONE}, CALLER),
    "b.ts": ("tsc", TYPESCRIPT, "// @ts-nocheck\n" + IMPORT),
    "B.astro": ("tsc", TYPESCRIPT, f"---\n{IMPORT}---\n"),
    "rare.go": ("gopls", GO, "//go:build rare\n\npackage m\n\nfunc g() { f(1) }\n"),
}


@pytest.mark.parametrize("user", SKIPPED)
def test_a_skipped_file_that_uses_what_has_changed_is_named(project, monkeypatch, user):
    program, files, text = SKIPPED[user]
    if program:
        require(program)
    monkeypatch.setenv("GOPROXY", "off")
    name, source = next(iter(files.items()))

    async def steps(check, _):
        assert await check({name: source + "\n"}) == "clean"
        assert await check({name: source.replace(" f(", " h(")}) == "unchecked"
        assert check.verdict.unchecked[0].startswith(f"{user}: ") and "`f`" in check.verdict.unchecked[0]

    scenario(project.write({**files, user: text}), steps)


def test_an_entry_of_all_that_is_left_with_nothing_to_export_is_an_error(project):
    init = 'from p.lib import f\n\n__all__ = ["f", "lib", "old"]\n__all__ += [name + "s" for name in ("a", "b")]\n'
    project.write({"p/__init__.py": init, "p/lib.py": ONE, "p/more.py": ""})
    project.write({"q/__init__.py": 'from q.lib import *\n\n__all__ = ["f"]\n', "q/lib.py": ONE})
    renamed = ONE.replace(" f(", " g(")
    drafts = [
        {"p/lib.py": renamed, "p/__init__.py": init.replace("import f", "import g")},
        {"q/lib.py": renamed},
        {"p/lib.py": None, "p/__init__.py": init.replace("from p.lib import f", "f = 1")},
        {"p/__init__.py": init.replace('"lib"', '"lib", "more"').replace('"b"', '"c"'), "q/lib.py": OPTIONAL},
    ]
    assert judged(project, *drafts) == [*(f"problems {package}/__init__.py" for package in "pqp"), "clean"]


def test_what_all_may_still_export_is_no_error(project):
    star = 'from q.lib import *\n\n__all__ = ["f"]\n'
    project.write({"q/__init__.py": star, "q/lib.py": "from .deep import *\n", "q/deep.py": ONE})
    project.write({"q/other.py": "from q.lib import f\n", "p/__init__.py": ""})
    lazy = "def __getattr__(name: str) -> int:\n        return 1\n"
    drafts = [
        {"q/other.py": "\n"},
        {"p/__init__.py": f'import sys\n\n__all__ = ["late"]\nif sys.argv:\n    {lazy}'},
        {"p/__init__.py": 'import sys\n\n__all__ = ["sys"] if sys.argv[0] == "tool" else []\n'},
        {"p/__init__.py": '__all__ = []\n__all__.append("gone")\n'},
    ]
    assert judged(project, *drafts) == ["clean", "clean", "clean", "problems p/__init__.py"]


def test_a_notebook_in_another_language_uses_nothing(project):
    project.write({"lib.py": ONE, "r.ipynb": notebook("f(1)", language="R")})
    assert judged(project, {"lib.py": TWO}) == ["clean"]


def test_clangd_gets_a_drafted_file_before_those_that_include_it(project, monkeypatch):
    """Otherwise it may compile an includer with the disk's text, and report that the file has changed since."""
    require("clangd")
    sent, send = [], LanguageServer._send
    monkeypatch.setattr(LanguageServer, "_send", lambda *call: (sent.append(call[1:]), send(*call)))
    chain = {f"{n}.h": f'#include "{n + 1}.h"\n' for n in range(5)} | {"5.h": "int a;\n", "a.c": '#include "0.h"\n'}
    drafted = ["5.h", "4.h", "2.h", "0.h", "a.c"]
    assert judged(project.write(chain), {name: f"{chain[name]}// Drafted.\n" for name in drafted[::-1]}) == ["clean"]
    assert [path.name for path, text in sent if "Drafted" in text][:5] == drafted
