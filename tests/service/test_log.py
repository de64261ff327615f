"""A fault can be diagnosed from the log, which holds no secret and stays small."""

import logging
import stat

from lsp_agent import Agent, log
from lsp_agent.agent.gate import gate
from tests.support.model import call, say
from tests.support.project import eventually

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
