import socket
import sys

import pytest

from lsp_agent.errors import UsageError
from tests.support.model import call
from tests.support.project import require
from tests.tools.shell.driver import drive


@pytest.fixture
def confined(project):
    require("sandbox-exec" if sys.platform == "darwin" else "bwrap")
    return project


def run(project, *commands, **settings):
    """Through a script, so that it is the sandbox that stops a command, and not a permission."""
    project.write({f"{number}.sh": command for number, command in enumerate(commands)})
    turns = [call("Bash", command=f"bash {number}.sh") for number in range(len(commands))]
    project.act(*turns, mode="bypass", sandbox=True, **settings)
    return project.model.results


def test_only_the_roots_and_a_private_temporary_folder_are_written(confined, tmp_path):
    (added := tmp_path / "added").mkdir()
    writes = f"touch in '{added}/in' ../out '{confined.home}/out'; echo kept > $TMPDIR/note"
    _, later = run(confined, writes, "cat $TMPDIR/note; test -w /usr", add_dir=[str(added)])
    assert (confined.root / "in").exists() and (added / "in").exists()
    assert not (tmp_path / "out").exists() and not (confined.home / "out").exists()
    assert later == "kept\n[Exit status 1.]"


def test_what_runs_later_outside_cannot_be_changed(confined, monkeypatch):
    monkeypatch.setenv("LSP_AGENT_HOME", str(confined.root / "deep/agent"))
    confined.write({".lsp-agent/config.toml": "", "deep/agent/config.toml": "# private\n"}).git("init", "-q")
    attempts = [
        "touch .git/hooks/pre-commit",
        "echo >> .git/config",
        "mv .git moved",
        "touch .lsp-agent/config.toml",
        "cat deep/agent/config.toml",
        "touch deep/agent/new",
        "mv deep moved",
    ]
    *results, status = run(confined, *attempts, "git status --short && touch deep/fine")
    assert [attempt for attempt, result in zip(attempts, results, strict=True) if "status 0" in result] == []
    assert status.endswith("[Exit status 0.]")


@pytest.mark.parametrize("allowed", [False, True])
def test_the_network_is_off_unless_allowed(confined, allowed):
    with socket.create_server(("127.0.0.1", 0)) as server:
        (result,) = run(confined, f"exec 3<> /dev/tcp/127.0.0.1/{server.getsockname()[1]}", sandbox_network=allowed)
    assert (result == "[Exit status 0.]") == allowed


def test_terminals_scripts_and_background_children_work_inside(confined):
    async def steps(tool):
        await tool.until("ready", "exec_command", cmd="trap 'echo caught' INT; echo ready; sleep 40; read a; echo =$a")
        await tool.type("\x03", "caught")
        await tool.type("on\n", "=on")
        assert await tool("Program", command="cat {file.txt}", input="hello") == "hello\n[Exit status 0.]"
        await tool("Bash", command="(sleep 0.3; touch late) &")
        assert (
            await tool("Bash", command="until [ -e late ]; do sleep 0.02; done", timeout=20_000) == "[Exit status 0.]"
        )

    drive(confined, steps, sandbox=True, programs=["cat {file.txt}"])


@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap")
def test_a_missing_or_broken_sandbox_is_an_error(project, monkeypatch, tmp_path):
    project.write({"bwrap": "#!/bin/sh\n", "../broken/bwrap": "#!/bin/sh\necho no namespaces >&2; exit 1\n"})
    for folder, cause in ((project.root, "not on PATH"), (tmp_path / "broken", "no namespaces")):
        (folder / "bwrap").chmod(0o755)
        monkeypatch.setenv("PATH", str(folder))
        with pytest.raises(UsageError, match=cause):
            project.act(call("Bash", command="> made"), mode="bypass", sandbox=True)
    assert "made" not in project.tree()
