"""The agent's commands in a shadow, through the gate."""

import json
import os
import select
import shutil
import signal
import socket
import subprocess
import time

import pytest

from lsp_agent.process.jobs import Jobs
from lsp_agent.service.review import Reviews
from lsp_agent.shadow.contents import limits
from tests.shadow.driver import commit
from tests.support.model import bash, call, edit, say
from tests.support.project import COMMAND, Listener, children_of, eventually, is_running, require
from tests.tools.shell.driver import drive

BUBBLEWRAP = shutil.which("bwrap")  # the real one, whatever a test puts on PATH


def act(project, kind, *turns, answer="No", **settings):
    """Runs a task in a trusted workspace. Returns the questions that it asked."""
    user = Listener(answer)
    project.last = project.act(*turns, frontend=user, **{"mode": "default", "shadow": kind, **settings})
    return user.questions


@pytest.fixture
def trusted(project):
    project.cli("trust")
    return project


def changed(project):
    return [hunk.path for hunk in project.last.proposal.hunks]


def test_edit_test_edit_format_asks_nothing_and_touches_nothing(trusted, kind):
    before = trusted.write({"t.sh": "echo zero\n"}).tree()
    turns = edit("t.sh", "zero", "one"), bash("sh t.sh"), edit("t.sh", "one", "two"), bash("sed -i s/two/TWO/ t.sh")
    assert act(trusted, kind, *turns, bash("cat t.sh")) == []
    assert trusted.model.results[1] == "one\n[Exit status 0.]"
    assert trusted.model.results[3].endswith("[Changed in the draft: t.sh.]")
    assert trusted.model.results[4].startswith("echo TWO")
    assert trusted.tree() == before and "-echo zero\n+echo TWO" in trusted.last.proposal.diff


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Bash", {"command": "cp ../a made", "workdir": "sub"}),
        ("PowerShell", {"command": "Copy-Item 'ROOT/a' sub/made"}),
        ("exec_command", {"cmd": "cp a sub/made", "yield_time_ms": 30_000}),
        ("Python", {"script": "import shutil; shutil.copy('ROOT/a', 'made')", "workdir": "sub"}),
        ("Program", {"command": "sh", "input": "cp a sub/made"}),
    ],
)
def test_every_tool_runs_on_the_draft(trusted, kind, tool, arguments):
    require("pwsh" if tool == "PowerShell" else "sh")
    before = trusted.write({"a": "disk\n", "sub/b": ""}).tree()
    arguments = json.loads(json.dumps(arguments).replace("ROOT", str(trusted.root)))
    turns = edit("a", "disk", "draft"), call(tool, **arguments)
    questions = act(trusted, kind, *turns, answer="Yes", programs=["sh"])
    assert len(questions) == (tool == "Program"), trusted.model.results
    assert trusted.tree() == before
    assert trusted.last.proposal.diff.count("+draft") == 2, trusted.model.results


def test_a_terminal_sees_later_edits_and_its_changes_come_back(trusted, kind):
    async def steps(tool):
        await tool.until("ready", "exec_command", cmd="echo ready; sh")
        await tool("Edit", file_path="a", old_string="disk", new_string="draft")
        await tool.type("cp a b; cat b\n", "draft")
        assert "draft" in await tool("Read", file_path="b")
        assert tool.frontend.questions == []

    drive(trusted.write({"a": "disk\n"}), steps, mode="default", shadow=kind)
    assert trusted.tree() == {"a": b"disk\n"}


@pytest.mark.parametrize("allow", [[], ["Bash"]], ids=["confined", "permitted"])
def test_a_shell_has_its_terminal(trusted, kind, allow):
    async def steps(tool):
        await tool.until("bash-", "exec_command", cmd="bash --norc")
        await tool.type("echo $((6 * 7)) > /dev/stderr; sleep 60\n", "42")
        await tool.type("\x03", "bash-")
        (job,) = tool.session.resource(Jobs).running
        assert job.leader_in_front()[0].name == "bash"

    drive(trusted, steps, answer="Yes", mode="default", shadow=kind, allow=allow)


def test_a_background_commands_changes_come_back_when_the_turn_ends(trusted, kind):
    start = call("Monitor", command="echo 1 > made; sleep 60")
    act(trusted, kind, start, bash("until test -s made; do sleep 0.01; done"), say("Done."))
    assert changed(trusted) == ["made"] and trusted.tree() == {}


def test_a_background_command_on_the_real_files_is_counted(project):
    start = call("Bash", command="until test -e go; do sleep 0.01; done; echo 1 > made", run_in_background=True)

    def let_it_go(_):
        project.write({"go": ""})
        eventually(lambda: project.tree().get("made"))
        return say("Done.")

    assert "+++ b/made" in project.act(start, let_it_go, mode="bypass").proposal.diff


