"""One child language server, and what it has been told of the workspace."""

import asyncio
import itertools
import os
import re
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from lsp_agent.checks.backends.lsp import messages
from lsp_agent.checks.backends.lsp.connection import Connection, Declined, Json
from lsp_agent.checks.backends.lsp.paths import translation
from lsp_agent.checks.diagnostics import CheckerFailed
from lsp_agent.checks.project.config import value_at
from lsp_agent.checks.project.files import text_on_disk
from lsp_agent.checks.project.launch import Launch
from lsp_agent.checks.python.notebooks import Script, file_of, is_notebook, restored, uri_of
from lsp_agent.errors import Refusal
from lsp_agent.process.children import spawn
from lsp_agent.text.lines import well_formed

if TYPE_CHECKING:  # it is slow to import, and many checks need none
    from lsp_agent.shadow.shadow import Shadow

_CAPABILITIES = {
    "workspace": {
        "configuration": True,
        "didChangeWatchedFiles": {"dynamicRegistration": True},
        "workspaceEdit": {"documentChanges": True, "resourceOperations": ["create", "rename", "delete"]},
    },
    "textDocument": {
        "diagnostic": {"dynamicRegistration": True, "relatedInformation": True},
        "publishDiagnostics": {"relatedInformation": True, "versionSupport": True, "dataSupport": True},
        "hover": {"contentFormat": ["markdown", "plaintext"]},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
        "codeAction": {
            "codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix", "refactor", "source"]}},
            "isPreferredSupport": True,
            "dataSupport": True,
            "resolveSupport": {"properties": ["edit"]},
        },
    },
    "window": {"workDoneProgress": True},
    "experimental": {"serverStatusNotification": True},
}


