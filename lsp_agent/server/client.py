"""What the editor can do, resolved once, and the messages that we send it."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from lsp_agent.errors import explain
from lsp_agent.server.protocol import Protocol
from lsp_agent.text.positions import ENCODINGS


class Abilities(msgspec.Struct, frozen=True):
    """The features that the editor supports, and its known quirks."""

    encoding: str = "utf-16"
    edits: bool = False
    versioned_edits: bool = False
    checks_few_versions: bool = False  # only the first file's in an edit, and never version 0
    deletes: bool = False
    undoes_across_files: bool = False  # its undo offers to reverse a whole workspace edit
    previews_edits: bool = False
    shows_documents: bool = False
    shows_questions: bool = False
    shows_progress: bool = False
    refreshes_lenses: bool = False
    blocks_on_commands: bool = False  # it reports no change to a buffer until a command has replied
    plugin: bool = False  # it speaks the `lspAgent/...` methods
    omits_diagnostics: bool = False  # other servers' are missing from a request for code actions

    @classmethod
    def of(cls, start: lsp.InitializeParams) -> "Abilities":
        """Reads them from the `initialize` request."""

        def offered(path: str) -> Any:
            value: Any = start.capabilities
            for name in path.split("."):
                value = getattr(value, name, None)
            return value

        name = start.client_info.name.lower() if start.client_info else ""
        neovim = name == "neovim"
        plugin = isinstance(experimental := offered("experimental"), dict) and bool(experimental.get("lspAgent"))
        return cls(
            encoding=next((e for e in offered("general.position_encodings") or () if e in ENCODINGS), "utf-16"),
            edits=bool(offered("workspace.apply_edit")),
            versioned_edits=bool(offered("workspace.workspace_edit.document_changes")) or neovim,
            checks_few_versions=neovim and not plugin,
            deletes="delete" in (offered("workspace.workspace_edit.resource_operations") or ()),
            undoes_across_files=offered("workspace.workspace_edit.failure_handling") == "textOnlyTransactional",
            # Neovim claims it, but asks yes or no with no diff.
            previews_edits=bool(offered("workspace.workspace_edit.change_annotation_support.groups_on_label"))
            and not neovim,
            shows_documents=bool(offered("window.show_document.support")) or name == "helix",
            shows_questions=offered("window.show_message") is not None,
            shows_progress=bool(offered("window.work_done_progress")),
            refreshes_lenses=bool(offered("workspace.code_lens.refresh_support")),
            plugin=plugin,
            omits_diagnostics=neovim,
            blocks_on_commands=name == "eglot",
        )


class Client:
    """Sends messages to the editor, and owns the background work of the connection."""

    def __init__(self, protocol: Protocol, on_reminder: Callable[[Path], None]) -> None:
        """`on_reminder` is called with each file whose reminders have changed."""
        self.can = Abilities()
        self.reminders: list[tuple[Path, str]] = []
        self._on_reminder = on_reminder
        self._protocol = protocol
        self._background: set[asyncio.Task[Any]] = set()

    def notify(self, method: str, params: object) -> None:
        """Sends a notification."""
        self._protocol.notify(method, params)

    async def request(self, method: str, params: object) -> Any:
        """Sends a request and returns its result, or None if the editor answers with an error."""
        try:
            return await self._protocol.send_request_async(method, params)
        except JsonRpcException:
            return None

    def tell(self, text: str, kind: lsp.MessageType = lsp.MessageType.Info) -> None:
        """Shows the user a message."""
        # VS Code makes `[text](command:...)` in a message a link that runs the command.
        self.notify(lsp.WINDOW_SHOW_MESSAGE, lsp.ShowMessageParams(kind, f"lsp-agent: {unlinked(text)}"))

    @contextmanager
    def reminding(self, path: Path, text: str) -> Iterator[None]:
        """Shows `text` as a message, and as a diagnostic of `path`, which lasts where the message passes."""
        self.tell(text, lsp.MessageType.Warning)
        self.reminders.append((path, text))
        self._on_reminder(path)
        try:
            yield
        finally:
            self.reminders.remove((path, text))
            self._on_reminder(path)

    async def show(self, path: Path, *, focus: bool) -> None:
        """Opens a file in the editor, or names it in a message where the editor cannot."""
        params = lsp.ShowDocumentParams(path.as_uri(), take_focus=focus)
        shown = self.can.shows_documents and await self.request(lsp.WINDOW_SHOW_DOCUMENT, params)
        if not (shown and shown.success):
            self.tell(f"Open {path}")

    def in_background(self, work: Coroutine[Any, Any, Any]) -> "asyncio.Task[Any]":
        """Runs `work` for as long as the connection lasts. If it fails, the user is told."""
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._finished)
        return task

    async def close(self) -> None:
        """Cancels the background work."""
        for task in self._background:
            task.cancel()
        await asyncio.gather(*self._background, return_exceptions=True)

    def _finished(self, task: "asyncio.Task[Any]") -> None:
        self._background.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.tell(explain(error), lsp.MessageType.Error)


def unlinked(text: str) -> str:
    """Breaks Markdown links in `text` with an invisible space, so that an editor shows them as text."""
    return text.replace("](", "]\u200b(")


def to_range(start: tuple[int, int], end: tuple[int, int]) -> lsp.Range:
    """Makes an LSP range of two (line, character) pairs."""
    return lsp.Range(lsp.Position(*start), lsp.Position(*end))


def rows_of(span: lsp.Range) -> range:
    """Returns the rows that a range covers. A selection that ends at the start of a line does not include that line."""
    ends_between_lines = span.end.character == 0 and span.end.line > span.start.line
    return range(span.start.line, max(span.end.line + (not ends_between_lines), span.start.line + 1))
