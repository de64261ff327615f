"""Finding, starting and ending programs."""

import _winapi
import asyncio
import json
import os
import subprocess
import sys
from contextlib import suppress
from types import SimpleNamespace

import pytest

from lsp_agent.errors import Refusal
from lsp_agent.process import children
from lsp_agent.process.bash import require_bash
from lsp_agent.process.environment import environment_of
from lsp_agent.process.invocation import Invocation
from lsp_agent.process.job import Job, Launch
from lsp_agent.process.jobs import Jobs
from lsp_agent.process.windows_terminal import WindowsTerminal
from tests.support.model import call, held, say
from tests.support.project import eventually

# It leaves a grandchild that is detached, and has no parent left to find it by.
STRAY = """
import subprocess, sys
stray = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(600)"], creationflags=0x8 | 0x200,
                         stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(stray.pid)
"""


def is_running(pid):
    with suppress(OSError):
        process = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid)
        try:
            return _winapi.WaitForSingleObject(process, 0) == _winapi.WAIT_TIMEOUT
        finally:
            _winapi.CloseHandle(process)
    return False


async def until(condition):
    await asyncio.to_thread(eventually, condition, 60)


def in_a_job(tmp_path, kind, script, work):
    async def main():
        jobs = Jobs(SimpleNamespace(state=tmp_path))
        start = Invocation([sys.executable, "-S", "-c", script], tmp_path, os.environ)
        try:
            job, heard = await jobs.start(kind, Launch(start, "job", "conversation", tmp_path)), []
            job.output.listen(heard.append)
            await work(job, heard)
        finally:
            await jobs.close()

    asyncio.run(main())


@pytest.fixture
def shim(project):
    """A program as npm installs it, with a script for each shell. It prints its arguments."""
    folder = project.root / "node_modules/.bin"
    project.write(
        {
            "node_modules/.bin/tool": "#!/bin/sh\n",
            "node_modules/.bin/tool.ps1": "",
            "node_modules/.bin/tool.cmd": f'@ECHO off\r\nSETLOCAL\r\n"{sys.executable}" -S "%~dp0\\tool.py" %*\r\n',
            "node_modules/.bin/tool.py": "import json, sys\nprint(json.dumps(sys.argv[1:]))\n",
        }
    )
    return folder / "tool.cmd"


def run(project, shim, *command):
    env = {**os.environ, "PATH": str(shim.parent)}
    return asyncio.run(children.run(command, cwd=project.root, env=env))


def test_a_program_is_found_by_its_extension(project, shim, monkeypatch):
    monkeypatch.setenv("PATH", f"{shim.parent};{os.path.dirname(sys.executable)}")
    monkeypatch.setenv("PATHEXT", ".PY;.PS1;.COM;.EXE;.BAT;.CMD")
    assert children.find_program("tool") == environment_of(project.root, project.root).find("tool") == shim
    assert children.find_program("python").samefile(sys.executable)
    assert children.find_program("tool", not_under=[project.root]) is None


def test_the_arguments_of_a_batch_file_stay_text(project, shim):
    words = ["plain", "two words", "", "a&echo>made", "a|b", "^", "(x)", "!PATH!", "a,b;c=d", "é"]
    words += ["C:\\a b\\", 'say "hi"', '"&echo>made&"', 'back\\"slash']
    assert json.loads(run(project, shim, "tool", *words).stdout) == words
    assert not (project.root / "made").exists()


@pytest.mark.parametrize(
    ("word", "cause"), [("a\nb", "line break"), ("%path%", "%path%"), ("a" * 9000, "at most")], ids=len
)
def test_what_a_batch_file_cannot_take_is_refused(project, shim, word, cause):
    with pytest.raises(OSError, match=cause):
        run(project, shim, shim, word)


def test_a_program_in_the_current_folder_is_not_run_by_its_bare_name(project, shim, monkeypatch):
    project.write({"git.bat": "@echo planted\r\n"})
    monkeypatch.chdir(project.root)
    with pytest.raises(FileNotFoundError):
        run(project, shim, "git")
    assert run(project, shim, "./git").stdout.strip() == b"planted"


@pytest.mark.parametrize("on_path", ["cmd", "mingw64/bin", None])
def test_git_bash_is_found_and_not_the_bash_of_wsl(project, monkeypatch, on_path):
    project.write({"../System32/bash.exe": ""})
    top = project.root.parent
    monkeypatch.setenv("PATH", f"{top / 'System32'};{top / 'Git' / (on_path or 'none')}")
    monkeypatch.setenv("PROGRAMFILES", str(top / "none" if on_path else top))
    monkeypatch.delenv("LOCALAPPDATA", raising=False)
    with pytest.raises(Refusal, match="Git for Windows"):
        require_bash()
    project.write({f"../Git/{name}.exe": "" for name in ("cmd/git", "mingw64/bin/git", "bin/bash")})
    assert require_bash() == top / "Git/bin/bash.exe"


def test_what_a_program_leaves_behind_ends_with_it(tmp_path):
    stray = int(asyncio.run(children.run([sys.executable, "-S", "-c", STRAY], cwd=tmp_path)).stdout)
    eventually(lambda: not is_running(stray))


def test_a_job_lives_as_long_as_what_it_started_and_stops_that_too(tmp_path):
    async def work(job, heard):
        await job.finished.wait()
        await until(lambda: "\n" in "".join(heard))
        stray = int("".join(heard))
        assert job.status == 0 and job.alive and is_running(stray)
        await job.stop()
        await until(lambda: not is_running(stray))

    in_a_job(tmp_path, Job, STRAY, work)


def test_nothing_outlives_our_being_killed(project, model):
    model.script[:] = [call("Python", script=STRAY), held(say("Done."))]
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with project.start("run", "--mode", "bypass", "Go.", **quiet) as running:
        try:
            eventually(lambda: len(model.requests) == 2, 60)
            stray = int(model.results[-1].split()[0])
            assert is_running(stray)
        finally:
            running.kill()
    eventually(lambda: not is_running(stray))


def test_a_terminal_takes_keys_and_gives_output_and_a_status(tmp_path):
    script = """
keys, screen = open("CONIN$"), open("CONOUT$", "w", buffering=1)
print("ready", file=screen)
print(keys.readline().strip().upper(), file=screen)
keys.readline()
raise SystemExit(7)
"""

    async def work(terminal, heard):
        await until(lambda: "ready" in "".join(heard))
        terminal.resize(30, 100)
        await terminal.type("typed\n")
        await until(lambda: "TYPED" in "".join(heard))
        await terminal.type("\n")
        await until(terminal.finished.is_set)
        assert terminal.status == 7

    in_a_job(tmp_path, WindowsTerminal, script, work)
