"""Keeps a result within its limit, and the whole of it where `Read` can open it."""

import re
from pathlib import Path

from lsp_agent import storage
from lsp_agent.text.lines import shortened

_WIDEST = 10_000


def clamp(text: str, limit: int, folder: Path, conversation: str) -> str:
    """Cuts `text` to `limit` characters. The whole of it is saved in `folder`, and a note says where."""
    if len(text) <= limit:
        return text
    path = folder / f"{conversation}-{storage.digest(text)}.txt"
    # Read pages by line, so a line that is too long for one page is folded.
    folded = re.sub(rf"(?m)^.{{{_WIDEST + 1},}}", lambda line: _fold(line[0]), text.replace("\0", "\ufffd"))
    storage.write_private(path, folded.encode())
    storage.keep_newest(folder, pattern="*.txt")  # the rest are the logs of commands, which may still run
    note = (
        f"\n\n[Cut: the result has {len(text):,} characters. Read it in parts, with offset and limit, from {path} ]\n\n"
    )
    return shortened(text, limit, note)


def _fold(line: str) -> str:
    return "\n".join(line[start : start + _WIDEST] for start in range(0, len(line), _WIDEST))
