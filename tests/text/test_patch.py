import difflib

from hypothesis import given
from hypothesis import strategies as st

from lsp_agent.text.edits.chunks import apply_chunks
from lsp_agent.text.edits.patch import parse_patch

rows = st.lists(st.sampled_from(["\n", "a\n", " a\n", "b\n", "-- a\n", "@@\n", "*** Begin Patch\n"]), max_size=30)


@given(rows, rows, st.integers(0, 3))
def test_a_correct_diff_of_repetitive_text_gives_the_new_text(old, new, context):
    if diff := "".join(difflib.unified_diff(old, new, "a/f", "b/f", n=context)):
        (operation,) = parse_patch(diff)
        assert apply_chunks("".join(old), operation.chunks) == "".join(new)
