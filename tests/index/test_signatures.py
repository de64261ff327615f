from pathlib import PurePath

import pytest

from lsp_agent.index.parsing.signatures import SignatureChange, changed_signatures

FILES = {
    "py": "class A:\n    @cache\n    def tax(self, net: int) -> int:\n        return net\n\ndef other(): pass\n",
    "js": "export const tax = (net) => { return net; };\n",
    "ts": "class A { public tax(net: int): int { return net; } }\n",
    "tsx": "function tax({ net }: P): int { return <b />; }\n",
    "go": "package p\nfunc (a A) tax(net int) int { return net }\n",
    "rs": "impl A { pub fn tax(net: int) -> int { return net; } }\n",
    "java": "class A { public int tax() { return 1; }\n public int tax(int net) { return net; } }\n",
    "c": "static int tax(int net) { return net; }\n",
    "cpp": "int A::tax(const int& net) { return net; }\n",
}


def changes(suffix, old, new):
    text = FILES[suffix]
    assert old in text
    return changed_signatures(PurePath(f"a.{suffix}"), text, text.replace(old, new))


@pytest.mark.parametrize("suffix", FILES)
def test_parameters_and_names_count_and_bodies_do_not(suffix):
    assert [(each.name, "gross" in each.new) for each in changes(suffix, "net", "gross")] == [("tax", True)]
    assert {(each.old_name, each.name) for each in changes(suffix, "tax", "duty")} == {("tax", "duty")}
    assert not changes(suffix, "return ", "return -")
    assert not changes(suffix, "tax", "tax((")


def test_a_change_says_where_and_what():
    assert changes("py", "-> int", "-> str") == [
        SignatureChange("tax", 2, "def tax(self, net: int) -> int", "def tax(self, net: int) -> str", "tax", 3, "A")
    ]
    assert [each.name for each in changes("py", "class A", "class B")] == ["B"]


@pytest.mark.parametrize(
    ("suffix", "old", "new"),
    [
        ("py", "(self, net: int)", "(\n        self,  # us\n        net : int,\n    )"),
        ("py", "@cache", "@other"),
        ("py", "net: int", "net: int, rate: "),
        ("py", "int) -> int:", "int, rate"),
        ("py", "def other(): pass", "def another(x): return x"),
        ("py", "def other", "def new(): pass\ndef other"),
        ("rs", "pub ", ""),
        ("java", "public int", "@Override int"),
        ("java", "class A {", "class A { int tax(long n) { return 0; }"),
    ],
)
def test_what_callers_cannot_see_or_is_half_typed_is_no_change(suffix, old, new):
    assert not changes(suffix, old, new)
