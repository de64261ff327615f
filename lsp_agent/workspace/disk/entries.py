"""What a path holds, whether or not it is text: a file's bytes and mode, or a symlink's target."""

import os
import sys
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec

from lsp_agent.workspace.disk.files import Form, decode, read_bytes

# Extended attributes, as pairs of a name and a value.
Attributes = tuple[tuple[str, bytes], ...]
# What the system says of a file that changes with it: its size, mode, inode, and the times of change in nanoseconds.
Stamp = tuple[int, int, int, int, int]
# These vouch for a file's old content, so the system drops or remakes them on a write.
_TIED_TO_CONTENT = ("security.capability", "security.evm", "security.ima")


class Entry(msgspec.Struct, frozen=True, dict=True):
    """A file or a symlink. Where an `Entry | None` is None, the path holds nothing."""

    data: bytes  # for a symlink, its target
    mode: int | None = None  # None for a symlink, and for a new file with the usual mode
    is_link: bool = False

    @classmethod
    def of_text(cls, text: str, form: Form) -> "Entry":
        """Returns the file that holds `text` in this form."""
        return cls(form.encode(text), form.mode)

    @classmethod
    def link_to(cls, target: str) -> "Entry":
        """Makes the entry of a symlink."""
        return cls(os.fsencode(target), is_link=True)

    @property
    def target(self) -> str:
        """Where a symlink leads."""
        return os.fsdecode(self.data)

    @cached_property
    def decoded(self) -> tuple[str, Form] | None:
        """Its text and form, or None if it is binary or a symlink."""
        return None if self.is_link else decode(self.data, self.mode)

    @property
    def description(self) -> str:
        """What it is, in a few words."""
        if self.is_link:
            return f"symlink to {' '.join(self.target.splitlines())}"
        if self.decoded is None:
            return f"binary file of {len(self.data):,} bytes"
        form = self.decoded[1]
        return f"{form.encoding} text with a BOM" if form.bom else f"{form.encoding} text"


def read_entry(path: Path) -> Entry | None:
    """Returns what the disk holds at `path`. A symlink is not followed."""
    if path.is_symlink():
        return Entry.link_to(os.readlink(path))
    found = read_bytes(path)
    return Entry(*found) if found else None


def stamp_of(status: os.stat_result) -> Stamp:
    """Returns the stamp of a file with this status."""
    return status.st_size, status.st_mode, status.st_ino, status.st_mtime_ns, status.st_ctime_ns


def stamp_at(path: Path | str) -> Stamp | None:
    """Returns the stamp of the file or symlink at `path`, if there is one."""
    try:
        return stamp_of(os.lstat(path))
    except OSError:
        return None


def text_of(entry: Entry | None) -> str | None:
    """Returns an entry's text, or None if it is not a text file."""
    return entry.decoded[0] if entry and entry.decoded else None


def same_content(a: Entry | None, b: Entry | None) -> bool:
    """Whether the two are equal but for their modes."""
    if a is None or b is None:
        return a is b
    return a.is_link == b.is_link and a.data == b.data


def with_executable_bit(mode: int, like: int) -> int:
    """Returns `mode`, made executable or not as `like` is. That is all that git knows of a mode."""
    if (mode ^ like) & 0o100 == 0:
        return mode
    if like & 0o100:
        return mode | (mode & 0o444) >> 2  # whoever may read it may run it
    return mode & ~0o111


def read_attributes(path: Path) -> Attributes:
    """Returns a file's extended attributes, where the system lets us read them."""
    found: list[tuple[str, bytes]] = []
    if sys.platform == "linux" and not path.is_symlink():
        with suppress(OSError):
            for name in os.listxattr(path):
                if name not in _TIED_TO_CONTENT:
                    found.append((name, os.getxattr(path, name)))
    return tuple(found)


def write_attributes(path: Path, attributes: Attributes) -> None:
    """Sets those of the attributes that this user may set on this file system."""
    if sys.platform == "linux":
        for name, value in attributes:
            with suppress(OSError):
                os.setxattr(path, name, value)
