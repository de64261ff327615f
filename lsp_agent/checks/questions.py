"""Puts questions about one file to its server, as a view has it."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lsp_agent.checks import reports
from lsp_agent.checks.connection import Json
from lsp_agent.checks.mirror import Mirror
from lsp_agent.checks.server import LanguageServer


@dataclass
class Document:
    server: LanguageServer
    path: Path
    texts: Mapping[Path, str]
    copy: Mirror | None = None  # where the server runs, if not in the workspace

    async def opened(self, also: Collection[Path]) -> "Document":
        """`also` are files that the server must have read before it is asked."""
        texts = {self._place(path): text for path, text in self.texts.items()}
        await reports.of_files(self.server, texts, [self._place(path) for path in {self.path, *also}])
        return self

    async def ask(self, method: str, **params: object) -> Any:
        return self._restored(await self.server.ask(method, self._place(self.path), **params))

    async def diagnostics(self) -> list[Json]:
        texts, place = {self._place(path): text for path, text in self.texts.items()}, self._place(self.path)
        return (await reports.of_files(self.server, texts, [place])).get(place, [])

    async def actions(self, span: Json, diagnostics: list[Json]) -> list[Json]:
        """The code actions that are, or can be resolved to, an edit. Commands would write to the disk."""
        offered = await self.server.ask(
            "codeAction", self._place(self.path), range=span, context={"diagnostics": diagnostics}
        )
        return [each for each in offered or () if (each.get("edit") or each.get("data")) and not each.get("disabled")]

    async def edit_of(self, action: Json) -> Json:
        if not action.get("edit"):
            action = await self.server.connection.request("codeAction/resolve", action)
        return dict(self._restored(action.get("edit") or {}))

    def _place(self, path: Path) -> Path:
        return self.copy.place(path) if self.copy else path

    def _restored(self, reply: Any) -> Any:
        if not self.copy:
            return reply
        # Servers escape URIs in their own ways, but the name of the copy's folder needs no escaping.
        prefix = rf'file:[^"]*?/{re.escape(self.copy.top.name)}/'
        return json.loads(re.sub(prefix, Path(self.path.anchor).as_uri().rstrip("/") + "/", json.dumps(reply)))
