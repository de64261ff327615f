"""What every backend is given, and what it gives back. A backend is a language server, a command, or the tests."""

import os
import stat
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Protocol

import msgspec

from lsp_agent.checks.diagnostics import Diagnostic
from lsp_agent.checks.project.files import Texts
from lsp_agent.errors import Refusal
from lsp_agent.settings.schema import Settings
from lsp_agent.workspace.draft import Draft, FileDraft
from lsp_agent.workspace.verdict import Gap, SuiteResult
from lsp_agent.workspace.view import Stage, View
from lsp_agent.workspace.workspace import Workspace

OnProgress = Callable[[str], None]  # takes a few words for the user, such as "Running mypy"
Permit = Callable[[str], Awaitable[bool]]  # puts a yes-or-no question to the user


def silent(text: str) -> None:
    """An `OnProgress` for when nobody is watching."""


class Change(msgspec.Struct, frozen=True, dict=True):
    """One revision of a draft. It stays as it is, whatever the user types meanwhile."""

    workspace: Workspace  # its root is the whole project's, also for a run in a subfolder
    settings: Settings
    files: Draft  # the changed files
    before: View  # the workspace without the change
    after: View  # and with it
    revision: str
    name: Callable[[Path], str]  # how a path is shown to the user
    home: Path  # the folder that the user works in
    progress: OnProgress = silent
    permit: Permit | None = None  # for running tests where they cannot be confined
    defers_tests: bool = False  # only find out whether any would run

    @classmethod
    def of(cls, view: View, workspace: Workspace, settings: Settings, progress: OnProgress = silent) -> "Change":
        """Takes the change that `view` drafts."""
        workspace = msgspec.structs.replace(workspace, buffers=dict(workspace.buffers))
        after = Stage(workspace, view.draft)
        revision = after.revision()
        files = {path: file for path, file in after.files().items() if not all(h.conflict for h in file.hunks)}
        after.draft = files
        # Where part of the change is applied already, its base is no longer the live text.
        back = back_to_base(files, after)
        return cls(
            workspace,
            settings,
            files,
            Stage(workspace, back),
            after,
            revision,
            lambda path: _name(path, view.workspace, workspace),
            view.workspace.root,
            progress,
        )

    @cached_property
    def texts_changed(self) -> set[Path]:
        """The changed files that are text on each side that they exist on, and whose text differs."""
        return {path for path, file in self.files.items() if file.changes}

    @cached_property
    def base(self) -> Texts:
        """The unsaved buffers, and the changed files as they were."""
        return {**self.workspace.buffers, **{path: self.files[path].base for path in self.texts_changed}}

    @cached_property
    def drafted(self) -> Texts:
        """The same, with the changed files as drafted."""
        return {**self.base, **{path: self.files[path].text for path in self.texts_changed}}


def back_to_base(files: Draft, view: View) -> Draft:
    """Returns the draft that takes back as much of `files` as is applied under `view`."""
    back = {}
    for path, file in files.items():
        with suppress(Refusal, OSError):  # no longer a file that we can read
            if file.whole:
                back[path] = FileDraft.between_entries(path, view.workspace.entry(path), file.whole.before)
            elif (live := view.live(path)) is None:
                back[path] = msgspec.structs.replace(FileDraft.between(path, None, file.base), form=file.form)
            elif live != file.base and file.changes:
                back[path] = FileDraft.between(path, live, file.base)
            if file.mode and stat.S_IMODE(path.stat().st_mode) == file.mode.after:
                text = back.get(path) or FileDraft(view.live(path), ())
                back[path] = text.with_mode(path, file.mode.after, file.mode.before)
    return {path: file for path, file in back.items() if file.hunks}


def _name(path: Path, users: Workspace, whole: Workspace) -> str:
    if users.root_of(path) or not whole.root_of(path):
        return users.name(path)
    return os.path.relpath(path, users.root).replace(os.sep, "/")


class Report(msgspec.Struct):
    """What one backend found."""

    before: list[Diagnostic] = []  # the errors without the change
    after: list[Diagnostic] = []  # and with it
    unseen: set[Path] = set()  # the files that it was asked about, and did not look at
    unseen_before: set[Path] = set()
    advice: list[Diagnostic] = []  # new findings that fail nothing
    gaps: list[Gap] = []
    tests: SuiteResult | None = None
    build_options: dict[Path, frozenset[str]] = {}  # the `cfg` options that were on, by Rust package
    build_scripts: set[Path] = set()  # those that the tests' build ran, which is all the check that they need


class Backend(Protocol):
    """A way to judge a change."""

    async def check(self, change: Change) -> Report:
        """Compares the project before and after `change`. Raises `CheckerFailed` if it can say nothing at all."""
        ...


class StaticBackend(Backend, Protocol):
    """A backend that reads the code, and does not run its tests."""

    async def errors(self, view: View) -> list[Diagnostic]:
        """Returns the errors that its files have in `view`."""
        ...

    async def warm(self, view: View) -> None:
        """Does ahead of time what a check against `view` will need."""
        ...
