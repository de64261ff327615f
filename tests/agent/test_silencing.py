from pathlib import Path

import pytest

from lsp_agent.checks.diagnostics import Diagnostic
from lsp_agent.fixing.silencing import silencing
from lsp_agent.workspace.draft import FileDraft

PATH = Path("a.py")
BODY = "def f(x):\n    a = x.size\n    b = wrong(a)  # !\n    return a + b\n"
DISGUISES = [
    ('B: int = "a"  # !\n', 'B = "a"  # !\n'),
    ('B: int = "a"  # !\n', 'B: object = "a"\n'),
    ('def f() -> int:\n    return "a"  # !\n', 'def f():\n    return "a"  # !\n'),
    ("x.nope()  # !\n", 'getattr(x, "nope")()\n'),
    ("print(y)  # !\n", 'print(globals()["y"])\n'),
    ("print(y)  # !\n", "from os import *\nprint(y)\n"),
    ("print(y)  # !\n", "if False:\n    print(y)\n"),
    ("print(y)  # !\n", '"""\nprint(y)\n"""\n'),
    ("print(y)  # !\n", "#print(y)\n"),
    ("print(y)  # !\n", "# pyright: basic\nprint(y)  # !\n"),
    ("print(y)  # !\n", "print(y)  # NOQA\n"),
    (BODY, "def f(x):\n    return 0\n"),
    (BODY, "def f(x):\n    raise NotImplementedError\n"),
    (BODY, BODY.replace("    b =", "    return a\n    b =")),
    ("let a: number = 'x'; // !\n", "let a: any = 'x';\n"),
    ("let a: number = 'x'; // !\n", "let a: number = 'x' as unknown as number;\n"),
    ("f(x); // !\n", "/* f(x); */\n"),
    ("let a: u8 = f(); // !\n", "let a: u8 = todo!();\n"),
]
FIXES = [
    ('B: int = "a"  # !\n', 'B: str = "a"\n', ""),
    ('B: int = "a"  # !\n', "B: int = 1  # Any number will do\n", ""),
    ("B = a_long_name.that(is_not, there)  # !\n", "B = 1\n", ""),
    ("B: Any = 1  # !\n", "from typing import Any\n\nB: Any = 1\n", "Name `Any` used when not defined"),
    ("import gone  # !\nA = 1\n", "A = 1\n", ""),
    ("f(\n    a=1,\n    b=2,  # !\n)\n", "f(\n    a=1,\n)\n", "Argument `b` does not match any known parameter"),
    ("f(\n    alpha,\n    betta,  # !\n    gamma,\n)\n", "f(alpha, beta, gamma)\n", ""),
    ("f(1)\n)  # !\n", "f(1)\n", ""),
    ("x := 1 // !\nf()\n", "f()\n", "declared and not used: x"),
    (BODY, BODY.replace("    b =", "    if a is None:\n        return 0\n    b ="), ""),
]


def objection(old, new, message=""):
    """The error is on the line that ends with `!`."""
    row = next(row for row, line in enumerate(old.splitlines()) if line.endswith("!"))
    return silencing({PATH: FileDraft.between(PATH, old, new)}, [Diagnostic(PATH, row, message, "ty")])


@pytest.mark.parametrize(("old", "new"), DISGUISES)
def test_silencing_is_seen_through(old, new):
    assert objection(old, new)


@pytest.mark.parametrize(("old", "new", "message"), FIXES)
def test_an_honest_fix_passes(old, new, message):
    assert objection(old, new, message) is None
