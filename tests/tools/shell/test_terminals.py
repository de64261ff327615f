import shlex
import sys
from pathlib import Path

import pytest

from lsp_agent.tools.shell.typed import effects_of, unfinished
from tests.support.model import call
from tests.support.project import is_running
from tests.tools.shell.driver import RUNNING, drive

PYTHON = shlex.quote(sys.executable)


def test_a_python_repl(project):
    async def steps(tool):
        assert RUNNING in await tool.until(">>>", "exec_command", cmd=f"{PYTHON} -q")
        await tool.type("x = 'é' * 3; x\n", "'ééé'")
        assert "ééé" not in await tool.type("len(x) * 14\n", "42")
        await tool.type("import time; print(2 * 'z'); time.sleep(40)\n", "zz")
        await tool.type("\x03", "KeyboardInterrupt")
        await tool("write_stdin", session_id=1, rows=11, cols=77, yield_time_ms=0)
        await tool.type("import os; os.get_terminal_size()\n", "columns=77, lines=11")
        assert "at most" in await tool("write_stdin", session_id=1, chars="#" * 5000 + "\n")
        await tool.type("exit(5)\n", "[Exit status 5.]")
        assert "has ended" in await tool("write_stdin", session_id=1, chars="1\n")

    drive(project, steps)


def test_pdb(project):
    project.write({"sub/sums.py": "total = 0\nfor n in range(4):\n    total += n\nprint(total)\n"})

    async def steps(tool):
        await tool.until("(Pdb)", "exec_command", cmd=f"{PYTHON} -m pdb sums.py", workdir="sub")
        await tool.type("b 4\nc\n", "-> print(total)")
        await tool.type("p total * 111\n", "666")
        pid = (await tool.type("import os; print('<%d' % os.getpid(), 2 * '>')\n", " >>")).split("<")[-1].split()[0]
        assert (await tool("write_stdin", session_id=1, terminate=True)).endswith("[Stopped.]")
        assert not is_running(pid)

    drive(project, steps)


def test_a_short_command_ends_in_one_call(project):
    result = project.result_of(call("exec_command", cmd="test -t 0 && seq 2", yield_time_ms=30_000), mode="bypass")
    assert result == "1\n2\n[Exit status 0.]"


def test_much_input_is_all_delivered(project):
    async def steps(tool):
        await tool.until("ready", "exec_command", cmd="stty -echo; echo ready; wc -l")
        await tool.type(("x" * 99 + "\n") * 1234 + "\x04", "1234")

    drive(project, steps)


@pytest.mark.parametrize("scope", ["agent", "conversation", "workspace", "process"])
def test_quotas(project, scope):
    async def steps(tool):
        assert RUNNING in await tool("exec_command", cmd="sleep 40", yield_time_ms=0)
        assert f"terminal_quotas.{scope}" in await tool("exec_command", cmd="sleep 40", yield_time_ms=0)
        first, tool.conversation = tool.conversation, None
        assert "no job 1" in await tool("write_stdin", session_id=1)
        refused = "quota" in await tool("exec_command", cmd="true")
        assert refused == (scope in ("workspace", "process"))
        tool.conversation = first
        await tool("MonitorStop", id=1)
        assert await tool("exec_command", cmd="true") == "[Exit status 0.]"

    drive(project, steps, terminal_quotas={scope: 1})


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells where the input goes")
def test_typing_is_judged(project):
    project.write({"sub/a.txt": "alpha\n"})

    async def steps(tool):
        async def asks(chars):
            before = len(tool.frontend.questions)
            await tool("write_stdin", session_id=1, chars=chars, yield_time_ms=200)
            return len(tool.frontend.questions) > before

        await tool.until("bash-", "exec_command", cmd="bash --norc")
        await tool.type("cd sub; echo $((6 * 7))\n", "42")
        assert not await asks("cat a.txt\n") and not await asks("") and not await asks("\x03")
        assert await asks("cat ../../outside\n")
        assert await asks("mkd") and "forbids" in await tool("write_stdin", session_id=1, chars="ir made\n")
        await tool.type("\x03", "bash-")
        await tool.type(f"{PYTHON} -q\n", ">>>")
        assert await asks("ls\n")

    drive(project, steps, answer="Yes", mode="default", deny=["Bash(mkdir *)"])
    assert not (project.root / "sub/made").exists()


def judged(text, started_as="bash", in_front="/usr/bin/bash", wary=False):
    return effects_of(text, started_as, (Path(in_front), Path("/work/sub")), Path("/work"), wary=wary)


def test_a_plain_line_at_a_prompt_is_a_command_in_the_shells_folder():
    effects = judged("ls -l\r")
    assert (effects.command, effects.cwd, effects.opaque) == ("ls -l", "/work/sub", False)


@pytest.mark.parametrize(
    "text",
    ["ls", "ls\nls\n", "ls a\t\n", "ls\x01x\n", "ls !!\n", "^a^b\n", "ls \\\n", "ls 'a\n", "cat <<END\n", "\x1b[A\n"],
)
def test_input_that_may_not_run_as_typed_is_opaque(text):
    assert judged(text).opaque


def test_input_to_anything_but_a_plain_shell_is_opaque():
    assert judged("ls\n", in_front="/usr/bin/python3").opaque
    assert judged("ls\n", started_as="bash script.sh").opaque
    assert judged("ls\n", wary=True).opaque


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("ls\ntou", "tou"),
        ("touch \\\n", "touch \\\n"),
        ("echo 'a\nb\n", "echo 'a\nb\n"),
        ("cat <<END\nls\n", "cat <<END\nls\n"),
        ("cat <<'END'\nit's\nEND\n", ""),
        ("cat <<< a\n", ""),
        ("echo 'a\x03", ""),
    ],
)
def test_what_is_joined_to_the_next_input(text, left):
    assert unfinished(text, "bash") == left
