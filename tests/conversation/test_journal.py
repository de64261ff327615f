import json
import resource
import subprocess

import pytest

from lsp_agent.agent.task import Task
from lsp_agent.conversation.journal import Journal, journal_path, read_records
from lsp_agent.errors import AgentError
from lsp_agent.models.messages import UserMessage
from tests.support.model import call, held, say, write
from tests.support.project import eventually


def journal_of(project, result):
    return journal_path(project.session().workspace.state, result.conversation)


def test_a_call_whose_result_was_torn_is_answered_and_not_run_again(project):
    first = project.act(write("f", "x"), say("Written."))
    path = journal_of(project, first)
    path.write_bytes(path.read_bytes().partition(b'"tool_result"')[0])
    (project.root / "f").unlink()
    assert project.act(task=Task("Go on.", "Go on", first.conversation)).status == "done"
    assert project.model.results[0].startswith("Interrupted")
    assert project.tree() == {}


def test_a_newer_journal_is_refused_by_name(project):
    first = project.act()
    path = journal_of(project, first)
    path.write_bytes(path.read_bytes().replace(b'"version":2', b'"version":7'))
    with pytest.raises(AgentError, match="format version 7"):
        project.act(task=Task("Go on.", "Go on", first.conversation))


def test_state_is_private_and_outside_the_workspace(project):
    project.act(write("f", "x"))
    assert list(project.root.iterdir()) == [project.root / "f"]
    assert [path for path in (project.home / "agent").rglob("*") if path.stat().st_mode & 0o077] == []


def test_cut_at_any_byte_it_opens_with_every_whole_record(project):
    path = journal_of(project, project.act(write("f", "é") + write("g", "x"), say("Written.")))
    whole = path.read_bytes()
    for size in range(whole.index(b'"assistant"'), len(whole), 7):
        path.write_bytes(whole[:size])
        journal = Journal("any", path)
        journal.append(UserMessage("next"))
        journal.close()
        assert path.read_bytes().startswith(whole[: whole.rindex(b"\n", 0, size)])
        assert read_records(path)[-1] == UserMessage("next")


def test_a_full_disk_fails_the_run_and_loses_no_completed_step(project):
    project.write({"big": "x" * 50_000}).model.script[:] = [write("f", "kept"), call("Read", file_path="big")]
    limited = project.start(
        *("run", "--json", "x"),
        stdout=subprocess.PIPE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000)),
    )
    result = json.loads(limited.communicate()[0].splitlines()[-1])
    assert result["status"] == "failed"
    assert project.run(flags=["--apply", "--resume", result["conversation"]]).returncode == 0
    assert project.read("f") == "kept" and project.model.results[0].startswith("Wrote")


def test_a_second_process_is_kept_out_of_a_conversation(project):
    id = project.act().conversation
    project.model.script[:] = [slow := held(say("late"))]
    first = project.start("run", "--resume", id, "x", stdout=subprocess.DEVNULL)
    eventually(lambda: len(project.model.requests) == 2)
    assert "busy" in project.cli("run", "--resume", id, "y").stderr
    slow.gate.set()
    assert first.wait(30) == 0
