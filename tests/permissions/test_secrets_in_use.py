"""Secrets on their way through real tools."""

import asyncio
from contextlib import aclosing

import pytest

from lsp_agent.errors import UsageError
from lsp_agent.permissions.secrets import MASK
from lsp_agent.service.requests.code_action import CodeAction
from tests.support.model import bash, call, edit, write
from tests.support.project import Listener, require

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


def test_a_part_of_a_secret_is_edited_around_and_kept_too(project, model):
    project.write({"a.txt": f'hint = "{TOKEN[5:20]}"\n'})
    project.act(
        call("Read", file_path="a.txt"),
        write("a.txt", "hint = 1\n"),
        edit("a.txt", f'"{MASK}"', "2"),
        mode="accept-edits",
    )
    assert f'"{MASK}"' in model.results[0] and "would lose" in model.results[1]
    assert project.read("a.txt") == "hint = 2\n"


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


PRIVATE = {
    "private/pay.py": 'RATE = "hush"\n\n\ndef pay(hush: int) -> int:\n    return "hush"\n',
    "secrets.ini": "hush",
}
PRIVATE |= {"use.py": "from private.pay import RATE\n", "conf/secrets.yaml": "note: hush\n"}


def test_no_call_shows_a_file_that_it_does_not_name(project, model):
    project.write(PRIVATE).git("init", "-q")
    project.git("add", "-A")
    steps = [call("Grep", pattern=".", hidden=True), bash("grep -r . ."), bash("git diff --cached")]
    steps += [
        call("exec_command", cmd="git --no-pager grep ."),
        call("CodebaseGraph", operation="goToDefinition", symbol="RATE"),
    ]
    steps += [call("LSP", operation=each, file_path="use.py", symbol="RATE") for each in ("hover", "definition")]
    project.act(*steps, call("LSP", operation="diagnostics", file_path="."), deny=["Read(private)"])
    assert "hush" not in str(model.requests) and all("import RATE" in result for result in model.results[:4])


def test_nor_does_a_repair_round(project, model):
    project.write(PRIVATE | {"rates.py": "def rate(n: object) -> None: ...\n"})
    project.write({"private/call.py": 'from rates import rate\n\nrate("hush")\n'})
    project.act(edit("rates.py", "object", "int"), deny=["Read(private)"])
    assert "private/call.py" in model.told and "hush" not in str(model.requests)


def test_nor_does_the_file_that_is_open_in_the_editor(project, model):
    def run(action, name):
        request = CodeAction(action, "Why?", project.root / name, range(1), has_selection=True)

        async def main():
            async with aclosing(project.session(deny=["Read(private)"])) as session:
                return await request.run(session, Listener())

        return asyncio.run(main())

    project.write(PRIVATE)
    run("ask", "private/pay.py"), run("ask", "secrets.ini")
    assert "secrets.ini" in model.told and "hush" not in str(model.requests)
    with pytest.raises(UsageError, match="may not be sent"):
        run("explain", "private/pay.py")


def test_nor_do_links_and_attributes_that_only_the_draft_has(project, model):
    project.write({"secrets.ini": "hush\n"}).git("init", "-q")
    project.git("add", "-A")
    steps = write(".gitattributes", "* diff\n"), bash("git diff --cached")
    steps += write("link.sh", "ln -s secrets.ini x"), bash("sh link.sh"), bash("cat x")
    project.act(*steps, mode="default", allow=["Bash(sh *)"])
    assert "a.txt" in model.results[1] and "has a link to" in model.results[4] and "hush" not in str(model.requests)


def test_a_confined_command_gets_no_tracked_secret_and_git_still_works(project, model):
    require("bwrap")
    project.write({"secrets.ini": "hush\n", "t.sh": "git show HEAD:secrets.ini; echo ran; echo new >> t.sh\n"})
    for line in ("init -q", "add -A", "commit -qm first"):
        project.git(*line.split())
    steps = bash("sh t.sh"), bash("git diff"), bash("git diff --stat; git status --short")
    project.run(*steps, flags=["--trust"])
    ran, diff, summary = model.results
    if "Not allowed" in ran:
        pytest.skip("this system cannot confine")
    assert "ran" in ran and "+new" in diff and "hush" not in str(model.requests)
    assert "1 file changed" in summary and "\n M t.sh\n[Exit status 0.]" in summary


def test_fix_leaves_a_denied_file_alone(project, model):
    project.write(PRIVATE)
    done = project.cli("fix", "--deny", "Read(private)")
    assert "private/pay.py" in done.stdout + done.stderr and not model.requests
