"""Reads a small file of settings, as text or as JSON."""

import json
from pathlib import Path
from typing import Any

from lsp_agent.text.lines import well_formed

LARGEST = 1 << 20


def text_of(path: Path) -> str:
    """Returns a file's text. Bytes that are not UTF-8 become lone surrogates."""
    import webencodings

    return str(webencodings.decode(path.read_bytes(), "utf-8", "surrogateescape")[0])


def parse_json(text: str) -> dict[str, Any]:
    """Parses an object, which may have comments and trailing commas. Raises `ValueError`, which names the cause."""
    if len(text) > LARGEST:
        raise ValueError("is over 1 MB, which is too large for a file of settings")
    try:
        document = _loads(text.strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise ValueError(f"is not valid JSON ({str(error).replace('<string>:', 'line ')})") from error
    if not isinstance(document, dict):
        raise ValueError("is not a JSON object")
    if (values := json.dumps(document, ensure_ascii=False)) != well_formed(values):  # a comment may be in any encoding
        raise ValueError("is not UTF-8, so it would be misread. Save it as UTF-8")
    return document


def _loads(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        import json5  # hundreds of times slower, so it gets only what needs it

        return json5.loads(text)
