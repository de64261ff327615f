"""Bytes in any encoding as text that holds paths, and back to the same bytes.

`os.fsdecode` does that on Unix, but on Windows it refuses bytes that are not UTF-8.
"""

import sys
from collections.abc import Callable


def decode_raw(data: bytes) -> str:
    """Decodes bytes in the encoding of file names, and keeps those that are not in it."""
    return data.decode(sys.getfilesystemencoding(), "surrogateescape")


def change_raw(change: Callable[[str], str], data: bytes) -> bytes:
    """Changes the text in `data`, and leaves all its other bytes as they are."""
    return change(decode_raw(data)).encode(sys.getfilesystemencoding(), "surrogateescape")
