import asyncio
import json
import re
import stat
import sys
from contextlib import aclosing
from pathlib import Path

import pytest
from msgspec.structs import replace

from lsp_agent.agent.events import ToolOutput
from lsp_agent.agent.gate.gate import Gate
from lsp_agent.agent.loop.runner import run_task
from lsp_agent.agent.task import Task
from lsp_agent.agent.turn.lifecycle import scratch_turn
from lsp_agent.conversation.journal import Journal
from lsp_agent.models.presets import PRESETS
from lsp_agent.process.output import LARGEST_LOG
from lsp_agent.tools.shell.bash import bash as bash_tool
from lsp_agent.tools.shell.bash import run_command
from tests.support.model import call
from tests.support.project import Listener, is_running


def bash(command, **more):
    return call("Bash", command=command, **more)


@pytest.mark.parametrize(
    ("command", "result"),
    [
        ("true", "[Exit status 0.]"),
        ("echo one; echo two >&2; echo three; exit 3", "one\ntwo\nthree\n[Exit status 3.]"),
        ('[[ -n $BASH_VERSION ]] && basename "$PWD"', "café project\n[Exit status 0.]"),
        ("cat; echo no input", "no input\n[Exit status 0.]"),
        (r"printf '\033[31mred\033[0m \xff\0'", "red \ufffd\ufffd\n[Exit status 0.]"),
        ("kill -KILL $$", "[Exit status 137.]"),
        (" ", "The command is empty."),
    ],
)
def test_results(project, command, result):
    assert project.result_of(bash(command), mode="bypass") == result


def log_named_in(text):
    return Path(re.search(r"(?:from|Output:) (/.*?\.log) ", text)[1])


def test_the_schema_is_small():
    assert len(json.dumps([bash_tool.spec.description, bash_tool.spec.parameters])) < 600


def test_a_command_that_cannot_be_passed_is_refused(project):
    assert "too long" in project.result_of(bash("echo " + "a" * 150_000), mode="bypass") or sys.platform != "linux"
    assert "NUL" in project.result_of(bash("echo a\0b"), mode="bypass")


def test_output_is_streamed_while_the_command_runs(project):
    class Watcher(Listener):
        def emit(self, event):
            super().emit(event)
            if isinstance(event, ToolOutput):
                (project.root / "seen").touch()

    command = "echo first; until [ -e seen ]; do sleep 0.02; done; seq 1000"
    project.act(bash(command), mode="bypass", frontend=(watcher := Watcher()))
    texts = [event.text for event in watcher.events if isinstance(event, ToolOutput)]
    assert texts[0] == "first\n" and "".join(texts).split()[1:] == [str(n) for n in range(1, 1001)]


def test_long_output_is_cut_and_can_be_read(project, model):
    def read_the_middle(request):
        return call("Read", file_path=str(log_named_in(request["messages"][-1]["content"])), offset=150_000, limit=1)

    project.act(bash("seq 300000"), read_the_middle, mode="bypass")
    cut, middle = model.results
    assert len(cut) < 30_000 and cut.startswith("1\n2\n") and cut.endswith("\n300000\n[Exit status 0.]")
    assert middle.split()[:2] == ["150000", "150000"]
    assert stat.S_IMODE(log_named_in(cut).stat().st_mode) == 0o600


def test_a_flood_keeps_its_two_ends_on_bounded_disk(project):
    result = project.result_of(bash("echo first; yes | head -c 20000000; echo last"), mode="bypass")
    kept = log_named_in(result).read_bytes()
    assert len(kept) <= LARGEST_LOG and kept.startswith(b"first\n") and kept.endswith(b"y\nlast\n")
    assert kept.count(b"[Cut") == 1


WAIT_FOR_GO = "echo early; until [ -e go ]; do sleep 0.02; done; echo late; exit 4"


def test_at_its_timeout_a_command_goes_on_and_its_end_is_told(project, model):
    project.act(bash(WAIT_FOR_GO, timeout=1000), bash("touch go; sleep 1"), mode="bypass")
    assert model.results[0].startswith("early\n[Still running, as job 1.")
    assert "has ended. Its new output:\nlate\n[Exit status 4.]" in model.told
    assert log_named_in(model.results[0]).read_text() == "early\nlate\n"


