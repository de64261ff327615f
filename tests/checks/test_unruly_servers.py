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
