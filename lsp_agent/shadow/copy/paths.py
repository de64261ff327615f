"""Maps paths between the real folders and their copies."""

import os
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from lsp_agent.text.raw import change_raw

_STARTS_A_PATH = r"(?:(?<![\w./\\-])|(?<=\s-\w)|(?<=^-\w)|(?<=file://))"  # also after an option such as -I
_ENDS_A_NAME = r"(?![\w-]|\.\w)"
# Longest first. Tools on Windows print paths with either slash, and doubled in JSON.
SLASHES = ("\\\\", "\\", "/") if sys.platform == "win32" else ("/",)
_LARGE_PIECE = 1024  # bytes
_QUOTING = r"""['"\\]*"""


class PathMap:
    """Maps real paths to a copy's, and back.

    A copy lies at its whole real path under `base`, so that `../` still leads where it should.
    """

    def __init__(self, tops: Sequence[Path], base: Path) -> None:
        self.tops, self.base = tops, base
        self._real = _pattern_for(tops)
        self._bare_base = base  # for a path that a command has not quoted
        if sys.platform == "win32":
            from lsp_agent.shadow.copy.windows import without_spaces

            self._bare_base = without_spaces(base)
        anchors = {
            (f"{_under(each, Path(top.anchor))}{os.sep}", top.anchor)
            for top in tops
            for each in (base, self._bare_base)
        }
        self._back = [
            (copy.replace(os.sep, slash), real.replace(os.sep, slash)) for copy, real in anchors for slash in SLASHES
        ]
        if sys.platform == "win32":
            self._back += [(_for_git_bash(copy), _for_git_bash(real)) for copy, real in anchors]

    def place(self, path: Path) -> Path:
        """Returns where the copy of `path` lies."""
        return _under(self.base, path)

    def add(self, folder: Path) -> None:
        """Maps one more folder from now on."""
        self.tops = (*self.tops, folder)
        self._real = _pattern_for(self.tops)

    def original(self, place: Path) -> Path:
        """Returns the real path that `place` stands for. Any other path is returned as it is."""
        return Path(self.to_real(str(place)))

    def is_copied(self, path: Path) -> bool:
        """Whether `path` lies in a folder that has a copy."""
        return any(path.is_relative_to(top) for top in self.tops)

    def to_copy(self, text: str) -> str:
        """Returns a command, a variable or a script with the real folders' paths changed to the copies'."""
        return self._real.sub(self._placed, text)

    def to_real(self, text: str) -> str:
        """Returns output with the copies' paths changed to the real ones."""
        for copy, real in self._back:
            text = text.replace(copy, real)
        return text

    def _placed(self, match: re.Match[str]) -> str:
        spelled = match[0]
        if spelled.startswith("~"):
            return f"{self.base}{shlex.quote(str(Path.home()))}{spelled[1:]}"
        if sys.platform == "win32":
            return self._placed_on_windows(spelled)
        return f"{self.base}{spelled}"

    def _placed_on_windows(self, spelled: str) -> str:
        """Keeps the slashes as they were written, which may be doubled, as in JSON."""
        base = self.base if " " in spelled else self._bare_base
        if re.match("/[A-Za-z](/|$)", spelled):
            return _for_git_bash(str(_under(base, Path(f"{spelled[1]}:{spelled[2:]}"))))
        slash = re.findall(r"[\\/]+", spelled)[-1]
        path = Path(spelled.replace(slash, "\\"))
        return str(_under(base, path)).replace("\\", slash)


class OutputFilter:
    """Maps output back as it arrives. The end of a full pipe's worth may be half of a path, which it then holds."""

    def __init__(self, paths: PathMap) -> None:
        self._paths, self._base, self._held = paths, bytes(paths.base), b""

    def __call__(self, piece: bytes) -> bytes:
        data, self._held = self._held + piece, b""
        if len(piece) >= _LARGE_PIECE:
            halves = (self._base[:length] for length in range(len(self._base), 0, -1))
            self._held = next(filter(data.endswith, halves), b"")
        return change_raw(self._paths.to_real, data.removesuffix(self._held))


def spellings_of(top: Path) -> list[str]:
    """Returns the usual ways in which a file names this folder."""
    spellings = [str(top).replace(os.sep, slash) for slash in SLASHES]
    if top.is_relative_to(Path.home()):
        spellings += [f"{home}/{top.relative_to(Path.home()).as_posix()}" for home in ("~", "$HOME", "${HOME}")]
    return spellings


def _under(base: Path, path: Path) -> Path:
    return base.joinpath(re.sub(r"\W", "", path.drive).upper(), *path.parts[1:])


def _for_git_bash(path: str) -> str:
    """Spells `C:\\folder` as `/c/folder`."""
    return re.sub("^([A-Za-z]):", lambda drive: f"/{drive[1].lower()}", path).replace("\\", "/")


def _pattern_for(tops: Sequence[Path]) -> re.Pattern[str]:
    return re.compile(f"{_STARTS_A_PATH}(?:{'|'.join(map(_spellings, tops))}){_ENDS_A_NAME}")


def _spellings(top: Path) -> str:
    """Returns a pattern for `top` as a shell command may spell it: quoted, escaped, or from the home folder."""
    if sys.platform == "win32":
        names = [name for name in re.split(r"\\+", str(top)) if name]
        start = r"[\\/]{2,}" if top.drive.startswith("\\") else ""  # a network share
        native = start + r"[\\/]+".join(map(re.escape, names))
        return f"(?i:{native}|{re.escape(_for_git_bash(str(top)))})"
    patterns = [_QUOTING.join(map(re.escape, str(top)))]
    if top.is_relative_to(home := Path.home()) and top != home:
        below = _QUOTING.join(map(re.escape, f"/{top.relative_to(home)}"))
        patterns.append(r"(?:~|\$HOME|\$\{HOME\})" + _QUOTING + below)
    return "|".join(patterns)