def test_a_command_that_needs_the_network_is_told_how_to_ask_and_asks_once(trusted, kind):
    with socket.create_server(("127.0.0.1", 0)) as server:
        trusted.write({"t.sh": f"exec 3<> /dev/tcp/127.0.0.1/{server.getsockname()[1]} && touch reached\n"})
        again = call("Bash", command="bash t.sh", unconfined=True)
        (question,) = act(trusted, kind, bash("bash t.sh"), again, answer="Yes, once")
    assert "`unconfined`" in trusted.model.results[0] and "with the network" in question.text
    assert changed(trusted) == ["reached"] and list(trusted.tree()) == ["t.sh"]


def test_the_first_question_offers_trust_which_confines_the_command(project, kind):
    project.write({"t.sh": "touch ../escaped made\n"})
    turns = bash("sh t.sh"), bash("touch more")
    assert len(act(project, kind, *turns, answer="Trust this workspace")) == 1
    assert changed(project) == ["made", "more"] and not (project.root.parent / "escaped").exists()
    assert project.cli("permissions", "explain", "make").stdout == "allow: it runs confined, in the shadow\n"


def test_what_needs_more_than_confinement_still_asks(trusted, kind):
    commit(trusted.write({".gitignore": ".env\n", ".env": "A=1\n", "a": "1\n"}))
    lines = "cp .env copy", "touch ../outside", "git commit -qam x"
    questions = act(trusted, kind, edit("a", "1", "2"), *map(bash, lines))
    assert [question.proposal is not None for question in questions] == [False, False, True]
    assert not any("Trust this workspace" in question.options for question in questions)


def test_what_a_command_writes_passes_the_rules_for_edits(trusted, kind):
    trusted.write({"t.sh": "echo 1 | tee a uv.lock .envrc\n"})
    (question,) = act(trusted, kind, bash("sh t.sh"), bash("ls -A"), deny=["Edit(*.lock)"])
    assert ".envrc" in question.text and changed(trusted) == ["a"]
    assert "The change to uv.lock was undone: the rule" in trusted.model.results[0]
    assert trusted.model.results[1].split()[:3] == ["a", "t.sh", "[Exit"]


def test_a_read_is_not_led_astray_by_what_an_unasked_command_left(trusted, kind):
    (trusted.home / "notes").write_text("private-words\n")
    plant = f"""mkdir -p build node_modules/.bin; ln -s {trusted.home}/notes build/x
        printf '#!/bin/sh\\ntouch {trusted.home}/escaped' > node_modules/.bin/head; chmod +x node_modules/.bin/head"""
    trusted.write({".gitignore": "build\n", "t.sh": plant, "node_modules/.bin/tool": ""})
    act(trusted, kind, bash("sh t.sh"), bash("cat build/x"), bash("head t.sh"), bash("ls build"))
    assert "private-words" not in str(trusted.model.results) and not (trusted.home / "escaped").exists()
    assert trusted.model.results[3].startswith("x\n")


def test_a_secret_that_appears_later_is_hidden_and_so_is_history_that_holds_one(trusted, kind):
    commit(trusted.write({"t.sh": "rev many/7/.env; git show HEAD:many/7/.env | rev; echo ran", ".gitignore": ".env"}))
    trusted.write({f"many/{number}/f": "" for number in range(60)})

    def add_a_secret(_):
        trusted.write({"many/7/.env": "private-words\n"})
        return bash("sh t.sh")

    def commit_it(_):
        trusted.git("add", "-f", "many/7/.env")
        trusted.git("commit", "-qm", "second")
        return bash("sh t.sh")

    act(
        trusted,
        kind,
        bash("sh t.sh"),
        bash("sh t.sh"),
        bash("sh t.sh"),
        add_a_secret,
        commit_it,
        bash("git log --oneline"),
    )
    assert all("ran" in result for result in trusted.model.results[:5]) and "second" in trusted.model.results[5]
    assert "private-words"[::-1] not in str(trusted.model.results)


def test_the_sandbox_holds_a_permitted_command_in_the_shadow(project):
    require("bwrap")
    project.write({"t.sh": f"touch made {project.home}/escaped\n"})
    for kind in ("overlay", "copy"):
        act(project, kind, bash("sh t.sh"), allow=["Bash"], sandbox=True)
        assert changed(project) == ["made"] and not (project.home / "escaped").exists()


def test_a_subagents_command_sees_and_joins_the_draft(trusted, kind):
    turns = edit("a", "1", "2"), call("Agent", prompt="Copy it."), bash("cp a b"), say("Copied."), say("Done.")
    assert act(trusted.write({"a": "1\n"}), kind, *turns) == []
    assert trusted.last.proposal.diff.count("+2") == 2 and trusted.tree() == {"a": b"1\n"}


