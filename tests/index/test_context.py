import asyncio
import time

import pytest

from lsp_agent.index import used
from lsp_agent.index.context import outline, signatures_used
from lsp_agent.index.index import Index
from lsp_agent.index.stored.location import store_path
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import Workspace

SHOP = {
    "shop/price.py": "def rare(): pass\ndef with_tax(net: int) -> int: pass\n",
    "shop/basket.py": "class BasketLine:\n    def line_total(self): pass\n",
    "tests/helpers.py": "def helper(): pass\n",
} | {f"a{n}.py": f"from shop.price import with_tax\nfrom tests.helpers import helper\nv{n} = 1\n" for n in range(9)}


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(used, "_SECONDS", 10)


def signatures(project, name, budget=1000):
    """Of what the file's last line uses."""
    workspace, last = Workspace(project.root), project.read(name).count("\n")
    rows = range(last, last + 1)
    return asyncio.run(signatures_used(Index(workspace), View(workspace), project.root / name, rows, budget))


def outlined(project, prompt="", budget=1000):
    workspace = Workspace(project.root)
    return asyncio.run(outline(Index(workspace), View(workspace), prompt, budget))


def refresh(project):
    time.sleep(0.05)  # so that the stamps are believed
    asyncio.run(Index(Workspace(project.root)).refresh())


@pytest.mark.parametrize(
    ("name", "text", "other", "signature", "body"),
    [
        ("src/p/a.py", "from .b import tax\nx = tax(1)", "src/p/b.py", "def tax(n)", ": pass"),
        ("tests/a.py", "from p import (\n  b,\n)\nx = b.tax(1)", "src/p/b.py", "def tax(n)", ": pass"),
        ("a/a.ts", "import { tax } from '../b.js';\ntax(1);", "b.ts", "export function tax(n: number)", " {}"),
        ("a.js", "const { tax } = require('./b');\ntax(1);", "b/index.js", "const tax = (n) =>", " n;"),
        ("a.go", "package p\nvar x = tax(1)", "b.go", "func tax(n int) int", " {}\n"),
        ("a.go", 'package p\nimport "example.test/m/b"\nvar x = b.Tax(1)', "b/c.go", "func Tax(n int)", " {}\n"),
        ("src/a.rs", "use crate::b::c::tax;\nfn x() { tax(1) }", "src/b/c.rs", "pub fn tax(n: u8)", " {}"),
        ("p/A.java", "package p;\nimport q.Tax;\nclass A extends Tax {}", "q/Tax.java", "public class Tax", " {}"),
        ("src/a.c", '#include "b.h"\nint x(void) { tax(1); }', "include/b.h", "int tax(int n)", ";"),
    ],
)
def test_imported_signatures_need_no_index(project, name, text, other, signature, body):
    project.write({name: text, other: signature + body, "go.mod": "module example.test/m\n"})
    assert signatures(project, name) == f"{other}:1: {signature}"
    assert not store_path(project.root).exists()


def test_only_what_the_code_uses_is_listed_within_the_budget(project):
    project.write({"a.py": "class A:\n  def __init__(s, n): ...\n  def b(s): ...\ndef c(): ...\nx = A(b, 'c')  # c"})
    assert signatures(project, "a.py") == "a.py:1: class A\na.py:2: def __init__(s, n)  (in A)"
    assert signatures(project, "a.py", budget=20) == "a.py:1: class A"


def test_nothing_outside_the_roots_is_shown(project):
    (project.home / "b.js").write_text("function tax(secret) {}")
    (project.root / "link.js").symlink_to(project.home / "b.js")
    project.write({"a.js": "import '../home/b'; import './link';\ntax();"})
    assert signatures(project, "a.js") == ""


def test_the_stored_index_adds_signatures_that_are_still_true(project):
    refresh(project.write(SHOP | {"use.py": "thing.line_total()"}))
    assert signatures(project, "use.py") == "shop/basket.py:2: def line_total(self)  (in BasketLine)"
    assert signatures(project.write({"shop/basket.py": ""}), "use.py") == ""


def test_withheld_files_are_left_out(project):
    refresh(project.write(SHOP))
    workspace, withheld = Workspace(project.root), lambda path: path.name == "price.py"
    both = Index(workspace), View(workspace)
    shown = asyncio.run(signatures_used(*both, project.root / "a0.py", range(2), 999, withheld))
    assert shown == "tests/helpers.py:1: def helper()"
    assert asyncio.run(outline(*both, "with_tax", 999, withheld)).startswith("a0.py")


def test_the_outline_ranks_by_the_prompt_and_then_by_use(project):
    assert outlined(project.write(SHOP)) == ""
    refresh(project)
    lines = outlined(project).split("\n")
    assert (lines[0], lines[-1]) == ("shop/price.py: with_tax(), rare()", "tests/helpers.py: helper()")
    assert outlined(project, "Fix line_total", budget=50) == "shop/basket.py: line_total, BasketLine"
    assert outlined(project, "Empty the basket").startswith("shop/basket.py")
    (project.root / "shop/price.py").unlink()
    assert "price" not in outlined(project)
    store_path(project.root).write_bytes(b"junk" * 999)
    assert outlined(project) == ""
