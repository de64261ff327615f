"""LSP says to ignore the values that one does not know, and when requests may be sent."""

import json
import subprocess

import pytest

from tests.support.editor import at
from tests.support.model import call

TO_THE_END = {"start": {"line": 0, "character": -1}, "end": {"line": 2**32 - 1, "character": 1e308}}
ODD = [
    {"tags": [1, 7, 9]},
    {"severity": 0},
    {"severity": "warning"},
    {"range": TO_THE_END},
    {"code": {"value": 1, "target": "file:///a"}},
    {"code": 2**40, "source": None},
    {"codeDescription": {}},
    {"relatedInformation": [{"message": "no location"}]},
    {"message": {"kind": "markdown", "value": "wrong"}},
]


def test_odd_diagnostics_still_get_their_fix(editor):
    e = editor().open("a.txt", "a\n")
    for odd in ODD:
        diagnostics = [{"message": "no range"}, 5, {"range": at(0), "message": "wrong", **odd}]
        context = {"diagnostics": diagnostics, "triggerKind": 9}
        params = {"textDocument": {"uri": e.uri("a.txt")}, "range": TO_THE_END, "context": context}
        actions = e.request("textDocument/codeAction", params)
        assert [each["title"] for each in actions if "Fix" in each["title"]] == ["Fix: wrong"], odd


def test_a_range_to_the_end_can_be_run(editor):
    e = editor().open("a.txt", "a\n")
    span = {"start": {"line": 0, "character": 0}, "end": {"line": 2**32 - 1, "character": 2**32 - 1}}
    assert e.run(uri=e.uri("a.txt"), range=span)["status"] == "done"


def test_newer_capabilities_leave_the_known_ones_in_force(editor):
    symbols = {"tagSupport": {"valueSet": [1, 2]}, "symbolKind": {"valueSet": [1, 99]}}
    capabilities = {
        "general": {"positionEncodings": ["utf-7", "utf-8"], "markdown": {}},
        "workspace": {"symbol": symbols, "workspaceEdit": {"resourceOperations": ["copy"], "failureHandling": "new"}},
        "textDocument": {"documentSymbol": symbols, "hover": {"contentFormat": ["html"]}, "rename": True},
    }
    assert editor(capabilities=capabilities, trace="compact").capabilities["positionEncoding"] == "utf-8"


def test_requests_are_served_only_between_initialize_and_shutdown(project, editor):
    cancel = {"command": "lspAgent.cancel"}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "workspace/executeCommand", "params": cancel}).encode()
    server = project.start("--stdio", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    early, _ = server.communicate(b"Content-Length: %d\r\n\r\n%s" % (len(body), body), timeout=60)
    assert json.loads(early.partition(b"\r\n\r\n")[2])["error"]["code"] == -32002
    e = editor()
    e.request("shutdown", None)
    assert e.exchange("workspace/executeCommand", cancel)["error"]["code"] == -32600


@pytest.mark.parametrize("version", [None, 2**40])
def test_a_change_counts_whatever_its_version(project, editor, version):
    project.write({"a.txt": "saved\n"})
    e = editor().open("a.txt")
    which = {"uri": e.uri("a.txt"), "version": version}
    e.notify("textDocument/didChange", {"textDocument": which, "contentChanges": [{"text": "typed\n"}]})
    e.run(call("Read", file_path="a.txt"))
    assert "typed" in project.model.results[0]
