"""The project as it stands with one change, and the other views of it that tests are run on."""

import os
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from lsp_agent import storage
from lsp_agent.checks.backend import Change, back_to_base
from lsp_agent.checks.backends.tests.runners import count_tests, language_of, may_hold_tests
from lsp_agent.errors import Refusal
from lsp_agent.workspace.draft import FileDraft
from lsp_agent.workspace.listing import list_files
from lsp_agent.workspace.view import View


class Project:
    """Reads the draft. `names` are its files that are not ignored, relative to the root."""

    def __init__(self, change: Change, names: list[str]) -> None:
        self.change, self.names = change, names
        self.root = change.workspace.root
        self._texts: dict[Path, str | None] = {}
        self._counts: dict[Path, int] = {}

    def read(self, path: Path) -> str | None:
        """Returns a file's text on the draft, or None if it has none."""
        if path not in self._texts:
            self._texts[path] = None
            with suppress(Refusal, OSError):
                self._texts[path] = self.change.after.find(path)
        return self._texts[path]

    def has(self, path: Path) -> bool:
        """Tells whether the draft has this text file."""
        return self.read(path) is not None

    def upwards(self, start: Path) -> list[Path]:
        """Returns a folder and its parents, as far as the root."""
        return [folder for folder in (start, *start.parents) if folder.is_relative_to(self.root)]

    def names_under(self, folder: Path) -> list[str]:
        """Returns the names of the files under a folder, relative to it."""
        if folder == self.root:
            return self.names
        prefix = f"{folder.relative_to(self.root).as_posix()}/"
        return [name.removeprefix(prefix) for name in self.names if name.startswith(prefix)]

    def test_files(self, folder: Path, language: str = "") -> tuple[str, ...]:
        """Returns the files under `folder` that hold tests, in one language or in any.

        One whose last test the change removes is among them, since some runners fail such a file.
        """
        named = [name for name in self.names_under(folder) if language in ("", language_of(name))]
        paths = {name: folder / name for name in named if may_hold_tests(name)}
        return tuple(name for name, path in paths.items() if self.count_tests(path) or self.tests_lost.get(path, 0) > 0)

    @cached_property
    def tests_lost(self) -> dict[Path, int]:
        """For each changed test file, how many fewer tests it defines than before. It is negative if it has more."""
        return {
            path: count_tests(file.base or "") - count_tests(file.text or "")
            for path, file in self.change.files.items()
            if may_hold_tests(self.change.name(path))
        }

    def count_tests(self, path: Path) -> int:
        """Counts the tests that a file defines."""
        if path not in self._counts:
            self._counts[path] = count_tests(self.read(path) or "")
        return self._counts[path]

    def is_new(self, path: Path) -> bool:
        """Tells whether the change creates this file."""
        return path in self.change.files and self.change.files[path].kind == "create"

    def base(self, keeping: Collection[Path] = ()) -> View:
        """Returns the project without the change, apart from the files in `keeping`.

        It is made anew for each run, since the user may accept the change while its tests run.
        """
        change = self.change
        draft = back_to_base(change.files, View(change.workspace))
        return View(change.workspace, draft | {path: change.files[path] for path in keeping})

    def draft_with(self, texts: dict[Path, str]) -> View:
        """Returns the draft with other texts in some of its files."""
        replaced = {path: FileDraft.between(path, self.change.after.live(path), text) for path, text in texts.items()}
        return View(self.change.workspace, self.change.files | replaced)


async def file_names(view: View) -> list[str]:
    """Lists the files of a view that are not ignored."""
    return await list_files(view, view.workspace.root, hidden=True)


def fingerprint(view: View, names: list[str]) -> str:
    """Returns a digest that changes with any of these files, and with any that the view changes."""
    entries = view.entries()
    overlaid = set(map(str, entries))
    stamps = []
    for name in names:
        if (path := os.path.join(view.workspace.root, os.path.normpath(name))) not in overlaid:
            with suppress(OSError):
                status = os.lstat(path)
                stamps.append((name, status.st_mtime_ns, status.st_ctime_ns, status.st_size))
    return storage.digest(stamps, *((path, entries[path]) for path in sorted(entries)))
