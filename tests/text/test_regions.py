from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from lsp_agent.text.diffs import regions
from lsp_agent.text.diffs.merge import Drift
from lsp_agent.text.lines import split_lines, to_lf

ROWS = [f"row {number} é\n" for number in range(5000)]
pieces = st.sampled_from(["a", "b", "c", "é", "\n", "\n", "\r\n", "\r"])
typing = st.lists(st.tuples(st.integers(0, 150), st.integers(0, 3), st.lists(pieces, max_size=3)), max_size=5)


@given(st.lists(pieces, min_size=60, max_size=150), typing)
def test_a_drift_knows_the_live_lines_and_where_the_old_ones_went(base, keys):
    live = list(base)
    for place, size, new in keys:
        live[place : place + size] = new
    base, live = "".join(base), "".join(live)
    with patch.object(regions, "_ANCHOR", 4):
        drift = Drift(base, live)
    assert drift.lines == split_lines(live)
    kept = [(line, now) for row, line in enumerate(split_lines(base)) if (now := drift.line(row)) is not None]
    assert all(to_lf(line) == to_lf(drift.lines[now]) for line, now in kept)
    assert [now for _, now in kept] == sorted({now for _, now in kept})


def test_typing_in_far_apart_places_leaves_little_to_compare():
    live = ["top\n", *ROWS[:2500], "middle\n", *ROWS[2501:], "end"]
    found = list(regions.differing_regions("".join(ROWS), "".join(live)))
    assert len(found) == 3 and sum(end - start for start, end, _ in found) < 100


def test_a_block_that_was_moved_far_does_not_unsettle_the_lines_that_it_passed():
    drift = Drift("".join(ROWS), "".join(["top\n", *ROWS[2490:2900], *ROWS[:2490], *ROWS[2900:], "end\n"]))
    assert [drift.line(row) for row in (0, 2489, 2500, 4999)] == [411, 2900, None, 5000]
