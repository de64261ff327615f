"""The parts of a server's messages that we rely on. Converting to these is what tells a bad answer from our own bug."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from lsp_agent.checks.diagnostics import Diagnostic, Related
from lsp_agent.checks.specs import Spec
from lsp_agent.workspace.disk.uris import path_of

_path_of = lru_cache(maxsize=4096)(path_of)


class _Message(msgspec.Struct, rename="camel"):
    pass


class _Position(_Message):
    line: int
    character: int


class _Range(_Message):
    start: _Position
    end: _Position


class _Location(_Message):
    uri: str
    range: _Range


class _Related(_Message):
    location: _Location
    message: str


class _Diagnostic(_Message):
    range: _Range
    message: str
    related_information: list[_Related] | None = None


class Published(_Message):
    """`textDocument/publishDiagnostics`."""

    uri: str
    diagnostics: list[Any]
    version: int | None = None


class FileReport(_Message):
    """The answer to `textDocument/diagnostic`, or one file in that to `workspace/diagnostic`."""

    kind: str = "full"
    uri: str = ""
    result_id: str | None = None
    items: list[Any] | None = None


class WorkspaceReport(_Message):
    """The answer to `workspace/diagnostic`."""

    items: list[FileReport]


class _Section(_Message):
    section: str | None = None


class Sections(_Message):
    """`workspace/configuration`."""

    items: list[_Section]


class _Registration(_Message):
    method: str


class Registrations(_Message):
    """`client/registerCapability`."""

    registrations: list[_Registration]


class Progress(_Message):
    """`$/progress`."""

    token: int | str
    value: Any = None


class _TsserverPosition(_Message):
    line: int
    offset: int


class _TsserverError(_Message):
    start: _TsserverPosition
    end: _TsserverPosition
    text: str
    code: int
    category: str

    def as_lsp(self) -> dict[str, Any]:
        start, end = ({"line": at.line - 1, "character": at.offset - 1} for at in (self.start, self.end))
        severity = 1 if self.category == "error" else 2
        return {"range": {"start": start, "end": end}, "message": self.text, "code": self.code, "severity": severity}


class TsserverReply(_Message):
    """tsserver's own answer to a request for diagnostics."""

    success: bool = False
    body: list[_TsserverError] = []


def diagnostics(items: list[Any]) -> list[dict[str, Any]]:
    """Returns LSP diagnostics as they are, once they are seen to be valid. The server may need them back whole."""
    msgspec.convert(items, list[_Diagnostic])
    return items


def is_error(spec: Spec, item: Mapping[str, Any]) -> bool:
    """Whether an LSP diagnostic would fail the checker's own run."""
    return item.get("severity") in ((None, 1, 2) if spec.counts_warnings else (None, 1))


def errors_of(spec: Spec, reports: Mapping[Path, Iterable[Mapping[str, Any]]]) -> list[Diagnostic]:
    """Returns the errors among each file's LSP diagnostics."""
    return [_error(spec, path, item) for path, items in reports.items() for item in items if is_error(spec, item)]


def _error(spec: Spec, path: Path, item: Mapping[str, Any]) -> Diagnostic:
    related = tuple(
        Related(place, note["location"]["range"]["start"]["line"], note["message"])
        for note in item.get("relatedInformation") or ()
        if (place := _path_of(note["location"]["uri"]))
    )
    message = item["message"].partition("\n\n")[0]  # what follows is advice, which names this machine's paths
    start, code = item["range"]["start"], str(item.get("code") or "")
    return Diagnostic(path, start["line"], message, spec.label, code, related, start["character"])
