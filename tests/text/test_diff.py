import random

import pytest
from hypothesis import given

from lsp_agent.text.diffs.diff import apply_changes, changes_between, with_endings_of
from lsp_agent.text.lines import fenced, split_lines
from lsp_agent.text.markdown import inert, marked_words
from tests.support.texts import pairs


@given(pairs)
def test_changes_turn_one_text_into_the_other(pair):
    old, new = map(split_lines, pair)
    assert apply_changes(old, changes_between(old, new)) == new


def test_a_large_file_changed_at_both_ends_has_two_changes():
    old = [f"{number % 5000}\n" for number in range(100_000)]
    changes = changes_between(old, ["top\n", *old[:-1], "bottom\n"])
    assert [(change.start, change.new) for change in changes] == [(0, ("top\n",)), (99_999, ("bottom\n",))]


def test_each_line_keeps_its_own_ending():
    assert with_endings_of("a\r\nb\nc\r\nd", "a\nB\nc\nnew\nd") == "a\r\nB\nc\r\nnew\r\nd"


def test_words_are_marked_line_by_line():
    assert marked_words("x = old(1)\n", "x = new(1)\ny\n") == "x = [-old-]{+new+}(1)\n{+y+}\n"


def test_text_cannot_close_its_fence():
    assert fenced("```\n![x](y)") == "````\n```\n![x](y)\n````"


def test_an_answer_loads_nothing_but_its_code_is_untouched():
    answer = "![a](http://x) <img src=y> `a<b` [ok](z)\n```\nv![0] <T>\n```\n"
    assert inert(answer) == "&#33;[a](http://x) &lt;img src=y> `a<b` [ok](z)\n```\nv![0] <T>\n```\n"


@pytest.mark.parametrize("kinds", [3, 10**9], ids=["repetitive", "distinct"])
def test_a_large_file_changed_all_through_has_each_change_by_itself(kinds):
    old = [line for number in range(20_000) for line in (f"{number % kinds}\n", "old\n", "\n")]
    changes = changes_between(old, ["top\n", *("new\n" if line == "old\n" else line for line in old)])
    assert [(change.start, change.old) for change in changes] == [
        (0, ()),
        *((n, ("old\n",)) for n in range(1, 60_000, 3)),
    ]


def test_a_large_file_that_is_shuffled_still_has_a_true_diff():
    old = [f"{number}\n" for number in range(20_000)]
    new = random.Random(0).sample(old, 19_000)
    assert apply_changes(old, changes_between(old, new)) == new
