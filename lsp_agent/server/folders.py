"""One session for each workspace folder, and for the folder of each file that is in none."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from lsprotocol import types as lsp

from lsp_agent import storage
from lsp_agent.agent.session import Session
from lsp_agent.errors import AgentError, UsageError
from lsp_agent.server.buffers.documents import Documents
from lsp_agent.settings.load import Configuration, load_configuration
from lsp_agent.tools.catalogue import built_in_tools
from lsp_agent.workspace.editor import Editor
from lsp_agent.workspace.proposals import Proposal
from lsp_agent.workspace.uris import real_path_of
from lsp_agent.workspace.workspace import Workspace


class Folders:
    def __init__(self, documents: Documents, editor: Editor, flags: Mapping[str, Any], *, trust: bool) -> None:
        self._documents, self._editor, self._flags, self._trust = documents, editor, flags, trust
        self._roots: list[Path] = []
        self._sessions: dict[Path, Session] = {}
        self._ours = storage.home("state")
        self.editor_settings: object = None

    @property
    def sessions(self) -> list[Session]:
        return list(self._sessions.values())

    def start(self, params: lsp.InitializeParams) -> None:
        self.editor_settings = params.initialization_options
        only = params.root_uri or (params.root_path and Path(params.root_path).absolute().as_uri())
        self._add([folder.uri for folder in params.workspace_folders or ()] or [only or ""])

    def changed(self, params: lsp.DidChangeWorkspaceFoldersParams) -> None:
        removed = {real_path_of(folder.uri) for folder in params.event.removed}
        self._roots = [root for root in self._roots if root not in removed]
        self._add([folder.uri for folder in params.event.added])

    def is_ours(self, path: Path) -> bool:
        """A preview, an answer or a chat, which is not part of any project."""
        return path.is_relative_to(self._ours)

    def session_for(self, path: Path | None) -> Session:
        """With no path, that of the file used last, or of the first folder."""
        if path and (owner := next((s for s in self.sessions if path.is_relative_to(s.workspace.state)), None)):
            return owner
        if path is None or self.is_ours(path):
            recent = (p for p in reversed(self._documents.by_path) if not self.is_ours(p))
            inside = next((p for p in recent if not self._roots or self._root_of(p)), None)
            return self.session_for(inside) if inside else self._session(self._roots[0] if self._roots else Path.cwd())
        return self._session(self._root_of(path) or path.parent)

    def session_of(self, conversation: str) -> Session | None:
        return next((session for session in self._sessions.values() if session.has(conversation)), None)

    def pending(self) -> list[tuple[Session, Proposal]]:
        found = [(session, proposal) for session in self._sessions.values() for proposal in session.proposals.pending()]
        return sorted(found, key=lambda pair: -pair[1].made)

    def choose(self, id: str | None) -> tuple[Session, Proposal]:
        if id and (session := self.session_of(id)):
            return session, session.proposals.choose(id)
        if not id and (pending := self.pending()):
            return pending[0]
        raise AgentError(f"There is no pending proposal {id}." if id else "There is no pending proposal.")

    def locate(self, uri: str | None, conversation: str | None) -> tuple[Session, Path | None]:
        path = self._documents.path_of(uri) if uri else None
        return (self.session_of(conversation) if conversation else None) or self.session_for(path), path

    def wants_symbols(self) -> bool:
        for session in self.sessions:
            with suppress(AgentError):  # the first task reports a wrong setting
                session.reload()
        return any(session.settings.workspace_symbols for session in self.sessions)

    async def close(self) -> None:
        await asyncio.gather(*(session.aclose() for session in self._sessions.values()))

    def _add(self, uris: list[str]) -> None:
        for root in filter(None, map(real_path_of, uris)):
            self._roots.append(root)
            self._session(root).workspace.loose = False

    def _root_of(self, path: Path) -> Path | None:
        return max(
            (root for root in self._roots if path.is_relative_to(root)), key=lambda r: len(r.parts), default=None
        )

    def _session(self, root: Path) -> Session:
        if root not in self._sessions:
            workspace = Workspace(root, buffers=self._documents.buffers, loose=True)
            self._sessions[root] = Session(workspace, built_in_tools(), self._editor)
            self._sessions[root].load = partial(self._load, root)
        return self._sessions[root]

    def _load(self, root: Path, overrides: Mapping[str, Any]) -> Configuration:
        given = self.editor_settings or {}
        given = given.get("lspAgent", given) or {} if isinstance(given, dict) else given
        if not isinstance(given, dict):
            raise UsageError("The editor's settings for lsp-agent must be an object.")
        self._sessions[root].sibling_roots = tuple(other for other in self._roots if other != root)
        return load_configuration(
            root, {**given, **self._flags}, source="editor settings", later=overrides, trust=self._trust
        )
