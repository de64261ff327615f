"""Our own files: where they live, and the versioned JSON that they hold.

The state folder is private to its owner. It has `trust/` (trusted workspaces), `rules/` (saved rules), `cron/`
(schedules), `credentials.json` (keys), and for each workspace a folder `workspaces/ID/` with:

    conversations/                  journals, as JSON Lines with a header
    proposals/, offers/             pending drafts, and each as it was first offered
    undo/, dropped/, snapshots/     the drafts for `undo`, `restore` and `/rewind`
    earlier/                        an ignored file's old content, where an undo could not put it back
    transaction.json                old and new bytes, while a write is under way

Input history, worktrees, long results, and what tools and guests keep are there too.
"""

import hashlib
import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from lsp_agent.errors import AgentError, UsageError

T = TypeVar("T")
_BUFFER = 1 << 17  # a draft of many files comes in many small pieces
_PAUSES = (0.001, 0.005, 0.02, 0.05, 0.1, 0.3)  # seconds between tries to replace a file


def home(kind: Literal["config", "state", "cache"]) -> Path:
    """Returns our folder for configuration, state or cache. `LSP_AGENT_HOME` puts them all in one."""
    if chosen := os.environ.get("LSP_AGENT_HOME"):
        folder = Path(chosen).expanduser()
        return (folder if kind == "config" else folder / kind).resolve()
    import platformdirs

    folders = platformdirs.PlatformDirs("lsp-agent", appauthor=False)
    return Path(getattr(folders, f"user_{kind}_dir")).resolve()


def digest(*parts: object) -> str:
    """Returns a short hash of its arguments."""
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(str(part).encode("utf-8", "surrogatepass") + b"\0")
    return hashed.hexdigest()[:16]


def new_id() -> str:
    """Returns a new random id that starts with the date."""
    return time.strftime("%y%m%d-") + os.urandom(4).hex()


def valid_id(id: str) -> str:
    """Returns `id`, or raises `UsageError` if it is not safe as a file's name."""
    if not re.fullmatch(r"[\w-]{1,100}", id):
        raise UsageError(f"`{id}` is not an id. `lsp-agent conversations` and `proposals` list them.")
    return id


def private_folder(folder: Path) -> Path:
    """Makes `folder`, and any missing parent, readable by its owner alone."""
    if not folder.is_dir():
        private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def private_opener(path: str, flags: int) -> int:
    """Opens a file for `open(opener=...)`, so that a new one is readable by its owner alone."""
    return os.open(path, flags, 0o600)


def write_private(path: Path, data: bytes | Iterable[bytes], *, sync: bool = False) -> None:
    """Replaces `path` in one step, so that a reader never sees half of it."""
    partial = private_folder(path.parent) / f".{os.urandom(6).hex()}.tmp"
    try:
        with open(partial, "wb", _BUFFER, opener=private_opener) as file:
            file.writelines([data] if isinstance(data, bytes) else data)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        replace_file(partial, path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


def replace_file(new: Path, target: Path) -> None:
    """Renames `new` over `target`. Windows refuses while either is open, as it is briefly in a virus scanner."""
    if sys.platform == "win32":
        for pause in _PAUSES:
            try:
                new.replace(target)
                return
            except PermissionError:
                time.sleep(pause)
    new.replace(target)


def keep_newest(folder: Path, most: int = 100, pattern: str = "*") -> None:
    """Removes the oldest files of a folder that would otherwise only grow."""
    with suppress(OSError):  # another process is doing the same
        for old in sorted(folder.glob(pattern), key=lambda path: -path.stat().st_mtime_ns)[most:]:
            old.unlink()


def encode(value: object, version: int, *, compact: bool = False) -> bytes:
    """Returns a value as JSON with its format's version, as `load` reads it."""
    stored = {"version": version, "value": value}
    return as_compact_json(stored) if compact else _as_json(stored)


def as_compact_json(value: object) -> bytes:
    """Encodes a value that may hold large texts, in less time and memory. Its floats must be finite."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return _as_json(value)


def _as_json(value: object) -> bytes:
    """Encodes a value as JSON, without losing bytes that are not UTF-8."""
    # The standard encoder, unlike msgspec's, keeps the surrogates that stand for bytes outside UTF-8.
    return json.dumps(msgspec.to_builtins(value)).encode()


def load(path: Path, kind: type[T], version: int, upgrade: Callable[[Any], object] | None = None) -> T:
    """Reads a stored value. `upgrade` brings one of an earlier version into today's shape."""
    try:
        stored = json.loads(path.read_bytes())
        require_version(path, stored["version"], version)
        value = upgrade(stored["value"]) if upgrade and stored["version"] < version else stored["value"]
        return msgspec.convert(value, kind)
    except (ValueError, LookupError, TypeError, msgspec.ValidationError) as error:
        raise AgentError(f"{path} is damaged ({error}). Move it away to go on.") from error


def require_version(path: Path, found: int, known: int) -> None:
    """Raises if a file's format is newer than the one that we read."""
    if found > known:
        raise AgentError(f"{path} has format version {found}, and this lsp-agent reads {known}. Upgrade lsp-agent.")
