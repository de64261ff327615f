import json
import signal
import subprocess

import pytest

from tests.support.model import call, edit, held, say, write
from tests.support.project import children_of, eventually, is_running, require
from tests.support.texts import numbered_lines


def test_without_a_terminal_the_diff_is_printed_and_waits(project):
    project.write({"f": "a\n"}).model.script[:] = [edit("f", "a", "b"), say("Changed it.")]
    done = project.cli("run", "-", stdin="Change é".encode("utf-16"))
    assert project.model.told == "Change é"
    assert done.stdout == "Changed it.\n--- a/f\n+++ b/f\n@@ -1,1 +1,1 @@\n-a\n+b\n"
    assert "Change é  1 hunk. Not checked." in project.cli("proposals").stdout
    assert project.tree() == {"f": b"a\n"}
    assert project.cli("reject").returncode == 0
    assert "no pending proposal" in project.cli("accept").stderr


def test_hunks_are_reviewed_by_later_processes(project):
    rows = numbered_lines()
    project.write({"f": rows}).run(edit("f", "row 01", "first"), edit("f", "row 30", "last"))
    (proposal,) = json.loads(project.cli("proposals", "--json").stdout)
    project.cli("accept", proposal["id"], "--hunk", proposal["hunks"][1]["id"])
    assert project.read("f") == rows.replace("row 30", "last")
    assert proposal["hunks"][0]["id"] in project.cli("proposals", proposal["id"]).stdout
    assert [project.cli("undo").returncode for _ in range(2)] == [0, 1]
    assert project.read("f") == rows


def test_json_is_typed_events_and_then_the_result(project):
    done = project.write({"a.py": "x = 1\n"}).run(edit("a.py", "1", "y"), flags=["--apply"])
    kinds = [event["type"] for event in done.events]
    assert kinds[:4] == ["started", "usage", "tool_started", "tool_finished"] and "checked" in kinds
    assert (done.returncode, done.result["proposal"]["applied"]) == (3, True)
    assert done.result["proposal"]["check"]["added"][0].keys() >= {"path", "line", "message", "source"}


def test_a_patch_from_a_subfolder_applies_and_is_written_with_apply_too(project):
    project.write({"f": "a\r\n"}).git("init", "-q", cwd=project.root.parent)
    project.run(edit("f", "a", "b"), flags=["--apply", "--patch", "../out.diff"])
    project.git("apply", "--reverse", "../out.diff")
    assert project.read("f") == "a\r\n"


def test_require_check_fails_unchecked_changes(project):
    done = project.run(write("f.xyz", "x"), flags=["--apply", "--require-check"])
    assert (done.returncode, project.tree()) == (1, {})


def test_require_check_takes_a_note_for_no_gap(project):
    require("clangd")
    done = project.run(write("a.c", "int one = missing;\n"), flags=["--require-check", "--trust"])
    assert done.returncode == 3 and done.result["proposal"]["check"]["unchecked"]


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["run"],
        ["run", " "],
        ["run", "--resume", "nope", "x"],
        ["run", "--model", "what", "x"],
        ["accept", "../x"],
        ["fix", "no"],
    ],
)
def test_wrong_usage_is_one_line(project, arguments):
    done = project.cli(*arguments)
    assert (done.returncode, done.stderr.count("\n"), done.stdout) == (2, 1, "")


def test_with_no_model_a_headless_run_says_what_to_do(project):
    del project.env["LSP_AGENT_MODEL"]
    done = project.cli("run", "x")
    assert done.returncode == 2 and "--model local" in done.stderr


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_keeps_its_draft_and_leaves_no_process(project, sent, status):
    project.write({"a.py": "x = 1\n"}).model.script[:] = [edit("a.py", "1", "2"), slow := held(say("late"))]
    process = project.start("run", "--apply", "x", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    eventually(lambda: any("ty server" in command for command in children_of(process.pid).values()))
    children = children_of(process.pid)
    assert "no pending proposal" in project.cli("accept").stderr  # not while its task runs
    process.send_signal(sent)
    assert process.wait(20) == status
    slow.gate.set()
    eventually(lambda: not any(map(is_running, children)))
    assert project.read("a.py") == "x = 1\n"
    assert project.cli("accept").returncode == 0
    assert project.read("a.py") == "x = 2\n"


def test_a_run_that_changes_no_code_starts_and_imports_nothing_heavy(project):
    project.write({"a.py": "x = 1\n"}).model.script[:] = [call("Read", file_path="a.py"), slow := held(say("Hi."))]
    project.env["PYTHONPROFILEIMPORTTIME"] = "1"
    process = project.start("run", "x", stdout=subprocess.DEVNULL, stderr=(log := project.home / "log").open("w"))
    eventually(lambda: len(project.model.requests) == 2)
    assert children_of(process.pid) == {}
    slow.gate.set()
    process.wait(20)
    imported = {line.split("|")[-1].strip() for line in log.read_text().splitlines()}
    assert "httpx" in imported
    assert not imported & {"pygls", "lsprotocol", "rich", "tree_sitter", "rapidfuzz", "regex", "numpy"}
    assert len(json.dumps(project.model.requests[0])) < 10_000


def test_tools_are_listed(project):
    assert {"Read", "ApplyPatch", "ToolSearch"} <= {tool["name"] for tool in project.cli("tools", "--json").result}


def test_bash_completes_commands_and_options(project):
    script = project.cli("completion", "bash").stdout
    ask = 'COMP_WORDS=(lsp-agent run --ap); COMP_CWORD=2; _shtab_lsp_agent; echo "${COMPREPLY[@]}"'
    assert subprocess.check_output(["bash"], input=f"{script}\n{ask}", text=True).split() == ["--apply"]


def test_an_options_value_may_be_the_name_of_a_command(project):
    assert project.cli("--add-dir", "chat", "run", "Go.").stderr.endswith("chat is not a folder.\n")


@pytest.mark.parametrize(("flag", "verdict"), [("--allow", "allow"), ("--deny", "deny")])
def test_explaining_a_fetch_goes_by_its_host_as_the_gate_does(project, flag, verdict):
    done = project.cli("permissions", "explain", "WebFetch(https://a.invalid/page)", flag, "WebFetch(a.invalid)")
    assert done.stdout.startswith(f"{verdict}: the rule WebFetch(a.invalid)")
