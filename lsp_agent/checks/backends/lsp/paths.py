"""Lets a server that runs in a copy of the workspace be spoken to in the workspace's own paths."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lsp_agent.checks.backends.lsp.connection import Translation
from lsp_agent.workspace.disk.uris import path_of

if TYPE_CHECKING:  # it is slow to import, and many checks need none
    from lsp_agent.shadow.shadow import Shadow

_SOURCE_TEXT = ("text", "newText")  # a path in a file's own text stays as it is


def translation(shadow: "Shadow | None", folder: Path) -> Translation:
    """Returns how to rewrite the messages of a server that runs in `folder` of `shadow`."""
    if shadow is None or shadow.place(folder) == folder:
        return Translation()

    def outgoing(text: str) -> str:
        return shadow.place(path).as_uri() if (path := _file(text)) else text

    def incoming(text: str) -> str:
        return shadow.original(path).as_uri() if (path := _file(text)) else shadow.to_real(text)

    return Translation(lambda message: _mapped(message, outgoing), lambda message: _mapped(message, incoming))


def _file(text: str) -> Path | None:
    return path_of(text) if text.startswith("file:") else None


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [_mapped(item, change) for item in value]
    if isinstance(value, dict):
        return {change(key): item if key in _SOURCE_TEXT else _mapped(item, change) for key, item in value.items()}
    return value
