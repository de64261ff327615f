"""An LSP client with buffers. It follows the specification by itself, and shares no code with the server."""

import itertools
import json
import re
import subprocess
import threading
from concurrent.futures import Future
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from tests.support.project import eventually

EDITS = {"applyEdit": True, "workspaceEdit": {"documentChanges": True, "resourceOperations": ["create", "delete"]}}


def units(text, encoding):
    size = {"utf-8": 1, "utf-16": 2, "utf-32": 4}[encoding]
    return len(text.encode(encoding if size == 1 else f"{encoding}-le")) // size


def offset_of(text, position, encoding):
    starts = [0, *(end.end() for end in re.finditer(r"\r\n|\r|\n", text))]
    if position["line"] >= len(starts):
        return len(text)
    offset = start = starts[position["line"]]
    while text[offset : offset + 1] not in "\r\n" and units(text[start:offset], encoding) < position["character"]:
        offset += 1
    return offset


def position_of(text, offset, encoding):
    *above, last = re.split(r"\r\n|\r|\n", text[:offset])
    return {"line": len(above), "character": units(last, encoding)}


def apply_text_edits(text, edits, encoding):
    """Every range refers to the original text, and ranges may not overlap."""
    spans = [[offset_of(text, each["range"][side], encoding) for side in ("start", "end")] for each in edits]
    result, done = "", 0
    for (start, end), each in sorted(zip(spans, edits, strict=True), key=lambda pair: pair[0]):
        assert done <= start <= end
        result, done = result + text[done:start] + each["newText"], end
    return result + text[done:]


def at(line, last=None):
    return {
        "start": {"line": line, "character": 0},
        "end": {"line": line if last is None else last + 1, "character": 0},
    }


class Editor:
    """`answers` maps a request from the server to its result, or to a function that gives it."""

    def __init__(self, project, *, workspace=EDITS, window=None, encoding="utf-16", experimental=None, **start):
        self.project, self.encoding = project, encoding
        self.buffers, self.versions, self.diagnostics = {}, {}, {}
        self.received = []
        self.answers = {"workspace/applyEdit": self.apply, "window/showDocument": {"success": True}}
        self._replies, self._numbers, self._lock = {}, itertools.count(), threading.RLock()
        self.process = project.start("--stdio", stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        threading.Thread(target=self._listen, daemon=True).start()
        capabilities = {"general": {"positionEncodings": [encoding]}, "workspace": workspace, "window": window or {}}
        capabilities["experimental"] = experimental
        start = {"processId": None, "rootUri": project.root.as_uri(), "capabilities": capabilities, **start}
        self.capabilities = self.request("initialize", start)["capabilities"]
        self.notify("initialized", {})

    def send_bytes(self, body):
        with self._lock:
            self.process.stdin.write(b"Content-Length: %d\r\n\r\n" % len(body) + body)
            self.process.stdin.flush()

    def send(self, message):
        self.send_bytes(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def notify(self, method, params):
        self.send({"method": method, "params": params})

    def expect(self, id):
        return self._replies.setdefault(id, Future())

    def exchange(self, method, params):
        reply = self.expect(id := next(self._numbers))
        self.send({"id": id, "method": method, "params": params})
        return reply.result(60)

    def request(self, method, params):
        reply = self.exchange(method, params)
        assert "error" not in reply, reply
        return reply["result"]

    def command(self, name, /, **argument):
        return self.request("workspace/executeCommand", {"command": f"lspAgent.{name}", "arguments": [argument]})

    def run(self, *turns, **argument):
        self.project.model.script[:] = turns
        return self.command("run", **{"prompt": "Do it.", "wait": True, **argument})

    def uri(self, name):
        return (self.project.root / name).as_uri()

    def name(self, uri):
        path = Path(url2pathname(urlsplit(uri).path.replace("%3A", ":")))
        return (path.relative_to(self.project.root) if path.is_relative_to(self.project.root) else path).as_posix()

    def open(self, name, text=None):
        self.buffers[name], self.versions[name] = self.project.read(name) if text is None else text, 1
        item = {"uri": self.uri(name), "languageId": "any", "version": 1, "text": self.buffers[name]}
        self.notify("textDocument/didOpen", {"textDocument": item})
        return self

    def type(self, name, old, new):
        with self._lock:
            text = self.buffers[name]
            start = text.index(old)
            ends = [position_of(text, offset, self.encoding) for offset in (start, start + len(old))]
            self._change(name, text.replace(old, new, 1), {"range": {"start": ends[0], "end": ends[1]}, "text": new})

    def save(self, name):
        self.project.write({name: self.buffers[name]})
        self.notify("textDocument/didSave", {"textDocument": {"uri": self.uri(name)}})

    def actions(self, name, line, last=None, **context):
        params = {"textDocument": {"uri": self.uri(name)}, "range": at(line, last)}
        found = self.request("textDocument/codeAction", {**params, "context": {"diagnostics": [], **context}})
        return {action["title"]: action for action in found}

    def choose(self, name, line, title, last=None, **context):
        """Waits for the action whose title starts so, and runs it."""

        def offered():
            return [a for key, a in self.actions(name, line, last, **context).items() if key.startswith(title)]

        command = eventually(offered)[0]["command"]
        return self.request("workspace/executeCommand", {"arguments": [], **command})

    def heard(self, method):
        return [message.get("params") for message in list(self.received) if message["method"] == method]

    def messages(self):
        return "\n".join(params["message"] for params in self.heard("window/showMessage"))

    def marks(self, name):
        return self.diagnostics.get(self.uri(name), [])

    def apply(self, params):
        edit = params["edit"]
        unversioned = [{"textDocument": {"uri": uri}, "edits": e} for uri, e in edit.get("changes", {}).items()]
        with self._lock:
            for change in edit.get("documentChanges", unversioned):
                if change.get("kind") == "delete":
                    (self.project.root / self.name(change["uri"])).unlink()
                    del self.buffers[self.name(change["uri"])]
                    self.notify("textDocument/didClose", {"textDocument": {"uri": change["uri"]}})
                    continue
                name = self.name(change["textDocument"]["uri"])
                if change["textDocument"].get("version") not in (None, self.versions[name]):
                    return {"applied": False}
                text = apply_text_edits(self.buffers[name], change["edits"], self.encoding)
                self._change(name, text, {"text": text})
        return {"applied": True}

    def close(self):
        self.process.stdin.close()
        try:
            self.process.wait(20)
        finally:
            self.process.kill()
        errors = self.process.stderr.read().decode()
        assert "Traceback" not in errors and "internal error" not in self.messages(), errors + self.messages()

    def _change(self, name, text, change):
        self.buffers[name] = text
        self.versions[name] += 1
        document = {"uri": self.uri(name), "version": self.versions[name]}
        self.notify("textDocument/didChange", {"textDocument": document, "contentChanges": [change]})

    def _listen(self):
        while header := self.process.stdout.readline():
            while self.process.stdout.readline().strip():
                pass
            message = json.loads(self.process.stdout.read(int(header.split(b":")[1])))
            if "method" not in message:
                self.expect(message["id"]).set_result(message)
                continue
            self.received.append(message)
            if message["method"] == "textDocument/publishDiagnostics":
                self.diagnostics[message["params"]["uri"]] = message["params"]["diagnostics"]
            if "id" in message:
                threading.Thread(target=self._answer, args=(message,), daemon=True).start()

    def _answer(self, message):
        answer = self.answers.get(message["method"])
        result = answer(message.get("params")) if callable(answer) else answer
        if not self.process.stdin.closed:
            self.send({"id": message["id"], "result": result})
