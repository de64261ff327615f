"""The folders above a copy, which stand for those above the workspace."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from lsp_agent.shadow.copy.dependencies import link
from lsp_agent.shadow.copy.paths import PathMap

_MOST_NEIGHBOURS = 200
_PATH_UPWARDS = re.compile(r"""(?<![\w./\\-])(?:\.\.[/\\])+[^\s/\\:;,&|<>()'"`$\0]{1,255}""")


class Surroundings:
    """Links what a command may reach by `../`, and finds what it has made there instead of in the real folder."""

    def __init__(self, tops: Sequence[Path], paths: PathMap) -> None:
        self._tops, self._paths = tops, paths
        self._above = {folder: paths.place(folder) for top in tops for folder in top.parents}
        self._known: set[str] = set()  # the places that are not links, and are ours or have been reported

    def link_neighbours(self, top: Path) -> None:
        """Links the folders beside `top`, since a project may depend on `../library`."""
        with suppress(OSError):
            neighbours = [path for path in top.parent.iterdir() if not path.name.startswith(".") and path.is_dir()]
            for path in neighbours if len(neighbours) <= _MOST_NEIGHBOURS else ():
                self._link(path)

    def link_named(self, command: str, cwd: Path) -> None:
        """Links each file or folder outside the workspace that `command` names by a relative path."""
        for name in _PATH_UPWARDS.findall(command):
            for path in {Path(os.path.normpath(start / name)) for start in (cwd, *self._tops)}:
                with suppress(OSError):
                    if path.parent in self._above and path.exists():
                        self._link(path)

    def make_room_for(self, outside: Path) -> None:
        """Makes the folders above the place for `outside`. A neighbour's link there becomes a folder of links."""
        for folder in (*reversed(outside.parents), outside):
            place = self._paths.place(folder)
            self._known.add(str(place))
            is_link = os.path.lexists(place) and place.resolve() == folder.resolve()
            if is_link:
                place.unlink()
            if folder != outside:
                place.mkdir(exist_ok=True)
                for entry in folder.iterdir() if is_link else ():
                    self._link(entry)

    def new_entries(self) -> Iterator[Path]:
        """Returns the real paths for what commands have made above the copy since the last call."""
        for folder, place in self._above.items():
            with suppress(OSError), os.scandir(place) as entries:
                for entry in [entry for entry in entries if not (entry.is_symlink() or entry.path in self._known)]:
                    self._known.add(entry.path)
                    if (path := folder / entry.name) not in self._above and path not in self._tops:
                        yield path

    def _link(self, path: Path) -> None:
        if not os.path.lexists(place := self._paths.place(path)):
            link(path, place)
            if not place.is_symlink():  # a junction or a copy, on Windows
                self._known.add(str(place))
