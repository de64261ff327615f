"""What the index keeps of one file. Run as a program, it is a worker that makes entries for its parent."""

import gc
import os
import sys
from pathlib import Path
from typing import NamedTuple

import msgspec

from lsp_agent.errors import Refusal
from lsp_agent.index.grammars import language_of, source_of
from lsp_agent.index.parsing.definitions import LARGEST_SOURCE, Definition, definitions
from lsp_agent.index.parsing.mentions import words
from lsp_agent.index.stored.stamps import stamp_of
from lsp_agent.workspace.disk.files import read_text


class Entry(NamedTuple):
    """The words and the definitions of one file."""

    stamp: str
    words: bytes | None  # each between spaces; None for a file that could not be indexed
    definitions: list[Definition]


def entry_of(path: Path, text: str, stamp: str = "") -> Entry:
    """Makes the entry for a text."""
    source, language = source_of(text), language_of(path)
    if language is None or len(source) > LARGEST_SOURCE:
        return Entry(stamp, None, [])
    return Entry(stamp, b" %s " % b" ".join(words(source)), definitions(language, source))


def entry_on_disk(path: Path) -> Entry:
    """Reads a file, and makes its entry."""
    stamp = stamp_of(path)  # first, so that a change during the read is noticed later
    try:
        found = read_text(path)
    except (Refusal, OSError):
        found = None
    return entry_of(path, found[0], stamp) if found else Entry(stamp, None, [])


def _serve() -> None:
    """Each line in is a path in hex. Each reply is a length and an entry, and an empty one says that we are ready."""

    def send(data: bytes) -> None:
        sys.stdout.buffer.write(len(data).to_bytes(4) + data)
        sys.stdout.buffer.flush()

    import tree_sitter  # noqa: F401  # a broken installation must fail here, and not be blamed on a file

    gc.disable()  # entries hold no cycles, and looking for them costs a tenth of the time
    send(b"")
    for line in sys.stdin:
        send(msgspec.msgpack.encode(entry_on_disk(Path(os.fsdecode(bytes.fromhex(line))))))


if __name__ == "__main__":
    _serve()
