"""Writes several files, all or none. The caller holds the workspace's lock.

A log of the old and new bytes is stored first, and removed last. A log that is found later belongs to a process that
was killed, and is rolled back.
"""

import base64
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

import msgspec
from msgspec.structs import replace

from lsp_agent import storage
from lsp_agent.errors import Refusal
from lsp_agent.workspace.disk.entries import Attributes, Entry, same_content, write_attributes

_VERSION = 2
# A content of one NUL, in the log's JSON. Within a string a quote is escaped, so only a field can match.
_MARK = re.compile(rb'(?:(?<="before": ")|(?<="after": "))AA==')
_PIECE = 3 << 18  # a multiple of three, so that pieces of base 64 join up


class Write(msgspec.Struct, frozen=True):
    """One path's content before and after. None is a file that does not exist."""

    path: str
    before: bytes | None
    after: bytes | None
    mode: int | None = None
    old_mode: int | None = None  # None where it is `mode`
    was_link: bool = False
    is_link: bool = False
    attributes: Attributes = ()

    @classmethod
    def of(cls, path: Path, old: Entry | None, new: Entry | None, attributes: Attributes = ()) -> "Write":
        """Returns the write that turns one entry into another."""
        return cls(
            str(path),
            before=old.data if old else None,
            after=new.data if new else None,
            mode=new.mode if new else None,
            old_mode=old.mode if old else None,
            was_link=bool(old and old.is_link),
            is_link=bool(new and new.is_link),
            attributes=attributes,
        )

    @property
    def old(self) -> Entry | None:
        """What the path held."""
        mode = self.mode if self.old_mode is None else self.old_mode
        return None if self.before is None else Entry(self.before, mode, self.was_link)

    @property
    def new(self) -> Entry | None:
        """What it is to hold."""
        return None if self.after is None else Entry(self.after, self.mode, self.is_link)


class _Log(msgspec.Struct):
    token: str
    writes: list[Write]
    new_folders: list[str]

    def pieces(self) -> Iterator[bytes]:
        """Its stored form, a little at a time. Encoding it at once would take several times the size of its files."""
        marked = [replace(each, before=each.before and b"\0", after=each.after and b"\0") for each in self.writes]
        contents = [data for each in self.writes for data in (each.before, each.after) if data]
        first, *rest = _MARK.split(storage.encode(replace(self, writes=marked), _VERSION))
        yield first
        for data, following in zip(contents, rest, strict=True):
            for start in range(0, len(data), _PIECE):
                yield base64.b64encode(data[start : start + _PIECE])
            yield following

    def partial(self, index: int) -> Path:
        """Beside its target, so that renaming it is one step."""
        return Path(self.writes[index].path).with_name(f".lsp-agent-{self.token}-{index}.tmp")


def missing_folders(paths: Iterable[Path]) -> list[str]:
    """Returns the folders that writing `paths` would make, outermost first."""
    return sorted(str(folder) for folder in {f for path in paths for f in path.parents} if not folder.exists())


def remove_empty(folders: Sequence[str]) -> None:
    """Removes those of the folders that are empty, the last first."""
    for folder in reversed(folders):
        with suppress(OSError):
            os.rmdir(folder)


def commit(log_path: Path, writes: Sequence[Write]) -> None:
    """Makes all of the writes, or raises and leaves every file as it was."""
    folders = missing_folders(Path(write.path) for write in writes if write.after is not None)
    log = _Log(os.urandom(4).hex(), list(writes), folders)
    storage.write_private(log_path, log.pieces(), sync=True)
    try:
        for index, write in enumerate(writes):
            _prepare(log.partial(index), write, write.new)
        for write in writes:
            if not _holds(write.path, write.old):
                raise Refusal(f"{write.path} changed while it was being written. Nothing was changed; try again.")
        for index, write in enumerate(writes):
            _install(log.partial(index), write, write.new)
    except BaseException:
        roll_back(log_path)
        raise
    log_path.unlink()


