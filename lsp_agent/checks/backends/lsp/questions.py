"""Puts questions about one file to its server, as a view has it."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import msgspec

from lsp_agent.checks.backends.lsp import reports
from lsp_agent.checks.backends.lsp.connection import Json
from lsp_agent.checks.backends.lsp.server import LanguageServer


class Document(msgspec.Struct):
    """A file, and the server that has it open."""

    server: LanguageServer
    path: Path
    texts: Mapping[Path, str]  # in place of what is on disk

    async def opened(self, also: Collection[Path]) -> "Document":
        """Has the server read this file, and those in `also`, before it is asked."""
        await reports.of_files(self.server, self.texts, {self.path, *also})
        return self

    async def ask(self, method: str, **params: object) -> Any:
        """Sends the request `textDocument/METHOD` about this file."""
        return await self.server.ask(method, self.path, **params)

    async def diagnostics(self) -> list[Json]:
        """Returns this file's LSP diagnostics."""
        return (await reports.of_files(self.server, self.texts, [self.path])).get(self.path, [])

    async def actions(self, span: Json, diagnostics: list[Json]) -> list[Json]:
        """Returns the code actions that are, or can be resolved to, an edit. Commands would write to the disk."""
        offered = await self.ask("codeAction", range=span, context={"diagnostics": diagnostics})
        return [each for each in offered or () if (each.get("edit") or each.get("data")) and not each.get("disabled")]

    async def edit_of(self, action: Json) -> Json:
        """Returns a code action's workspace edit, which the server may work out only now."""
        if not action.get("edit"):
            action = await self.server.connection.request("codeAction/resolve", action)
        return dict(action.get("edit") or {})
