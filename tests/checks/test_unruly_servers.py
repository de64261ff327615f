"""Faults that no real server shows on demand."""

import sys

import pytest

from tests.checks.drafts import judged

SERVER = """
import json, sys, time
def send(**message):
    body = json.dumps(message).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\\r\\n\\r\\n%s" % (len(body), body))
    sys.stdout.flush()
def publish(document, version, rows):
    places = [{"line": row, "character": 0} for row in rows]
    items = [{"range": {"start": place, "end": place}, "message": "bad"} for place in places]
    params = {"uri": document["uri"], "version": version, "diagnostics": items}
    send(method="textDocument/publishDiagnostics", params=params)
while head := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    message = json.loads(sys.stdin.buffer.read(int(head.split()[1])))
    if message["method"] == "initialize":
        send(id=message["id"], result={"capabilities": {}})
    elif message["method"] == "textDocument/didOpen":
        document = message["params"]["textDocument"]
        version = document["version"]
        bad = [row for row, line in enumerate(document["text"].splitlines()) if ")" in line]
        exec(sys.argv[1])
"""
FAULTS = {
    "empty first": ("publish(document, version, []); time.sleep(0.1); publish(document, version, bad)", "problems a.x"),
    "stale last": ("publish(document, version, bad); publish(document, version - 1, [])", "problems a.x"),
    "always empty": ("publish(document, version, [])", "unchecked"),
    "crashes": ("sys.exit(1)", "unchecked"),
    "talks nonsense": ("send(method='textDocument/publishDiagnostics', params=7)", "unchecked"),
}


@pytest.mark.parametrize(("fault", "verdict"), FAULTS.values(), ids=FAULTS)
def test_a_breakage_is_never_clean(project, fault, verdict):
    servers = {"unruly": {"command": [sys.executable, "-c", SERVER, fault], "extensions": ["x"]}}
    assert judged(project.write({"a.x": "fine\n"}), {"a.x": ")\n"}, servers=servers) == [verdict]


TALKER = SERVER.replace(
    '    if message["method"] == "initialize":',
    """    print(json.dumps(message), file=sys.stderr, flush=True)
    if "method" not in message:
        continue
    if message["method"] == "shutdown":
        send(id=message["id"], result=None)
    elif message["method"] == "initialized":
        send(id=1, method="workspace/configuration", params={"items": [{"section": "a.b"}, {"section": "c.d"}]})
    elif message["method"] == "initialize":""",
)


def test_a_server_gets_dotted_sections_and_a_shutdown_and_its_stderr_is_logged(project, caplog):
    caplog.set_level("INFO", "lsp_agent")
    command = [sys.executable, "-c", TALKER, "publish(document, version, bad)"]
    servers = {"talker": {"command": command, "extensions": ["x"], "settings": {"a": {"b": 1}, "c.d": 2}}}
    assert judged(project.write({"a.x": "\n"}), {"a.x": "fine\n"}, servers=servers) == ["clean"]
    assert all(words in caplog.text for words in ('"result": [1, 2]', '"shutdown"', '"exit"'))


def test_a_fault_of_our_own_is_not_blamed_on_the_server(project, monkeypatch):
    monkeypatch.setattr("lsp_agent.checks.backends.lsp.backend.errors_of", lambda *_: {}["ours"])
    with pytest.raises(KeyError, match="ours"):
        judged(project.write({"a.py": ""}), {"a.py": "A = 1\n"})
