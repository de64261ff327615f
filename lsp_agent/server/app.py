"""Wires the server's components together, and runs it until the editor goes."""

import asyncio
import gc
import importlib
import logging
import re
import signal
import threading
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from lsprotocol import types as lsp
from pygls.io_ import StdinAsyncReader, StdoutWriter, run_async
from pygls.server import JsonRPCServer

from lsp_agent import log
from lsp_agent.errors import AgentError
from lsp_agent.server.buffers.documents import Documents
from lsp_agent.server.buffers.editor_undo import EditorUndo
from lsp_agent.server.buffers.edits import BufferEditor
from lsp_agent.server.client import Abilities, Client
from lsp_agent.server.components import Components
from lsp_agent.server.editor_log import EditorLog
from lsp_agent.server.folders import Folders
from lsp_agent.server.handlers.code_actions import OTHER, QUICK_FIX, REWRITE, Actions
from lsp_agent.server.handlers.commands import Commands
from lsp_agent.server.handlers.extensions import Extensions
from lsp_agent.server.handlers.first_run import take_command_names
from lsp_agent.server.handlers.symbols import workspace_symbols
from lsp_agent.server.protocol import Protocol, converter
from lsp_agent.server.review.presenter import Presenter
from lsp_agent.server.review.previews import Previews
from lsp_agent.server.tasks.questions import Questions
from lsp_agent.server.tasks.tasks import EditorTasks
from lsp_agent.server.unfinished import UnfinishedChanges
from lsp_agent.version import VERSION

_LARGEST_MESSAGE = 256 << 20

# In JSON: an escaped backslash, a surrogate pair, or a lone surrogate. Its replacement is just as long.
_ESCAPE = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(?P<lone>\\ud[89a-f]..)")

_FOR_A_REQUEST = (
    "lsp_agent.models.remote",
    "lsp_agent.models.formats.chat_completions",
    "httpcore",
    "anyio._backends._asyncio",
)


