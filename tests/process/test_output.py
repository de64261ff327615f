import re
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from lsp_agent.process.output import MOST_LOGS, Excerpt, Log, Output

COLOURED = "\x1b[1;31mé日本\x1b[0m\r\n\x1b]0;title\a\x1b(Bplain\x1b]8;;link\x1b\\\r\n".encode()


@given(st.lists(st.integers(0, len(COLOURED)), max_size=8))
def test_text_is_the_same_however_it_arrives(tmp_path, cuts):
    output, edges = Output(tmp_path / "a.log", terminal=True), [0, *sorted(cuts), len(COLOURED)]
    for start, stop in pairwise(edges):
        output.add(COLOURED[start:stop])
    output.close()
    assert output.take() == "é日本\nplain\n"


@given(st.lists(st.text("ab\n", max_size=50), max_size=10))
def test_an_excerpt_accounts_for_every_character(pieces):
    excerpt, whole = Excerpt(30), "".join(pieces)
    for piece in pieces:
        excerpt.add(piece)
    text = excerpt.take()
    if len(whole) <= 30:
        assert text == whole
    else:
        head, cut, tail = re.fullmatch(r"([^…]*)…?\n\n\[Cut: (\d+) characters.\]\n\n…?([^…]*)", text).groups()
        assert whole.startswith(head) and whole.endswith(tail) and len(head + tail) == len(whole) - int(cut) <= 30
    assert excerpt.take() == ""


def test_old_logs_make_room(tmp_path):
    for number in range(MOST_LOGS + 5):
        log = Log(tmp_path / f"{number}.log")
        log.open()
        log.close()
    assert len(list(tmp_path.iterdir())) == MOST_LOGS and log.path.exists()


BAR = b"start\r\n" + b"".join(b"\r\x1b[Kfetched %d%%" % n for n in range(101)) + b"\nspin |\b/\b-\b\\\x1b[1Gdone\n"


@given(st.lists(st.integers(0, len(BAR)), max_size=8))
def test_a_redrawn_line_is_given_as_it_last_stood(tmp_path, cuts):
    output = Output(tmp_path / "a.log", terminal=False)
    for start, stop in pairwise([0, *sorted(cuts), len(BAR)]):
        output.add(BAR[start:stop])
    output.close()
    text, note = output.take().split("[")
    assert text == "start\r\nfetched 100%\ndone\n" and "carriage return" in note


FRAMES = b"start\n" + b"".join(
    b"a %d%%\nb %d%%\n" % (n, n) + (b"\x1b[2A\x1b[J" if n % 2 else b"\x1b[1A\x1b[2K\x1b[1A\r\x1b[2K") for n in range(50)
)


@given(st.lists(st.integers(0, len(FRAMES)), max_size=8))
def test_redrawn_lines_are_given_as_they_last_stood(tmp_path, cuts):
    output = Output(tmp_path / "a.log", terminal=True)
    for start, stop in pairwise([0, *sorted(cuts), len(FRAMES)]):
        output.add(FRAMES[start:stop])
    output.add(b"a done\nb done\n")
    output.close()
    assert output.take() == "start\na done\nb done\n"


def test_erasing_lines_keeps_the_start_of_a_long_output():
    excerpt = Excerpt(30)
    excerpt.add("".join(f"line {number}\n" for number in range(20)))
    excerpt.erase(1)
    excerpt.add("end\n")
    assert re.fullmatch(r"line 0\n\n\[Cut: \d+ characters.\]\n\nline 18\nend\n", excerpt.take())
