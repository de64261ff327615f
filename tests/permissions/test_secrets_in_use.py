"""Secrets on their way through real tools."""

import pytest

from lsp_agent.permissions.secrets import MASK
from tests.support.model import bash, call, edit, write

TOKEN, PHRASE = "zq81Kx7mPw42Lr9vTb63Hn5cYd20", "our_shop_correct_horse_battery"


@pytest.fixture(autouse=True)
def files(project):
    project.write({".env": f"API_TOKEN={TOKEN}\nDB_PASSWORD={PHRASE}\n", "a.txt": f'a = 1\nkey = "{TOKEN}"\n'})


CUTS = {
    "the end of Grep's excerpt": ("x" * 385 + PHRASE + "y" * 99, call("Grep", pattern="^x")),
    "the start of Grep's excerpt": (PHRASE + "y" * 85 + "Q" + "y" * 400, call("Grep", pattern="Q")),
    "the nearest text": ("hello " * 81 + TOKEN, edit("long.txt", "hello hello helo", "b")),
    "a long line of output": ("x" * 9_318 + PHRASE + "y" * 40_000, bash("cat long.txt")),
    "a command's own cut": (TOKEN, bash("cut -c1-15 long.txt; cut -c10- long.txt")),
}


@pytest.mark.parametrize(("text", "step"), CUTS.values(), ids=CUTS)
def test_what_a_cut_leaves_of_a_secret_is_masked(project, model, text, step):
    project.write({"long.txt": text + "\n"})
    project.act(step)
    assert MASK in model.results[0]
    assert not [piece for each in (TOKEN, PHRASE) for piece in (each[:8], each[-8:]) if piece in model.results[0]]


def test_words_that_a_secret_starts_or_ends_with_stay(project, model):
    project.act(bash("echo import our_shop; echo horse_battery"))
    assert model.results[0].startswith("import our_shop\nhorse_battery\n")


def test_logs_and_events_hold_no_secret(project, model):
    model.script[:] = [bash("grep -r key .; seq 20000; cat a.txt")]
    events = project.cli("run", "--json", "Go.").stdout
    assert "tool_output" in events and TOKEN not in events
    (log,) = project.home.rglob("job-*.log")
    assert log.read_text().count(MASK) == 2


def test_a_file_is_edited_around_its_secret_which_is_not_lost_by_accident(project, model):
    keeps_the_mask = edit("a.txt", f'key = "{MASK}"', f'KEY = "{MASK}"')
    steps = call("Read", file_path="a.txt"), write("a.txt", 'key = "TODO"\n'), keeps_the_mask, edit("a.txt", "key", "k")
    project.act(*steps, mode="accept-edits")
    assert "would lose" in model.results[1] and "would write the mask" in model.results[2]
    assert project.read("a.txt") == f'a = 1\nk = "{TOKEN}"\n'


def test_an_edit_can_take_a_secret_out(project, model):
    project.write({"a.txt": f'a = "{PHRASE}"\nb = "{TOKEN}"\n'})
    project.act(edit("a.txt", f'"{MASK}"', "x"), edit("a.txt", f'b = "{MASK}"', "b = env()"), mode="accept-edits")
    assert "several" in model.results[0]
    assert project.read("a.txt") == f'a = "{PHRASE}"\nb = env()\n'


def test_a_mask_is_not_typed_at_a_terminal(project, model):
    project.act(
        call("exec_command", cmd="cat > b", yield_time_ms=50),
        call("write_stdin", session_id=1, chars=MASK),
        mode="bypass",
    )
    assert "would write the mask" in model.results[1]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16-le", "utf-16-be"])
def test_values_are_masked_however_their_file_was_saved(project, model, encoding):
    text = "\ufeff" * encoding.startswith("utf-16") + f"API_TOKEN={TOKEN}\r\nMAIL_PASSWORD=pässwort-4471\r\n"
    project.write({".env": text.encode(encoding)})
    project.act(call("Read", file_path=".env"), call("Grep", pattern="=", path=".env"), bash("cat .env"), mode="bypass")
    assert [result.count(MASK) for result in model.results] == [2, 2, 2]
    assert not [piece for piece in (TOKEN[:6], "4471") if piece in "".join(model.results).replace("\ufffd", "")]
