import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsp_agent.text.diffs.diff import changes_between
from lsp_agent.text.lines import split_lines
from lsp_agent.text.positions import ENCODINGS, Position, TextEdit, splice, text_edit
from tests.support.editor import apply_text_edits, position_of
from tests.support.texts import pairs, texts


def as_json(edit):
    return {"range": {"start": edit.start._asdict(), "end": edit.end._asdict()}, "newText": edit.text}


@pytest.mark.parametrize("encoding", ENCODINGS)
@given(pairs)
def test_our_edits_applied_by_the_rules_of_lsp_give_the_draft(encoding, pair):
    base, draft = pair
    lines = split_lines(base)
    edits = [text_edit(lines, change, encoding) for change in changes_between(lines, split_lines(draft))]
    assert apply_text_edits(base, list(map(as_json, edits)), encoding) == draft


@pytest.mark.parametrize("encoding", ENCODINGS)
@given(texts, texts, st.data())
def test_our_copy_of_a_buffer_follows_the_editors(encoding, text, typed, data):
    places = [offset for offset in range(len(text) + 1) if text[max(offset - 1, 0) : offset + 1] != "\r\n"]
    start, end = sorted(data.draw(st.sampled_from(places)) for _ in range(2))
    lines = split_lines(text)
    splice(lines, TextEdit(*(Position(**position_of(text, o, encoding)) for o in (start, end)), typed), encoding)
    assert lines == split_lines(text[:start] + typed + text[end:])


@pytest.mark.parametrize(("place", "expected"), [((0, 99), "abX\ncd"), ((1, 99), "ab\ncdX"), ((9, 0), "ab\ncdX")])
def test_a_position_past_the_end_means_the_end(place, expected):
    lines = ["ab\n", "cd"]
    splice(lines, TextEdit(Position(*place), Position(*place), "X"), "utf-16")
    assert "".join(lines) == expected