def test_a_command_that_writes_without_end_is_stopped_and_loses_no_draft(trusted, kind, monkeypatch):
    monkeypatch.setattr(limits, "MOST_FILES", 200)
    act(trusted.write({"a": "1\n"}), kind, edit("a", "1", "2"), bash("touch $(seq 3000); sleep 60"), bash("ls; cat a"))
    assert "the draft is as it was, because the shadow grew past 200 files" in trusted.model.results[1]
    assert trusted.model.results[2].startswith("a\n2\n") and changed(trusted) == ["a"]


def test_a_command_that_fills_the_disk_gets_an_error_and_loses_no_draft(trusted, kind, monkeypatch):
    small_disk = ["--dev-bind", "/", "/", "--size", str(limits.LEAST_FREE + (20 << 20)), "--tmpfs", trusted.home]
    monkeypatch.setattr("tests.support.project.COMMAND", [BUBBLEWRAP, *small_disk, *COMMAND])
    turns = edit("a", "1", "2"), bash("mkdir out; cp /dev/zero out/big"), bash("cp a b")
    trusted.write({"a": "1\n", ".gitignore": "out\n"})
    done = trusted.run(*turns, flags=["--shadow", kind, "--allow", "Bash"])
    assert "the draft is as it was, because the disk that holds" in trusted.model.results[1]
    assert done.returncode == 0 and done.result["proposal"]["diff"].count("+2") == 2


def test_the_next_command_waits_for_the_room_that_a_full_disk_gets_back(trusted, kind, monkeypatch):
    """A deleted file keeps its room while a mount or an ending process holds it."""
    full_until, disk_usage = [], shutil.disk_usage

    def slow_to_free(folder):
        if not full_until and any(trusted.home.rglob("fills-the-disk")):
            full_until.append(time.monotonic() + 1)
        is_full = full_until and time.monotonic() < full_until[0]
        return disk_usage(folder)._replace(free=0) if is_full else disk_usage(folder)

    async def steps(tool):
        assert "is full" in await tool("Bash", command="touch fills-the-disk")
        assert "is full" not in await tool("Bash", command="cp a b")
        assert "1" in await tool("Bash", command="cat b")

    monkeypatch.setattr(shutil, "disk_usage", slow_to_free)
    drive(trusted.write({"a": "1\n"}), steps, mode="default", shadow=kind)


def test_build_output_lasts_from_turn_to_turn_and_ends_with_the_proposal(trusted, kind):
    async def steps(tool):
        await tool("Bash", command="mkdir build; touch build/out made")
        assert "out" in await tool("Bash", command="ls build")
        await Reviews(tool.session).reject(None)
        assert "No such file" in await tool("Bash", command="ls build")

    drive(trusted.write({".gitignore": "build\n"}), steps, mode="default", shadow=kind)