def roll_back(log_path: Path) -> None:
    """Takes back the writes of an unfinished transaction, if there is one."""
    if not log_path.exists():
        return
    log = storage.load(log_path, _Log, _VERSION)
    for index, write in enumerate(log.writes):
        with suppress(FileNotFoundError, NotADirectoryError):
            log.partial(index).unlink()
        # A file that was edited since is left alone.
        if write.old != write.new and (_holds(write.path, write.new) or _is_half_written(write)):
            _prepare(log.partial(index), write, write.old)
            _install(log.partial(index), write, write.old)
    remove_empty(log.new_folders)
    log_path.unlink()


def state_write(path: Path, data: bytes | None) -> Write:
    """Returns a write to one of our own files, to go in the same transaction as the user's."""
    storage.private_folder(path.parent)
    return Write.of(path, _on_disk(str(path)), None if data is None else Entry(data, 0o600))


def _holds(path: str, entry: Entry | None) -> bool:
    """Whether the disk has this content. A large file is compared a piece at a time."""
    if entry is None or entry.is_link or os.path.islink(path) or not os.path.isfile(path):
        return same_content(_on_disk(path), entry)
    with open(path, "rb") as file:
        pieces = (entry.data[start : start + _PIECE] for start in range(0, len(entry.data), _PIECE))
        return all(file.read(_PIECE) == piece for piece in pieces) and not file.read(1)


def _is_half_written(write: Write) -> bool:
    """Whether a write in place, which only Windows needs, was cut short.

    Each byte is then the old one, the new one, or a zero where the file grew and its data never came.
    """
    old, new, found = write.before, write.after, _on_disk(write.path) if sys.platform == "win32" else None
    if old is None or new is None or found is None or found.data == old:
        return False
    if len(found.data) not in (len(old), len(new)) and not len(old) < len(found.data) < len(new):
        return False
    expected = zip_longest(old, new)
    return all(byte in (*either, 0) for byte, either in zip(found.data, expected, strict=False))


def _on_disk(path: str) -> Entry | None:
    """Reads a file or a link. Unlike `read_entry`, it refuses nothing: our own files may be of any size."""
    if os.path.islink(path):
        return Entry.link_to(os.readlink(path))
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        return Entry(file.read(), stat.S_IMODE(os.fstat(file.fileno()).st_mode))


def _prepare(partial: Path, write: Write, entry: Entry | None) -> None:
    if entry is None or same_content(write.old, write.new):
        return
    target = Path(write.path)
    target.parent.mkdir(parents=True, exist_ok=True)
    if entry.is_link:
        os.symlink(entry.target, partial)
        return
    with open(partial, "xb", opener=None if entry.mode is None else storage.private_opener) as file:
        file.write(entry.data)
        file.flush()
        os.fsync(file.fileno())
    if hasattr(os, "chown"):
        with suppress(OSError):  # a new file, or an owner that only root could keep
            owner = target.lstat()
            os.chown(partial, owner.st_uid, owner.st_gid)
    write_attributes(partial, write.attributes)
    if entry.mode is not None:
        partial.chmod(entry.mode)


def _install(partial: Path, write: Write, entry: Entry | None) -> None:
    target = Path(write.path)
    try:
        if entry is None:
            target.unlink(missing_ok=True)
        elif not same_content(write.old, write.new):
            _replace(partial, target, entry)
        elif entry.mode is not None and not entry.is_link:  # in place, or an editor would take it for new text
            target.chmod(entry.mode)
    except PermissionError as error:
        if sys.platform != "win32":
            raise
        raise Refusal(f"{target} is locked by another program, or read-only. Close it there and try again.") from error


def _replace(partial: Path, target: Path, entry: Entry) -> None:
    try:
        storage.replace_file(partial, target)
    except PermissionError:
        if sys.platform != "win32" or entry.is_link or target.is_symlink():
            raise
        _overwrite(target, entry.data)  # most programs that keep a file open let others write it, but not replace it
        partial.unlink()


def _overwrite(target: Path, data: bytes) -> None:
    """Writes a file in place. If that fails, as on a full disk, it puts the old bytes back."""
    old = target.read_bytes()
    try:
        _write_in_place(target, data)
    except BaseException:
        _write_in_place(target, old)
        raise


def _write_in_place(target: Path, data: bytes) -> None:
    with open(target, "r+b") as file:
        file.write(data)
        file.truncate()
        file.flush()
        os.fsync(file.fileno())
