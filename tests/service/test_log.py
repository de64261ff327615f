"""A fault can be diagnosed from the log, which holds no secret and stays small."""

import errno
import logging
import stat
from unittest.mock import Mock

import pytest

from lsp_agent import Agent, log
from lsp_agent.agent.gate import gate
from lsp_agent.models.messages import Notice
from lsp_agent.tools.files import read
from tests.support.model import call, say
from tests.support.project import Listener, eventually

SECRET = "gorgonzola-77-Zx9"


def test_an_internal_error_names_the_log_which_has_its_traceback_masked(project, model, monkeypatch):
    def broken(*_):
        raise AttributeError(f"no such thing as {SECRET}")

    project.write({".env": f"API_TOKEN={SECRET}\n", "a.txt": "a\n"})
    monkeypatch.setattr(gate, "finished_event", broken)
    model.script[:] = [call("Read", file_path="a.txt")]
    with Agent(project.root) as agent:
        result = agent.conversation().say("Read it.")
    assert result.status == "failed" and str(log.path()) in result.text
    written = log.path().read_text()
    assert "Traceback" in written and "in broken" in written and SECRET not in written
    assert stat.S_IMODE(log.path().stat().st_mode) == 0o600


@pytest.mark.parametrize("error", [AttributeError("no such thing"), OSError(errno.EBADF, "Bad file descriptor")])
def test_the_user_hears_of_an_internal_error_in_a_tool(project, monkeypatch, error):
    log.start()
    monkeypatch.setattr(read, "_read", Mock(side_effect=error))
    result = project.act(call("Read", file_path="a.txt"), frontend=(listener := Listener()))
    (notice,) = (event.text for event in listener.events if isinstance(event, Notice))
    assert result.status == "done" and notice.startswith("Read failed with an internal") and str(log.path()) in notice


def test_a_refusal_by_the_system_is_no_internal_error_but_has_its_traceback_logged(project, monkeypatch):
    log.start()
    monkeypatch.setattr(read, "_read", Mock(side_effect=OSError(errno.ENOSPC, "No space left on device")))
    assert project.result_of(call("Read", file_path="a.txt")) == "No space left on device"
    assert "Traceback" in log.path().read_text()


def test_it_is_capped(project):
    log.start()
    for _ in range(600):
        logging.getLogger("lsp_agent.checks").warning("x" * 10_000)
    files = list(log.path().parent.glob("lsp-agent.log*"))
    assert len(files) == 2 and all(file.stat().st_size <= 2 << 20 for file in files)


def test_doctor_names_it(project):
    assert str(log.path()) in project.cli("doctor").stdout


def test_debug_shows_the_calls_on_stderr(project):
    project.env["LSP_AGENT_DEBUG"] = "1"
    assert "Read a.txt: done" in project.write({"a.txt": "a\n"}).run(call("Read", file_path="a.txt")).stderr


def test_an_editor_is_sent_it(project, editor):
    client = editor()
    conversation = client.run(say("Hello."))["conversation"]
    eventually(lambda: conversation in str(client.heard("window/logMessage")))
