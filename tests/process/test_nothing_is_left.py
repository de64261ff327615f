"""Each command starts processes that try to stay behind, and writes down their ids."""

import os
import signal
import subprocess
import sys

import pytest

from tests.support.model import call, held, say
from tests.support.project import eventually, is_running, require

STRAYS = f"""
sleep 40 & echo $! >> pids
(trap '' TERM HUP; exec sleep 40) & echo $! >> pids
('{sys.executable}' -c 'import os, time; os.setsid(); print(os.getpid(), flush=True); time.sleep(40)' >> pids 2>&1 &)
set -m; env -i /bin/sleep 40 & echo $! >> pids
echo $$ >> pids
until [ $(wc -l < pids) = 5 ]; do sleep 0.02; done
"""
STARTS = {
    "running": call("Bash", command=STRAYS + "sleep 40"),
    "finished": call("Bash", command=STRAYS.replace("env -i ", "")),
    "terminal": call("exec_command", cmd=STRAYS + "sleep 40", yield_time_ms=100),
}


def started(project):
    path = project.root / "pids"
    return eventually(lambda: path.exists() and len(pids := path.read_text().split()) == 5 and pids)


def all_end(pids):
    eventually(lambda: not any(map(is_running, pids)), seconds=10)


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_after_a_signal(project, model, start, ending):
    model.script[:] = [STARTS[start], held(say("Done."))]
    with project.start("run", "--mode", "bypass", "Go.", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        pids = started(project)
        eventually(lambda: start == "running" or len(model.requests) == 2)
        assert all(map(is_running, pids[:2]))
        run.send_signal(ending)
    all_end(pids)


def test_after_the_run(project):
    project.act(STARTS["finished"], mode="bypass")
    all_end(started(project))


def test_after_a_cancel_and_after_the_editors_death(project, model, editor):
    project.write({"../home/agent/config.toml": 'mode = "bypass"\n'})
    client = editor()
    for end in (lambda: client.command("cancel"), lambda: client.process.stdin.close()):
        (project.root / "pids").unlink(missing_ok=True)
        model.script[:] = [STARTS["running"]]
        client.command("run", prompt="Go.")
        pids = started(project)
        end()
        all_end(pids)


def test_a_stopped_command_may_clean_up(project, model):
    command = "trap 'rm lock' EXIT; touch lock; sleep 40"
    wait = call("Bash", command="until [ -e lock ]; do sleep 0.02; done")
    project.act(call("Bash", command=command, run_in_background=True), wait, mode="bypass")
    assert model.results[1] == "[Exit status 0.]" and project.tree() == {}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_scratch_folder_goes_too(project, model, tmp_path, ending):
    (temporary := tmp_path / "a b*").mkdir()
    project.env["TMPDIR"] = str(temporary)
    model.script[:] = [call("Python", script="import time; open('up', 'w'); time.sleep(40)")]
    with project.start("run", "--mode", "bypass", "Go.", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        eventually((project.root / "up").exists)
        assert list(temporary.iterdir())
        run.send_signal(ending)
    eventually(lambda: not list(temporary.iterdir()))


@pytest.mark.parametrize(
    ("command", "stalls_at"), [("accept --patch a.patch", "apply"), ("artifacts push", "read-tree")]
)
def test_so_do_the_folders_in_which_git_works(project, tmp_path, command, stalls_at):
    (temporary := tmp_path / "temporary").mkdir()
    stalled, git = project.home / "stalled", project.home / "bin/git"
    script = (
        f"""#!/bin/sh\n[ "$1" != {stalls_at} ] || {{ touch '{stalled}'; sleep 40; }}\nexec '{require("git")}' "$@"\n"""
    )
    project.write({git: script, "a.patch": "diff --git a/a b/a\nnew file mode 100644\n"})
    git.chmod(0o755)
    for setup in ("init -q", "config user.name t", "config user.email t@t.invalid", "remote add origin ."):
        project.git(*setup.split())
    project.cli("trust")
    project.env |= {"TMPDIR": str(temporary), "PATH": f"{git.parent}{os.pathsep}{project.env['PATH']}"}
    with project.start(*command.split(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        eventually(stalled.exists)
        assert list(temporary.iterdir())
        run.kill()
    eventually(lambda: not list(temporary.iterdir()), seconds=10)