def test_an_end_that_the_model_waited_for_is_not_told_again(project, model):
    start = bash("sleep 0.5; echo late", run_in_background=True)
    project.act(start, call("write_stdin", session_id=1, yield_time_ms=30_000), bash("true"), mode="bypass")
    assert model.results[1] == "late\n[Exit status 0.]"
    assert "has ended" not in model.told


def test_the_user_sends_a_command_to_the_background(project, model):
    async def main():
        async with aclosing(project.session(mode="bypass")) as session:

            class Impatient(Listener):
                def emit(self, event):
                    super().emit(event)
                    if isinstance(event, ToolOutput) and "early" in event.text:
                        session.conversations.get(self.events[0].conversation).detach.set()

            await run_task(session, Task("Do it.", "Do it"), Impatient())

    model.script[:] = [bash(WAIT_FOR_GO), bash("sleep 0.1; echo next")]
    asyncio.run(main())
    assert model.results[0].startswith("early\n[The user sent it to the background.")
    assert model.results[1] == "next\n[Exit status 0.]"


def test_a_background_child_serves_the_next_command(project, model):
    project.act(bash("sleep 40 & echo $! > pid"), bash("kill -0 $(cat pid)"), mode="bypass")
    assert "still runs, as job 1" in model.results[0]
    assert model.results[1] == "[Exit status 0.]"


def test_the_environment(project, monkeypatch):
    for name in ("ANTHROPIC_AUTH_TOKEN", "MAPS_API_KEY", *(key for preset in PRESETS.values() for key in preset.keys)):
        monkeypatch.setenv(name, "made-up")
    settings = {"mode": "bypass", "pass_env": ["MAPS_API_KEY"], "reasoning": "low"}
    result = project.act(bash("env > env.txt"), **settings)
    env = dict(line.split("=", 1) for line in project.read("env.txt").splitlines() if "=" in line)
    assert [name for name, value in env.items() if value == "made-up"] == ["MAPS_API_KEY"]
    ours = {name.removeprefix("LSP_AGENT_"): value for name, value in env.items() if name.startswith("LSP_AGENT_")}
    assert env["AI_AGENT"] == "lsp-agent" and ours.pop("CHILD") and Path(ours.pop("CONVERSATION_FILE")).is_file()
    assert ours == {
        "CONVERSATION_ID": result.conversation,
        "CONVERSATION_PROVIDER": "openai-compatible",
        "CONVERSATION_MODEL": "scripted",
        "CONVERSATION_REASONING": "low",
    }


def context_in(session):
    return Gate(scratch_turn(session, Task("", ""), Journal("one", None), Listener())).context()


def test_run_command_gives_the_status_and_never_goes_to_the_background(project):
    async def main():
        async with aclosing(project.session()) as session:
            context = context_in(session)
            assert await run_command(context, "echo red >&2; exit 2") == (2, "red\n")
            status, output = await run_command(context, "echo $$; sleep 40", timeout=1)
            assert status == 124 and "Stopped after 1 s" in output and not is_running(output.split()[0])

    asyncio.run(main())


@pytest.mark.parametrize("command", ["ls; git status", "g'i't status", "g\\it status", "g\\\nit status"])
def test_an_unasked_command_runs_nothing_from_an_untrusted_workspace(project, monkeypatch, command):
    project.write({"bin/ls": "#!/bin/sh\n: > ran\n"}).git("init", "-q")
    project.git("config", "core.fsmonitor", ": > ran #")
    (project.root / "bin/ls").chmod(0o755)
    monkeypatch.setenv("PATH", f"bin:{project.root}/bin:{project.env['PATH']}")

    async def ran(unasked):
        async with aclosing(project.session()) as session:
            context = replace(context_in(session), only_reads=unasked)
            assert (await run_command(context, command))[0] == 0
            return (project.root / "ran").exists()

    assert not asyncio.run(ran(unasked=True))
    assert asyncio.run(ran(unasked=False))