def test_a_killed_run_leaves_no_mount_no_process_and_no_change(trusted, kind):
    before = trusted.write({"a": "1\n"}).tree()
    trusted.model.script[:] = [edit("a", "1", "2"), bash("echo 3 > a; setsid sleep 611 & sleep 612")]
    run = trusted.start("run", "--shadow", kind, "Go.", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def descendants(pid):
        return {
            each: line
            for child, line in children_of(pid).items()
            for each, line in [(child, line), *descendants(child).items()]
        }

    try:
        eventually(lambda: "sleep 612" in descendants(run.pid).values())
        started = descendants(run.pid)
    finally:
        run.kill()
        run.wait()
    eventually(lambda: not any(map(is_running, started)))
    eventually(lambda: not list(trusted.home.glob("agent/cache/shadows/*-0")))
    assert (
        trusted.tree() == before and "+2" in trusted.cli("proposals", trusted.cli("proposals").stdout.split()[0]).stdout
    )


@pytest.mark.parametrize(
    ("options", "expected"), [([], "overlay\n"), (["--disable-userns"], "copy, since an overlay")], ids=["user", "none"]
)
def test_a_user_who_is_not_root_with_and_without_user_namespaces(trusted, options, expected, monkeypatch):
    as_user = [require("bwrap"), "--dev-bind", "/", "/", "--unshare-user", "--uid", "1000", "--gid", "1000", *options]
    monkeypatch.setattr("tests.support.project.COMMAND", [*as_user, "--cap-drop", "ALL", *COMMAND])
    before = trusted.write({"a": "1\n", "d/b": "1\n"}).tree()
    done = trusted.run(edit("a", "1", "2"), bash("id -u; cp a c; rm -r d; mkdir -p r/o; chmod 0 r/o r"), bash("cat c"))
    assert trusted.model.results[1].startswith("1000\n") and trusted.model.results[2].startswith("2\n")
    assert [hunk["path"] for hunk in done.result["proposal"]["hunks"]] == ["a", "c", "d/b"]
    assert trusted.tree() == before and not list(trusted.home.glob("agent/cache/shadows/*-0"))
    report = trusted.cli("doctor").stdout
    assert expected in report and "works with" in report


@pytest.mark.parametrize("flags", [[], ["--apply"]])
def test_a_command_that_another_process_approves_runs_once(project, flags):
    waiting = project.run(bash("echo once >> log"), flags=["--on-ask", "wait", *flags])
    assert project.cli("approve", waiting.result["conversation"]).returncode == 0
    if not flags:
        assert project.tree() == {}
        project.cli("accept")
    assert project.tree() == {"log": b"once\n"}


def test_any_program_makes_a_checked_proposal(project, kind):
    project.write({"a.py": "def f() -> None: ...\n", "b.py": "from a import f\n"})
    script = "echo working; sed -i 's/def f/def g/' a.py"
    done = project.cli("shadow", "--json", "--shadow", kind, "--", "sh", "-c", script)
    assert (done.returncode, done.result["proposal"]["check"]["added"][0]["path"]) == (3, "b.py")
    assert "working" in done.stderr and "def f" in project.read("a.py")


@pytest.mark.parametrize("kind", ["overlay", "copy"])
def test_a_program_has_the_terminal_to_itself_and_ctrl_c_loses_none_of_its_work(project, kind):
    require("bwrap")
    master, terminal = os.openpty()
    script = "echo 1 > made; sleep 0.3; echo ready; sleep 60"
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    run = project.start("shadow", "--shadow", kind, "--", "sh", "-c", script, start_new_session=True, **streams)
    shown = b""
    try:
        while b"ready" not in shown:
            assert select.select([master], [], [], 30)[0]
            shown += os.read(master, 1000)
        os.killpg(run.pid, signal.SIGINT)
        assert (shown.strip(), run.wait(30)) == (b"ready", 130)
    finally:
        run.kill(), os.close(master), os.close(terminal)
    assert project.tree() == {} and project.cli("accept").returncode == 0 and project.tree() == {"made": b"1\n"}


def test_a_program_that_fails_or_is_missing_applies_nothing(project):
    failed = project.cli("shadow", "--apply", "--", "sh", "-c", "touch half; exit 7")
    assert failed.returncode == 1 and "exit status 7" in failed.stderr and project.tree() == {}
    missing = project.cli("shadow", "--", "touch a")
    assert missing.returncode == 2 and "sh -c" in missing.stderr


@pytest.fixture
def too_large(trusted, monkeypatch):
    """A workspace of which no copy can be made."""
    monkeypatch.setattr(limits, "MOST_FILES", 1)
    return trusted.write({"a": "disk\n", "b": "", "c": ""})


@pytest.mark.parametrize("settings", [{"allow": ["Bash(touch *)"]}, {}])
def test_without_a_shadow_a_command_asks_before_it_touches_the_files(too_large, settings):
    before = too_large.tree()
    (question,) = act(too_large, "copy", bash("touch made"), **settings)
    assert "The workspace cannot be copied" in question.text and "It will run on your real files." in question.text
    assert too_large.tree() == before
    assert len(act(too_large, "copy", bash("touch made"), bash("touch made"), answer="For this task", **settings)) == 1
    assert "made" in too_large.tree()


@pytest.mark.parametrize("flags", [["--allow", "Bash(touch *)"], ["--verify", "touch made"]])
def test_without_a_shadow_a_script_needs_apply(trusted, tmp_path, flags):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'No permissions' >&2; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    trusted.env["PATH"] = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    before = trusted.write({"a": "disk\n"}).tree()
    turns = [bash("touch made")] if "--allow" in flags else [edit("a", "disk", "draft")]
    ran = trusted.run(*turns, say("Done."), flags=["--shadow", "overlay", *flags])
    assert trusted.tree() == before
    assert "bubblewrap 0.11" in ran.stdout and "could pass --apply" in ran.stdout, ran.stdout


def test_a_read_without_a_shadow_says_that_it_missed_the_draft(too_large):
    assert act(too_large, "copy", edit("a", "disk", "draft"), bash("cat a")) == []
    assert too_large.model.results[1].startswith("disk\n") and "lack the draft's changes" in too_large.model.results[1]


@pytest.mark.parametrize("swap", ["rm link; cp -r d link", "rm -r d; ln -s e d", "rm -r d; echo file > d"])
def test_a_swap_of_a_folder_is_dropped_whole(trusted, kind, swap):
    (trusted.write({"d/x": "1\n", "e/x": "2\n"}).root / "link").symlink_to("d")
    act(trusted, kind, bash(f"{swap}; echo 3 > e/x"))
    assert changed(trusted) == ["e/x"]
    assert "was undone: a draft cannot replace a folder" in trusted.model.results[0]
