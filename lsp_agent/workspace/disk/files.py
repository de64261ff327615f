"""Project files as text, and back to the same bytes."""

import os
import re
import stat
from functools import lru_cache
from pathlib import Path

import msgspec
import webencodings

from lsp_agent.errors import Refusal

LARGEST_FILE = 64 << 20
_FOREIGN_BYTE = re.compile("[\udc80-\udcff]")
_NON_ASCII = re.compile("[^\x00-\x7f\udc80-\udcff]")


class Form(msgspec.Struct, frozen=True):
    """All of a file that is not its text."""

    encoding: str = "utf-8"
    bom: bool = False
    mode: int | None = None

    def encode(self, text: str) -> bytes:
        """Turns text into the file's bytes."""
        return (f"\ufeff{text}" if self.bom else text).encode(self.encoding, "surrogateescape")


def read_bytes(path: Path) -> tuple[bytes, int] | None:
    """Reads a regular file's content and mode, or None if there is no such file."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISDIR(status.st_mode):
        raise Refusal(f"{path} is a folder. Name a file in it.")
    if not stat.S_ISREG(status.st_mode):
        raise Refusal(f"{path} is a pipe, socket or device. Only regular files can be read or changed.")
    if status.st_size > LARGEST_FILE:
        raise Refusal(f"{path} is over the limit of {LARGEST_FILE >> 20} MB. Split it, or work on a part of it.")
    with open(path, "rb", buffering=0) as file:
        return file.read(), stat.S_IMODE(status.st_mode)


def read_text(path: Path) -> tuple[str, Form] | None:
    """Reads a file's text and form, or None if there is no such file."""
    found = read_bytes(path)
    if found is None:
        return None
    decoded = decode(*found)
    if decoded is None:
        raise Refusal(f"{path} is a binary file, or UTF-16 without a BOM. Only text can be read or changed.")
    return decoded


@lru_cache(maxsize=1)  # one step reads a file many times, and all then share one text
def decode(data: bytes, mode: int | None = None) -> tuple[str, Form] | None:
    """Returns the text of `data`, and the form that encodes it back to the same bytes. None if it is binary."""
    try:
        text, encoding = webencodings.decode(data, "utf-8", "surrogateescape")
    except UnicodeDecodeError:
        return None
    codec = encoding.codec_info.name
    if "\0" in text or (codec != "utf-8" and has_foreign_bytes(text)):
        return None
    return text, Form(codec, data.startswith("\ufeff".encode(codec)), mode)


def has_foreign_bytes(text: str) -> bool:
    """Tells whether `text` came from a file in an encoding other than Unicode's."""
    return not text.isascii() and _FOREIGN_BYTE.search(text) is not None


def adds_non_ascii(old: str, new: str) -> bool:
    """Tells whether `new` has more characters outside ASCII than `old`, apart from undecoded bytes."""
    return not new.isascii() and len(_NON_ASCII.findall(new)) > len(_NON_ASCII.findall(old))


def require_writable(path: Path) -> None:
    """Raises `Refusal` unless `path` can be written or made."""
    existing = next(place for place in (path, *path.parents) if os.path.lexists(place))
    if existing != path and not existing.is_dir():
        raise Refusal(f"{path} cannot be made, because {existing} is a file.")
    for place in (path, path.parent) if existing == path else (existing,):
        # The mode is checked too, since root may write anything.
        if not (os.access(place, os.W_OK) and place.stat().st_mode & 0o222):
            raise Refusal(f"{place} is read-only. Make it writable and try again.")
