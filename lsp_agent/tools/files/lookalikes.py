"""Explains a missing file whose name only looks like that of one which exists."""

import os
import unicodedata
from contextlib import suppress
from pathlib import Path

from lsp_agent.errors import Refusal
from lsp_agent.workspace.view import View

_PLAIN = str.maketrans("‘’“”‐‑–—", "''\"\"----", "\u200b\u200e\u200f\u00ad\ufeff")


def read_or_suggest(view: View, path: Path) -> str:
    """Reads a file. If it is missing, the refusal spells out any name that looks the same."""
    text = view.find(path)
    if text is None and (twin := _lookalike(path)) and view.workspace.root_of(twin):
        name = view.workspace.name(twin)
        escaped = "" if name.isascii() else f" (with escapes, {name!a})"
        raise Refusal(f"{view.workspace.name(path)} does not exist. Did you mean {name}{escaped}?")
    return view.read(path) if text is None else text


def _lookalike(path: Path) -> Path | None:
    found = Path(path.anchor)
    for part in path.parts[1:]:
        if not os.path.lexists(found / part):
            with suppress(OSError):
                part = next((name for name in os.listdir(found) if _look(name) == _look(part)), part)
        found /= part
    return found if found != path and os.path.isfile(found) else None


def _look(name: str) -> str:
    """Reduces a name to how it looks.

    macOS puts a narrow space in the names of screenshots, and accents may be composed or not.
    """
    return " ".join(unicodedata.normalize("NFKC", name.translate(_PLAIN)).casefold().split())