class LanguageServer:
    """A running server. `start` must be awaited first."""

    connection: Connection

    def __init__(self, launch: Launch, always_open: Collection[Path]) -> None:
        self.launch, self.spec = launch, launch.spec
        self.pulls = False
        self.pushed: dict[Path, list[Json]] = {}  # for the open version of each file
        self.reports: dict[str, tuple[str, Path, list[Json]]] = {}  # of workspace diagnostics, with their result ids
        self.always_open = always_open  # files that it would not find by itself
        self._scripts: dict[Path | None, Script] = {}  # of the open notebooks
        self._refused: dict[Path, str] = {}  # notebooks that are damaged, or not in Python
        self._numbers = itertools.count(1)
        self._open: dict[Path, tuple[int, str]] = {}
        self._on_disk: dict[Path, str | None] = {}
        self._versioned = not self.spec.settle
        self._status: Json = {}
        self._jobs: set[object] = set()
        self._heard = asyncio.Event()
        self._last_heard = 0.0

    async def start(self, shadow: "Shadow | None" = None) -> None:
        """Starts it in the workspace, or in a shadow that is showing a view."""
        launch, folder, pipe = self.launch, self.launch.folder, asyncio.subprocess.PIPE
        command, env = launch.command(), launch.variables()
        if shadow:
            child = await shadow.spawn(command, cwd=folder, env=env, confined=False, stdin=pipe, stderr=pipe)
        else:
            child = await spawn(command, cwd=folder, env=env, stdin=pipe, stderr=pipe)
        self.connection = Connection(self.spec.name, child, self._handle, self._heard.set, translation(shadow, folder))
        start = {
            "processId": os.getpid(),
            "rootUri": folder.as_uri(),
            "workspaceFolders": [{"uri": folder.as_uri(), "name": "root"}],
            "capabilities": _CAPABILITIES,
            "initializationOptions": self.spec.options | ({} if launch.trusted else self.spec.untrusted_options),
        }
        try:
            reply = await self.connection.request("initialize", start)
            self.pulls |= bool(value_at(reply, "capabilities.diagnosticProvider"))
        except BaseException:
            await self.connection.aclose()
            raise
        self.connection.notify("initialized", {})

    async def ask(self, method: str, path: Path, **params: object) -> Any:
        """Sends the request `textDocument/METHOD` about a file."""
        await self.ready()
        if is_notebook(path) and (method != "diagnostic" or path not in self._scripts):
            raise Declined(f"{self.spec.name} cannot answer for this notebook. Ask where the symbol is defined")
        answer = await self.connection.request(f"textDocument/{method}", {"textDocument": _named(path), **params})
        return self.restored(answer, path)

    def restored(self, answer: Any, path: Path) -> Any:
        """Returns an answer about `path` with its places in notebooks as they are in those files."""
        return restored(answer, self._scripts, self._scripts.get(path)) if self._scripts else answer

    async def ready(self) -> None:
        """Waits until it has loaded the project."""
        while self.spec.reports_status and not self._status.get("quiescent"):
            await self.next_message()
        cause = " ".join(str(self._status.get("message", "")).split())
        # rust-analyzer reads the standard library well enough without that library's own dependencies.
        harmless = "with dependencies for sysroot" in cause and len(re.findall("Failed to |can't load", cause)) == 1
        if self._status.get("health", "ok") != "ok" and not harmless:
            raise CheckerFailed(f"{self.spec.name} could not load the project: {cause[:300]}")

    async def next_message(self) -> None:
        """Waits until the server next says something."""
        if not self.connection.alive:
            raise self.connection.stopped()
        self._heard.clear()
        await self._heard.wait()

    async def quiet(self) -> None:
        """Waits until it has no work in progress, and has said nothing for a while."""
        while self.spec.settle and (self._jobs or time.monotonic() < self._last_heard + self.spec.settle):
            with suppress(TimeoutError):
                await asyncio.wait_for(self.next_message(), self.spec.settle)
        if not self.connection.alive:
            raise self.connection.stopped()

    def disk_changed(self, changes: Mapping[Path, int]) -> None:
        """Tells it which files have changed on disk. Each change is a FileChangeType."""
        for path in changes:
            self._on_disk.pop(path, None)
        events = [{"uri": path.as_uri(), "type": kind} for path, kind in changes.items()]
        self.connection.notify("workspace/didChangeWatchedFiles", {"changes": events})

    async def show(self, texts: Mapping[Path, str], also: Iterable[Path] = ()) -> None:
        """Makes `texts` the open files, and `also` those that are as on disk."""
        others = [path for path in (*also, *self.always_open) if path not in texts]
        if unread := [path for path in others if path not in self._on_disk]:
            self._on_disk.update(await asyncio.to_thread(lambda: {path: text_on_disk(path) for path in unread}))
        wanted = {**texts, **{path: text for path in others if (text := self._on_disk[path]) is not None}}
        self._close(self._open.keys() - wanted.keys())
        for path, text in wanted.items():
            if path in self._open and self._open[path][1] == text:
                continue
            if not is_notebook(path) or await self._takes_notebook(path, text):
                self._send(path, text)
            elif path in self._open:
                self._close({path})

    async def _takes_notebook(self, path: Path, text: str) -> bool:
        if self._refused.get(path) != text:
            with suppress(Refusal):
                self._scripts[path] = await asyncio.to_thread(Script, text)
                return True
        self._refused[path] = text
        return False

    def _send(self, path: Path, text: str) -> None:
        version, code = next(self._numbers), well_formed(self._scripts[path].text if is_notebook(path) else text)
        document = {**_named(path), "version": version}
        if path in self._open:
            change = {"textDocument": document, "contentChanges": [{"text": code}]}
            self.connection.notify("textDocument/didChange", change)
        else:
            opened = {**document, "languageId": self.spec.language_id(path), "text": code}
            self.connection.notify("textDocument/didOpen", {"textDocument": opened})
        self._open[path] = version, text
        self.pushed.pop(path, None)

    def _close(self, paths: set[Path]) -> None:
        for path in paths:
            self.connection.notify("textDocument/didClose", {"textDocument": _named(path)})
            del self._open[path]
            self.pushed.pop(path, None)
            self._scripts.pop(path, None)

    async def close_all(self) -> None:
        """Closes every open file."""
        was_open = bool(self._open)
        self._close(set(self._open))
        if was_open and not self._versioned:  # its reply to the closing must not pass for the next answer
            self._last_heard = time.monotonic()
            await self.quiet()

    def is_open(self, path: Path) -> bool:
        """Whether the server has been sent this file, and not told to close it."""
        return path in self._open

    def _handle(self, method: str, params: Any) -> Any:
        """Answers the server's own request, or takes its notification. Raises `ValidationError` on a bad one."""
        if method == "workspace/configuration":
            return [self._configuration(item.section) for item in msgspec.convert(params, messages.Sections).items]
        if method == "workspace/applyEdit":
            return {"applied": False}
        if method == "client/registerCapability":
            registrations = msgspec.convert(params, messages.Registrations).registrations
            self.pulls |= any(each.method == "textDocument/diagnostic" for each in registrations)
        elif method == "experimental/serverStatus":
            self._status = msgspec.convert(params, Json)
        elif method == "$/progress":
            progress = msgspec.convert(params, messages.Progress)
            if isinstance(progress.value, dict):
                (self._jobs.discard if progress.value.get("kind") == "end" else self._jobs.add)(progress.token)
        elif method == "textDocument/publishDiagnostics":
            self._take_diagnostics(msgspec.convert(params, messages.Published))
        else:
            return None
        self._last_heard = time.monotonic()
        self._heard.set()
        return None

    def _configuration(self, section: str | None) -> Any:
        """A section such as `python.analysis` may be a key of its own, or lie inside another."""
        settings = self.spec.settings
        if not section:
            return settings
        found = settings.get(section, value_at(settings, section))
        return {} if found is None else found

    def _take_diagnostics(self, published: messages.Published) -> None:
        path = file_of(published.uri)
        # A list with no version, from a server that gives them, only clears a file that was closed.
        self._versioned |= published.version is not None
        if path in self._open and (not self._versioned or published.version == self._open[path][0]):
            self.pushed[path] = self.restored(messages.diagnostics(published.diagnostics), path)


def _named(path: Path) -> Json:
    return {"uri": uri_of(path)}
