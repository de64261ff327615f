"""An editor with faults, joined to the server's real classes in one process, on a clock that never waits."""

import asyncio
import selectors
from collections import deque
from dataclasses import dataclass

from lsprotocol import types as lsp

from lsp_agent.server.buffers.documents import Documents
from lsp_agent.server.client import Abilities, Client
from lsp_agent.server.protocol import converter
from lsp_agent.workspace.disk.uris import path_of
from tests.support.editor import apply_text_edits

CONVERTER = converter()


class InstantLoop(asyncio.SelectorEventLoop):
    """Time jumps to the next timer, and a thread's work is done in line, so that a seed settles the whole run."""

    def __init__(self):
        self.now = 0.0
        selector = selectors.SelectSelector()
        selector.select = self._jump
        super().__init__(selector)

    def _jump(self, timeout):
        assert timeout is not None, "everything waits for ever"
        self.now += timeout
        return []

    def time(self):
        return self.now

    def run_in_executor(self, executor, work, *arguments):
        async def later():
            await asyncio.sleep(0.005)
            return work(*arguments)

        return self.create_task(later())


@dataclass(frozen=True)
class Traits:
    """How an editor takes `workspace/applyEdit`."""

    name: str
    stale: str = "stops"  # or it "refuses" the whole edit, "skips" the file, or is sent no version and "applies" it
    normalises: bool = True  # line endings in an edit
    reports_lf: bool = False
    ignores_deletions: bool = False
    encoding: str = "utf-16"
    replies_first: tuple[bool, ...] = (True,)


EDITORS = [
    Traits("Visual Studio Code", stale="refuses"),
    Traits("Neovim", stale="skips", encoding="utf-8", replies_first=(True, False)),
    Traits("helix", normalises=False, encoding="utf-8", replies_first=(False,)),
    Traits("Eglot", reports_lf=True, ignores_deletions=True),
    Traits("unversioned", stale="applies", replies_first=(True, False)),
]


def read(path):
    return path.read_bytes().decode() if path.exists() else None


class SimulatedEditor:
    """Messages keep their order in each direction, and take a random time."""

    def __init__(self, traits, random):
        self.traits, self.random = traits, random
        self.buffers, self.versions, self.loaded = {}, {}, {}
        self.overtaken = 0  # edits that arrived after more typing
        self._outbox = deque()
        self.client = Client(self, lambda path: None)
        edit = {"documentChanges": traits.stale != "applies", "resourceOperations": ["delete"]}
        capabilities = {"general": {"positionEncodings": [traits.encoding]}}
        capabilities["workspace"] = {"applyEdit": True, "workspaceEdit": edit}
        start = {"capabilities": capabilities, "clientInfo": {"name": traits.name}}
        self.client.can = Abilities.of(CONVERTER.structure(start, lsp.InitializeParams))
        self.documents = Documents(self.client)

    def text(self, path):
        return self.buffers[path] if path in self.buffers else read(path)

    def open(self, path):
        self.buffers[path], self.versions[path], self.loaded[path] = self._shown(read(path)), 0, read(path)
        item = lsp.TextDocumentItem(path.as_uri(), "any", 0, self.buffers[path])
        self._post(self.documents.opened, lsp.DidOpenTextDocumentParams(item))

    def change(self, path, text):
        self.buffers[path] = text
        self.versions[path] += 2 if self.traits.stale == "skips" else 1  # Neovim's goes on from `changedtick`
        which = lsp.VersionedTextDocumentIdentifier(uri=path.as_uri(), version=self.versions[path])
        whole = lsp.TextDocumentContentChangeWholeDocument(text)
        self._post(self.documents.changed, lsp.DidChangeTextDocumentParams(which, [whole]))

    def is_modified(self, path):
        return path in self.buffers and self.buffers[path] != self._shown(self.loaded[path])

    def reload(self, path):
        if path in self.buffers and not self.is_modified(path) and read(path) not in (None, self.loaded[path]):
            self.loaded[path] = read(path)
            self.change(path, self._shown(self.loaded[path]))

    def save(self, path):
        if self.is_modified(path):
            crlf = self.traits.reports_lf and "\r" in self.loaded[path]
            self.loaded[path] = self.buffers[path].replace("\n", "\r\n") if crlf else self.buffers[path]
            path.write_bytes(self.loaded[path].encode())

    def close(self, path):
        del self.buffers[path]
        self._post(self.documents.closed, lsp.DidCloseTextDocumentParams(lsp.TextDocumentIdentifier(path.as_uri())))

    def flush(self):
        while self._outbox:
            self._deliver()

    def notify(self, method, params):
        pass

    async def send_request_async(self, method, params):
        assert method == lsp.WORKSPACE_APPLY_EDIT
        edit = CONVERTER.unstructure(params.edit)
        await asyncio.sleep(self.random.uniform(0, 0.05))
        earlier, reply = len(self._outbox), asyncio.get_running_loop().create_future()
        result = lsp.ApplyWorkspaceEditResult(self._apply(edit))
        self._post(reply.set_result, result)
        if self.random.choice(self.traits.replies_first):
            self._outbox.insert(earlier, self._outbox.pop())
        return await reply

    def _apply(self, edit):
        unversioned = [{"textDocument": {"uri": uri}, "edits": e} for uri, e in edit.get("changes", {}).items()]
        changes, stale = edit.get("documentChanges", unversioned), self.traits.stale
        if stale == "refuses" and any(self._is_stale(change) for change in changes):
            return False
        for index, change in enumerate(changes):
            path = path_of(change.get("uri") or change["textDocument"]["uri"])
            if "edits" not in change:
                self._delete(path)
            elif self._is_stale(change) and stale == "stops":
                return False
            elif not (self._is_stale(change) and index == 0 and change["textDocument"].get("version")):
                self._edit(path, change["edits"])
        return True

    def _is_stale(self, change):
        version = change.get("textDocument", {}).get("version")
        stale = version is not None and self.versions[path_of(change["textDocument"]["uri"])] > version
        self.overtaken += stale
        return stale

    def _edit(self, path, edits):
        if path not in self.buffers:
            self.open(path)
        if self.traits.normalises:
            newline = "\r\n" if "\r" in self.buffers[path] else "\n"
            edits = [{**e, "newText": e["newText"].replace("\r", "").replace("\n", newline)} for e in edits]
        self.change(path, apply_text_edits(self.buffers[path], edits, self.traits.encoding))

    def _delete(self, path):
        if not self.traits.ignores_deletions:
            path.unlink(missing_ok=True)
            if path in self.buffers:
                self.close(path)

    def _shown(self, text):
        return text.replace("\r", "") if self.traits.reports_lf else text

    def _post(self, handler, message):
        self._outbox.append((handler, message))
        asyncio.get_running_loop().call_later(self.random.uniform(0, 0.05), self._deliver)

    def _deliver(self):
        if self._outbox:
            handler, message = self._outbox.popleft()
            handler(message)
