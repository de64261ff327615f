"""Finds other paths to the workspace, through symlinks such as `~/code` or macOS's `/tmp`."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

_ABSOLUTE_PATH = re.compile(r"""(?<![\w./-])(~|\$HOME|\$\{HOME\})?((?:/[^\s/:;,&|<>()'"`$\\\0]{1,255}){1,20})""")
_NOT_FOR_US = ("/proc/", "/dev/")  # these lead elsewhere in each process


class Aliases:
    """Remembers which paths it has looked at, so that each costs one system call."""

    def __init__(self, tops: Sequence[Path]) -> None:
        self._tops = tops
        self._seen: set[str] = set()

    def new_in(self, text: str) -> Iterator[tuple[Path, Path]]:
        """Returns each new alias that a path in `text` may go through, with the real folder that it stands for."""
        for home, rest in _ABSOLUTE_PATH.findall(text):
            name = os.path.normpath(f"{Path.home()}{rest}" if home else rest)
            while name not in self._seen and not name.startswith(_NOT_FOR_US):
                self._seen.add(name)
                if os.path.islink(name) and os.path.isdir(name):
                    yield from self._through(Path(name))
                name = os.path.dirname(name)

    def _through(self, link: Path) -> Iterator[tuple[Path, Path]]:
        if any(link.parent.resolve().is_relative_to(top) for top in self._tops):
            return  # the copy has this link itself
        target = link.resolve()
        for top in self._tops:
            if target.is_relative_to(top):
                yield link, target
            elif top.is_relative_to(target):
                yield link / top.relative_to(target), top