class App:
    """The language server: builds its components, and routes each LSP method to its handler."""

    def __init__(self, flags: Mapping[str, Any], *, trust: bool) -> None:
        protocol = JsonRPCServer(Protocol, converter).protocol
        assert isinstance(protocol, Protocol)
        self._protocol = protocol
        self._client = client = Client(protocol, self._redraw)
        documents = Documents(client)
        undo = EditorUndo(client, documents)
        editor = BufferEditor(client, documents, undo.remember)
        self._folders = folders = Folders(documents, editor, flags, trust=trust)
        questions = Questions(client, documents, self._redraw)
        self._presenter = presenter = Presenter(client, documents, folders, questions)
        self._previews = Previews()
        self._tasks = EditorTasks(client, documents, questions, presenter.refresh)
        unfinished = UnfinishedChanges(client, documents, folders)
        components = Components(
            client, documents, editor, undo, folders, presenter, self._previews, questions, self._tasks, unfinished
        )
        self._commands, self._extensions = Commands(components), Extensions(components)
        documents.listeners += [presenter.typed, unfinished.typed, undo.typed]
        self._stop = threading.Event()
        self._status = 0
        self._shut_down = False
        handlers: dict[str, Callable[[Any], Any]] = {
            lsp.INITIALIZE: self._initialize,
            lsp.INITIALIZED: self._initialized,
            lsp.SHUTDOWN: self._shutdown,
            lsp.EXIT: self._exit,
            lsp.TEXT_DOCUMENT_DID_OPEN: documents.opened,
            lsp.TEXT_DOCUMENT_DID_CHANGE: documents.changed,
            lsp.TEXT_DOCUMENT_DID_CLOSE: documents.closed,
            lsp.TEXT_DOCUMENT_CODE_ACTION: Actions(components).offer,
            lsp.TEXT_DOCUMENT_CODE_LENS: presenter.lenses,
            lsp.TEXT_DOCUMENT_HOVER: presenter.hover,
            lsp.WORKSPACE_EXECUTE_COMMAND: self._commands.execute,
            lsp.WORKSPACE_DID_CHANGE_CONFIGURATION: self._configured,
            lsp.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS: folders.changed,
            lsp.WORKSPACE_DID_RENAME_FILES: self._renamed,
            lsp.WINDOW_WORK_DONE_PROGRESS_CANCEL: self._progress_cancelled,
            lsp.WORKSPACE_SYMBOL: partial(workspace_symbols, components),
            lsp.NOTEBOOK_DOCUMENT_DID_OPEN: documents.notebook_opened,
            lsp.NOTEBOOK_DOCUMENT_DID_CHANGE: documents.notebook_changed,
            lsp.NOTEBOOK_DOCUMENT_DID_SAVE: documents.notebook_saved,
            lsp.NOTEBOOK_DOCUMENT_DID_CLOSE: documents.notebook_closed,
            **self._extensions.methods,
        }
        for method, handler in handlers.items():
            protocol.fm.add_builtin_feature(method, handler)

    async def serve(self, incoming: BinaryIO, outgoing: BinaryIO) -> int:
        """Answers the editor until it exits or its input closes. Returns the exit status."""
        logging.getLogger("pygls").setLevel(logging.CRITICAL)  # it logs a traceback for each error that it replies with
        self._protocol.set_writer(_Writer(outgoing))
        reader = _Reader(incoming, ThreadPoolExecutor(1))
        reading = asyncio.ensure_future(run_async(self._stop, reader, self._protocol, None, self._protocol.unreadable))
        with suppress(NotImplementedError):  # Windows
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, reading.cancel)
        try:
            await asyncio.wait([reading])
        finally:
            await self._client.close()
            await self._folders.close()
            self._previews.close()
        if not reading.cancelled():
            reading.result()
        return self._status

    def _redraw(self, path: Path) -> None:
        self._presenter.redraw(path)

    def _initialize(self, params: lsp.InitializeParams) -> lsp.InitializeResult:
        self._client.can = Abilities.of(params)
        take_command_names(params)
        self._folders.start(params)
        folders = lsp.WorkspaceFoldersServerCapabilities(supported=True, change_notifications=True)
        notebooks = lsp.NotebookDocumentFilterWithNotebook(lsp.NotebookDocumentFilterPattern("**/*.ipynb"))
        any_file = lsp.FileOperationRegistrationOptions(
            [lsp.FileOperationFilter(lsp.FileOperationPattern("**"), "file")]
        )
        capabilities = lsp.ServerCapabilities(
            position_encoding=self._client.can.encoding,
            text_document_sync=lsp.TextDocumentSyncOptions(
                open_close=True, save=True, change=lsp.TextDocumentSyncKind.Incremental
            ),
            code_action_provider=lsp.CodeActionOptions(code_action_kinds=[QUICK_FIX, OTHER, REWRITE]),
            code_lens_provider=lsp.CodeLensOptions(),
            hover_provider=True,
            experimental={"lspAgent": {"methods": list(self._extensions.methods)}},
            workspace_symbol_provider=self._folders.wants_symbols() or None,
            notebook_document_sync=lsp.NotebookDocumentSyncOptions([notebooks], save=True),
            execute_command_provider=lsp.ExecuteCommandOptions(list(self._commands.table)),
            workspace=lsp.WorkspaceOptions(
                workspace_folders=folders, file_operations=lsp.FileOperationOptions(did_rename=any_file)
            ),
        )
        log.add_handler(EditorLog(self._client))
        self._warm_up()
        return lsp.InitializeResult(capabilities, lsp.ServerInfo("lsp-agent", VERSION))

    def _warm_up(self) -> None:
        """Loads now, while the editor is starting anyway, what the first command would otherwise wait for."""
        self._protocol.prepare(
            lsp.TEXT_DOCUMENT_CODE_ACTION, lsp.WORKSPACE_EXECUTE_COMMAND, lsp.TEXT_DOCUMENT_DID_CHANGE
        )
        for module in _FOR_A_REQUEST:
            importlib.import_module(module)
        for service in self._folders.services:
            service.setup.load_core_tools()
        gc.freeze()
        gc.set_threshold(700)  # Python's own again, or finished tasks would hold their texts for hundreds more

    def _initialized(self, _: object) -> None:
        for service in self._folders.services:
            self._client.in_background(service.review.recover())
        self._client.in_background(self._presenter.watch())

    def _configured(self, params: lsp.DidChangeConfigurationParams) -> None:
        if isinstance(params.settings, dict) and "lspAgent" in params.settings:
            self._folders.editor_settings = params.settings

    async def _renamed(self, params: lsp.RenameFilesParams) -> None:
        await self._folders.renamed(params)
        self._presenter.refresh()

    async def _progress_cancelled(self, params: lsp.WorkDoneProgressCancelParams) -> None:
        await self._tasks.cancel(str(params.token))

    async def _shutdown(self, _: object) -> None:
        self._shut_down = True
        await self._tasks.cancel(None)

    def _exit(self, _: object) -> None:
        self._status = 0 if self._shut_down else 1
        self._stop.set()


class _Reader(StdinAsyncReader):
    def readexactly(self, n: int) -> Awaitable[bytes]:
        if n > _LARGEST_MESSAGE:  # passing over it could leave our copy of a document wrong
            raise AgentError(f"The editor sent over {_LARGEST_MESSAGE >> 20} MB at once. Close that file, and restart.")
        return super().readexactly(n)


class _Writer(StdoutWriter):
    def write(self, data: bytes) -> None:
        if b"\\ud" in data:  # a byte that was not UTF-8 is a lone surrogate, which editors refuse
            data = _ESCAPE.sub(lambda found: b"\\ufffd" if found["lone"] else found[0], data)
        with suppress(BrokenPipeError):  # the editor is gone, and reading is about to end
            super().write(data)
