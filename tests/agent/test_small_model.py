"""`fix` as it is put to the embedded model, with a scripted one in its place."""

import pytest

from lsp_agent.cli.arguments import parse_arguments
from lsp_agent.cli.commands.fix import fix as run_fix
from lsp_agent.models.remote import RemoteModel
from tests.checks.test_dependents import notebook
from tests.support.model import say

TOTAL = """\
def price(item: str, count: int) -> int:
    return len(item) * count


def total(item: str, count: int) -> int:
    # Rounded by the caller.
    cost = price(item)
    return cost + 1
"""
FIXED = TOTAL.replace("price(item)", "price(item, count)")
FUNCTION = FIXED[FIXED.index("def total") :]


@pytest.fixture
def fix(project, monkeypatch):
    monkeypatch.setattr(RemoteModel, "reads_slowly", True)
    monkeypatch.setenv("LSP_AGENT_MODEL", "openai-compatible/scripted-3b")
    monkeypatch.chdir(project.root)

    def run(text, reply, name="a.py", requests=1):
        project.write({name: text}).model.script[:] = [say(reply)] * 9
        assert run_fix(parse_arguments(["fix", "--apply"])) == 0
        assert len(project.model.requests) == requests
        run.asked = project.model.requests[0]["messages"][1]["content"]
        return project.read(name)

    return run


@pytest.mark.parametrize(
    ("reply", "name"),
    [
        ("1", "count"),
        ("2. `return counts`", "counts"),
        ("The answer is 2.", "counts"),
        ("It is the plural. Therefore, the right answer is:\n\n2", "counts"),
        ("Use `counts`. The number of the correct fix is 2.", "counts"),
        ("The wrong fix is 2.", "countz"),
        ("7", "countz"),
        ("No.", "countz"),
        ("**Fix 2** is right", "counts"),
        ("Neither 1 nor 2.", "countz"),
        ("1 is wrong.", "countz"),
        ("return 1", "countz"),
        ("Line 2 should be:\n```\nreturn count\n```", "count"),
    ],
)
def test_it_chooses_among_fixes_that_the_checker_accepts(fix, reply, name):
    text = "def f(count: int, counts: int, county: str) -> int:\r\n    return {}\r\n"
    assert fix(text.format("countz"), reply) == text.format(name)
    assert "1. `return count`\n2. `return counts`\n\n" in fix.asked


def test_it_may_write_a_line_that_is_none_of_them(fix):
    text = "def f(count: int) -> int:\n    return {}\n"
    assert fix(text.format("countz"), "```\nreturn count + 1\n```") == text.format("count + 1")


REPLIES = {
    "the line": "cost = price(item, count)\n",
    "the function": FUNCTION,
    "a comment dropped": FUNCTION.replace("    # Rounded by the caller.\n", ""),
    "other code altered": FUNCTION.replace("+ 1", "+ 2"),
    "code before": f"import os\n\n{FIXED}",
    "code after": f"{FUNCTION}\nprint(total('a', 1))\n",
}


@pytest.mark.parametrize("block", REPLIES.values(), ids=REPLIES)
def test_only_the_faulty_line_is_taken_from_what_it_writes(fix, block):
    assert fix(TOTAL, f"```python\n{block}```") == FIXED


def test_a_line_that_it_writes_stands_for_one_faulty_line_only(fix):
    text = TOTAL.replace("    return cost + 1", "    rest = price(item)\n    return cost")
    mended = text.replace("cost = price(item)", "cost = price(item, count)")
    assert fix(text, "```\ncost = price(item, count)\n```") == mended


def test_a_faulty_line_that_it_leaves_out_stays(fix):
    assert fix("print(1 + '')\nlen(2)\n", "```\nprint(1 + 1)\n```") == "print(1 + 1)\nlen(2)\n"


def test_a_faithful_copy_may_add_lines(fix):
    old, new = "    cost = price(item)\n", "    count = max(count, 0)\n    cost = price(item, count)\n"
    block = TOTAL[TOTAL.index("def total") :].replace(old, new)
    assert fix(TOTAL, f"```\n{block}```") == TOTAL.replace(old, new)


def test_a_bad_fix_is_dropped_with_no_second_request(fix):
    assert fix(TOTAL, "```\ncost = price(item, item)\n```") == TOTAL


def test_errors_that_an_earlier_fix_cured_cost_no_request(project, fix):
    project.write({"b.py": "class Item: ...\n"})
    text = "".join(f"\n\ndef {name}(item: Item) -> None: ...\n" for name in "fgh")
    assert fix(f'"""Items."""\n{text}', "1") == f'"""Items."""\nfrom b import Item\n{text}'


def test_it_writes_a_line_of_a_notebook_as_code(fix):
    assert fix(notebook(TOTAL), "```\ncost = price(item, count)\n```", "n.ipynb") == notebook(FIXED)


def test_several_fixes_may_add_names_to_one_import(project, fix):
    text = "from b import A{}\r\n" + "".join(f"\r\n\r\ndef f{name}(x: {name}, y: A): ...\r\n" for name in "BCD")
    project.write({"b.py": "".join(f"class {name}: ...\n" for name in "ABCD")})
    assert fix(text.format(""), "1", requests=3) == text.format(", B, C, D")
