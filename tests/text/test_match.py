import pytest

from lsp_agent.errors import Refusal
from lsp_agent.text.edits.match import replace

FORGIVEN = {
    "dedented": (
        "if a:\n    f()\n    g()\n",
        "f()\ng()",
        "f()\nif b:\n    h()",
        "if a:\n    f()\n    if b:\n        h()\n",
    ),
    "spaces for tabs": ("if a:\n\tf()\n", "    f()", "    if b:\n        f()", "if a:\n\tif b:\n\t\tf()\n"),
    "tabs for spaces": ("if a:\n  f()\n", "\tf()", "\tif b:\n\t\tf()", "if a:\n  if b:\n    f()\n"),
    "two for four": (
        "def f():\n    if a:\n        g()\n",
        "  if a:\n    g()",
        "  if a:\n    if b:\n      g()\n  h()",
        "def f():\n    if a:\n        if b:\n            g()\n    h()\n",
    ),
    "steps out of the block": ("if a:\n    f()\n", "        f()\n", "        f()\n    g()\n", "if a:\n    f()\ng()\n"),
    "kept lines keep their trailing space": ("a  \nb\t\nc\n", "a\nb\nc", "a\nB\nc", "a  \nB\nc\n"),
    "whole lines are removed": ("x\n  a\n  b\ny\n", "a\nb\n", "", "x\ny\n"),
    "no final newline": ("x\n  a\n  b", "a\nb\n", "a\nc\n", "x\n  a\n  c"),
    "blank lines stay blank": ("  a\n  b\n", "a\nb", "a\n\nb", "  a\n\n  b\n"),
    "one line with too little indentation": (
        "def f():\n    if a:\n        g()\n",
        "    g()",
        "    h()\n    g()",
        "def f():\n    if a:\n        h()\n        g()\n",
    ),
    "right indentation is left alone": (
        "def f():\n    a() \n    b()\n",
        "    a()\n    b()",
        "    a()\n    b(1,\n      2)",
        "def f():\n    a() \n    b(1,\n      2)\n",
    ),
    "spaces that align stay spaces": (
        "{\n\ta(); \n\tb();\n",
        "\ta();\n\tb();",
        "\ta();\n\tcall(1,\n\t     2);",
        "{\n\ta(); \n\tcall(1,\n\t     2);\n",
    ),
    "a block that is only shifted keeps its shape": (
        "class A:\n    def f():\n        g(1,\n          2)\n",
        "g(1,\n  2)",
        "g(1,\n  2)\nif a:\n    h()",
        "class A:\n    def f():\n        g(1,\n          2)\n        if a:\n            h()\n",
    ),
    "a removed line takes its indentation along": ("if a:\n    f()\n    g()\n", "f()\n", "", "if a:\n    g()\n"),
    "exact wins over loose": ("a \nb\na\nb\n", "a\nb", "c", "a \nb\nc\n"),
}


@pytest.mark.parametrize(("text", "old", "new", "expected"), FORGIVEN.values(), ids=FORGIVEN)
def test_whitespace_around_lines_is_forgiven(text, old, new, expected):
    assert replace(text, old, new) == expected


@pytest.mark.parametrize(
    "old", ["", "total  = 1", "Total = 1", "total = 1\nsay(“hi”)", "total = 1\n\nsay('hi')", " \t"]
)
def test_other_differences_are_not(old):
    with pytest.raises(Refusal):
        replace("total = 1\nsay('hi')\n", old, "x")


@pytest.mark.parametrize("everywhere", [False, True])
def test_overlapping_matches_are_ambiguous(everywhere):
    with pytest.raises(Refusal, match="2 places"):
        replace("x\nx\nx\n", "x\nx", "y", everywhere=everywhere)


@pytest.mark.parametrize("old", ["go()", "\tgo()\t"])
def test_an_ambiguous_match_lists_every_candidate(old):
    with pytest.raises(Refusal) as refusal:
        replace("a\n go()\nb\n  go()\n", old, "stop()")
    assert str(refusal.value).endswith("2\t go()\n4\t  go()")


def test_a_missing_match_shows_the_nearest_text():
    text = "\n\ndef total(items):\n    return sum(items)\n\ndef mean(items):\n    return total(items) / len(items)\n"
    with pytest.raises(Refusal) as refusal:
        replace(text, "def total(values):\n    return sum(values)", "")
    assert str(refusal.value).endswith("3\tdef total(items):\n4\t    return sum(items)")


@pytest.mark.parametrize(("text", "old"), [("a" * 10**6, "a" * 10**5), ("a\n" * 10**5, " a\n" * 10**4)], ids=range(2))
def test_the_search_in_repetitive_text_stops_once_it_is_surely_ambiguous(text, old):
    with pytest.raises(Refusal, match="51 places or more"):
        replace(text, old, "b", everywhere=True)
