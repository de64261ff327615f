import asyncio
from contextlib import aclosing

import pytest

from lsp_agent.workspace.view import Stage
from tests.support.model import edit, patch

PROJECT = {
    "shop/__init__.py": "",
    "shop/price.py": "def tax(cents: int) -> int:\n    return cents\n",
    "shop/cart.py": "from shop.price import tax\n\nTOTAL = tax(1)\n",
    "shop/old.py": 'A = 1\nB: int = "wrong"\n',
    "main.go": "package main\n\nfunc main() {}\n",
    "notes.xyz": "a\n",
}
CASES = {
    "harmless": (edit("shop/price.py", "return cents", "return cents * 2"), "clean", 0, []),
    "breaks a caller": (
        edit("shop/price.py", "cents: int", "cents: str"),
        "problems",
        0,
        ["shop/cart.py:3", "shop/price.py:2"],
    ),
    "moves an old error": (edit("shop/old.py", "A = 1", "A = 1\nC = 2"), "clean", 0, []),
    "touches an old error's line": (edit("shop/old.py", '"wrong"', '"wrong"  # sic'), "clean", 0, []),
    "repeats an old error": (edit("shop/old.py", "A = 1", 'A: int = "wrong"'), "problems", 0, ["shop/old.py:1"]),
    "fixes the only error": (edit("shop/old.py", '"wrong"', "2"), "clean", 1, []),
    "deletes a module": (patch("*** Delete File: shop/price.py\n"), "problems", 0, ["shop/cart.py:1"]),
    "moves a file with an old error": (
        patch("*** Update File: shop/old.py\n*** Move to: shop/new.py\n"),
        "clean",
        0,
        [],
    ),
    "adds modules": (patch("*** Add File: a.py\n+N = 1\n*** Add File: b.py\n+from a import N\n"), "clean", 0, []),
    "adds a broken module": (patch("*** Add File: b.py\n+from shop.cart import NO\n"), "problems", 0, ["b.py:1"]),
    "no checker": (edit("notes.xyz", "a", "b"), "unchecked", 0, []),
}


@pytest.mark.parametrize(("turn", "state", "fixed", "added"), CASES.values(), ids=CASES)
def test_verdicts(project, turn, state, fixed, added):
    before = project.write(PROJECT).tree()
    check = project.act(turn, mode="default").proposal.check
    assert (check.state, check.fixed, [f"{p.path}:{p.line}" for p in check.added]) == (state, fixed, added)
    assert project.tree() == before


def test_parsing_alone_finds_errors_but_is_never_clean(project):
    project.write({"A.java": "class A {\n  int f() { return 1; }\n}\n"})
    off = {"mode": "default", "servers": {"javac": {"enabled": False}}}
    assert project.act(edit("A.java", "1", "2"), **off).proposal.check.state == "unchecked"
    assert project.act(edit("A.java", "1;", "(1;"), **off).proposal.check.added[0].line == 2


def test_a_timeout_is_not_clean(project):
    check = project.write(PROJECT).act(CASES["harmless"][0], check_timeout=0.001).proposal.check
    assert check.state == "unchecked"
    assert "no answer" in check.unchecked[0]


def test_a_warm_checker_sees_the_disk_and_the_buffers_as_they_are_now(project):
    async def main():
        async with aclosing(project.write(PROJECT).session()) as session:
            draft = Stage(session.workspace, {})
            draft.write(project.root / "shop/price.py", PROJECT["shop/price.py"] + "RATE = 1\n")

            async def fixed():
                return (await session.home.checker.check(draft)).fixed

            assert await fixed() == 0
            project.write({"user.py": "from shop.price import RATE\n"})
            assert await fixed() == 1
            session.workspace.buffers[project.root / "shop/cart.py"] = "from shop.price import RATE\n"
            assert await fixed() == 2

    asyncio.run(main())
