"""One service for each workspace folder, and for the folder of each file that is in none."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from lsprotocol import types as lsp

from lsp_agent import storage
from lsp_agent.errors import AgentError, UsageError
from lsp_agent.server.buffers.documents import Documents
from lsp_agent.service.service import Service
from lsp_agent.text.paths import is_inside
from lsp_agent.workspace.disk.uris import path_of, real_path_of
from lsp_agent.workspace.editor import Editor
from lsp_agent.workspace.proposals import Proposal
from lsp_agent.workspace.workspace import Workspace


class Folders:
    """Opens a `Service` for each folder, and finds the one for a file, a conversation or a proposal."""

    def __init__(self, documents: Documents, editor: Editor, flags: Mapping[str, Any], *, trust: bool) -> None:
        self._documents, self._editor, self._flags, self._trust = documents, editor, flags, trust
        self._roots = documents.roots
        self._services: dict[Path, Service] = {}
        self._ours = storage.home("state")
        self.editor_settings: object = None

    @property
    def services(self) -> list[Service]:
        """The services that have been opened so far."""
        return list(self._services.values())

    def start(self, params: lsp.InitializeParams) -> None:
        """Takes the folders and the settings from the `initialize` request."""
        self.editor_settings = params.initialization_options
        only = params.root_uri or (params.root_path and Path(params.root_path).absolute().as_uri())
        self._add([folder.uri for folder in params.workspace_folders or ()] or [only or ""])

    def changed(self, params: lsp.DidChangeWorkspaceFoldersParams) -> None:
        """Handles `workspace/didChangeWorkspaceFolders`."""
        removed = {real_path_of(folder.uri) for folder in params.event.removed}
        self._roots[:] = [root for root in self._roots if root not in removed]
        self._add([folder.uri for folder in params.event.added])

    async def renamed(self, params: lsp.RenameFilesParams) -> None:
        """Moves pending hunks along with the files and folders that the user has renamed."""
        for rename in params.files:
            old, new = path_of(rename.old_uri), path_of(rename.new_uri)
            if old and new:  # a symlink that was renamed leaves its target where it was
                old, new = (each.parent.resolve() / each.name for each in (old, new))
                for service in self.services:
                    if service.workspace.root_of(old) and service.workspace.root_of(new):
                        await service.review.follow_rename(old, new)

    def is_ours(self, path: Path) -> bool:
        """Whether a file is a preview, an answer or a chat of ours, and so not part of any project."""
        return is_inside(path, self._ours)

    def service_for(self, path: Path | None) -> Service:
        """Returns the service of a file. With no path, it is that of the file used last, or of the first folder."""
        if path and (owner := next((s for s in self.services if is_inside(path, s.workspace.state)), None)):
            return owner
        if path is None or self.is_ours(path):
            recent = (p for p in reversed(self._documents.by_path) if not self.is_ours(p))
            inside = next((p for p in recent if not self._roots or self._root_of(p)), None)
            return self.service_for(inside) if inside else self._service(self._roots[0] if self._roots else Path.cwd())
        return self._service(self._root_of(path) or path.parent)

    def service_of(self, conversation: str) -> Service | None:
        """Returns the service that has a conversation, if any does."""
        return next((service for service in self._services.values() if service.conversations.has(conversation)), None)

    def pending(self) -> list[tuple[Service, Proposal]]:
        """Lists the pending proposals of all folders, the newest first."""
        found = [(service, proposal) for service in self._services.values() for proposal in service.review.pending()]
        return sorted(found, key=lambda pair: -pair[1].made)

    def choose(self, id: str | None) -> tuple[Service, Proposal]:
        """Returns a pending proposal and its service, by default the newest. Raises if there is none."""
        if id and (service := self.service_of(id)):
            return service, service.review.choose(id)
        for service, proposal in self.pending():
            # One that was restored after an undo has no conversation.
            if proposal.id == id or (not id and service.review.changes_files(proposal)):
                return service, proposal
        raise AgentError(f"There is no pending proposal {id}." if id else "There is no pending proposal.")

    def locate(self, uri: str | None, conversation: str | None) -> tuple[Service, Path | None]:
        """Returns the service and the file that a request is about. Its conversation counts before its file."""
        path = self._documents.path_of(uri) if uri else None
        return (self.service_of(conversation) if conversation else None) or self.service_for(path), path

    def wants_symbols(self) -> bool:
        """Whether any folder's settings turn `workspace/symbol` on."""
        for service in self.services:
            with suppress(AgentError):  # the first task reports a wrong setting
                service.setup.reload()
        return any(service.settings.workspace_symbols for service in self.services)

    async def close(self) -> None:
        """Closes every service."""
        await asyncio.gather(*(service.aclose() for service in self._services.values()))

    def _add(self, uris: list[str]) -> None:
        for root in filter(None, map(real_path_of, uris)):
            self._roots.append(root)
            self._service(root).workspace.loose = False

    def _root_of(self, path: Path) -> Path | None:
        return max((root for root in self._roots if is_inside(path, root)), key=lambda r: len(r.parts), default=None)

    def _service(self, root: Path) -> Service:
        if root not in self._services:
            self._services[root] = Service(
                Workspace(root, buffers=self._documents.buffers, loose=True),
                self._settings,
                flags_from="editor settings",
                trust=self._trust,
                editor=self._editor,
                other_folders=lambda: [other for other in self._roots if other != root],
            )
        return self._services[root]

    def _settings(self) -> dict[str, Any]:
        given = self.editor_settings or {}
        if isinstance(given, dict):
            given = given.get("lspAgent", given) or {}
        if not isinstance(given, dict):
            raise UsageError("The editor's settings for lsp-agent must be an object.")
        return {**given, **self._flags}
