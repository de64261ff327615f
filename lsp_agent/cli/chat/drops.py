"""A terminal pastes the paths of the files that are dropped on it."""

import os
import shlex
from collections.abc import Callable
from pathlib import Path

from lsp_agent.cli.display.drawings import flattened
from lsp_agent.text.lines import well_formed
from lsp_agent.workspace.disk.uris import path_of
from lsp_agent.workspace.workspace import Workspace

_LONGEST = 20_000


class Drops:
    """Remembers the files that were dropped on the terminal, by the labels that stand for them in the input."""

    def __init__(self, workspace: Callable[[], Workspace]) -> None:
        self._workspace = workspace
        self._by_label: dict[str, Path] = {}

    def label(self, path: Path) -> str:
        """Returns the text that stands for a dropped file in the input."""
        label = f"[{flattened(well_formed(self._workspace().name(path)))}]"
        self._by_label[label] = path
        return label

    def attached_to(self, line: str) -> tuple[Path, ...]:
        """Returns the files whose labels are in a message, or whose paths it is: some terminals type a drop."""
        return tuple([path for label, path in self._by_label.items() if label in line] or dropped_files(line))


def dropped_files(text: str) -> list[Path]:
    """Returns the files of a paste that is nothing but absolute paths: bare, quoted for a shell, or as URIs."""
    if len(text) > _LONGEST:
        return []
    for words in (text.strip().splitlines(), _shell_words(text)):
        paths = [path_of(word) if word.startswith(("file:///", "file://localhost/")) else Path(word) for word in words]
        files = [path.resolve() for path in paths if path and path.is_absolute() and os.path.isfile(path)]
        if files and len(files) == len(words):
            return files
    return []


def _shell_words(text: str) -> list[str]:
    try:
        return [word.strip('"') for word in shlex.split(text, posix=os.name == "posix")]
    except ValueError:
        return []
