"""Gives a file one path, where the file system takes several spellings of its name.

macOS ignores case and Unicode form. Windows ignores case, and has short names. The disk is asked, folder by folder,
since either system can also mount one that tells spellings apart.
"""

import os
import sys
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache
from pathlib import Path

from lsp_agent.text.paths import is_inside


def spelled_as_on_disk(path: Path, roots: Collection[Path]) -> Path:
    """Returns `path` as the disk lists it, but with its root as in `roots`. The folders of `path` are no symlinks."""
    listed = _as_listed(path, roots)
    for root in roots:
        if is_inside(listed, root):
            return listed
        if _folded(listed).startswith(_folded(root)) and is_inside(listed, top := _as_listed(root)):
            return root / listed.relative_to(top)
    return listed


def spelled_as_known(path: Path, known: Collection[Path], root: Path | None) -> Path:
    """Returns the one of `known` that names the same file as `path`, if any does. The file need not exist yet.

    `root` holds `path`, and has only one spelling.
    """
    if not known or path in known:
        return path
    (folder, name), is_ascii = os.path.split(path), str(path).removeprefix(str(root or "")).isascii()
    if is_ascii and os.path.lexists(path) and not os.path.lexists(os.path.join(folder, name.swapcase())):
        return path  # here case counts
    folded = _folded(path)
    return next((other for other in list(known) if _folded(other) == folded and _is_same_place(path, other)), path)


def is_ordinary(path: Path, roots: Iterable[Path]) -> bool:
    """Whether a path on Windows can be judged by its name: it has no `file:stream`, device or unknown network share.

    Merely looking at a share would send its host the user's login.
    """
    is_remote = path.drive.startswith("\\") and path.drive.lower() not in (root.drive.lower() for root in roots)
    return not (is_remote or ":" in str(path).removeprefix(path.drive) or path.is_reserved())


def _as_listed(path: Path, known: Iterable[Path] = ()) -> Path:
    """`path` as the disk lists it. The part that spells one of the `known` folders is not looked up."""
    if sys.platform == "win32" and not os.path.islink(path):
        path = Path(os.path.realpath(path))  # for a short name such as SECRET~1.TXT
    start = next((folder.parts for folder in known if path.parts[: len(folder.parts)] == folder.parts), path.parts[:1])
    listed = os.path.join(*start)
    for name in path.parts[len(start) :]:
        listed = os.path.join(listed, _listed_name(listed, name))
    return path if listed == str(path) else Path(listed)


def _listed_name(folder: str, name: str) -> str:
    """The entry of `folder` that `name` opens, or `name` if there is none."""
    if name.isascii() and not _is_same_file(os.path.join(folder, name), os.path.join(folder, name.swapcase())):
        return name  # here case counts, and the folder need not be listed
    try:
        alike = _names_in(folder, os.stat(folder).st_mtime_ns).get(_folded(name), [])
    except OSError:
        return name
    if name in alike:
        return name
    return next((each for each in alike if _is_same_file(os.path.join(folder, name), os.path.join(folder, each))), name)


@lru_cache(maxsize=64)
def _names_in(folder: str, changed_at: int) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name in os.listdir(folder):
        names.setdefault(_fold(name), []).append(name)
    return names


def _is_same_place(path: Path, other: Path) -> bool:
    """Whether two paths that differ only in case and form are one file, or would be once it is made."""
    if os.path.lexists(path) or os.path.lexists(other) or path == path.parent:
        return _is_same_file(path, other)
    if path.parent != other.parent and not _is_same_place(path.parent, other.parent):
        return False
    if path.name == other.name:
        return True
    if sys.platform == "win32":  # which tells Unicode forms apart
        return path.name.lower() == other.name.lower()
    if sys.platform == "darwin" and path.name in (unicodedata.normalize(form, other.name) for form in ("NFC", "NFD")):
        return True  # also on a volume where case counts
    return _ignores_case(path.parent)


def _ignores_case(folder: Path) -> bool:
    """Tries another spelling of a name in `folder`, or in the nearest folder above it that has one."""
    for place in filter(os.path.isdir, (folder, *folder.parents)):
        if name := next((name for name in os.listdir(place) if name.isascii() and name != name.swapcase()), None):
            return _is_same_file(place / name, place / name.swapcase())
    return False


def _is_same_file(path: str | Path, other: str | Path) -> bool:
    try:
        return os.path.samestat(os.lstat(other), os.lstat(path))
    except OSError:
        return False


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


@lru_cache(maxsize=4096)
def _folded(path: str | Path) -> str:
    return _fold(str(path))
