"""What every backend is given, and what it gives back. A backend is a language server, a command, or the tests."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from lsp_agent.checks.diagnostics import Diagnostic
from lsp_agent.settings.schema import Settings
from lsp_agent.workspace.draft import Draft, FileDraft
from lsp_agent.workspace.verdict import Gap, SuiteResult
from lsp_agent.workspace.view import Stage, View
from lsp_agent.workspace.workspace import Workspace

Texts = Mapping[Path, str | None]  # in place of what is on disk; None where there is no such file
OnProgress = Callable[[str], None]  # takes a few words for the user, such as "Running mypy"
Permit = Callable[[str], Awaitable[bool]]  # puts a yes-or-no question to the user


def silent(text: str) -> None:
    """An `OnProgress` for when nobody is watching."""


@dataclass(frozen=True)
class Change:
    """One revision of a draft. It stays as it is, whatever the user types meanwhile."""

    workspace: Workspace  # its root is the whole project's, also for a run in a subfolder
    settings: Settings
    files: Draft  # the changed files
    before: View  # the workspace without the change
    after: View  # and with it
    name: Callable[[Path], str]  # how a path is shown to the user
    home: Path  # the folder that the user works in
    progress: OnProgress = silent
    permit: Permit | None = None  # for running tests where they cannot be confined

    @classmethod
    def of(cls, view: View, workspace: Workspace, settings: Settings, progress: OnProgress = silent) -> "Change":
        """Takes the change that `view` drafts."""
        after = Stage(workspace, view.draft)
        files = {path: file for path, file in after.files().items() if not all(h.conflict for h in file.hunks)}
        after.draft = files
        # Where part of the change is applied already, its base is no longer the live text.
        applied = {path: file.base for path, file in files.items() if file.base != after.live(path) and file.changes}
        back = {path: FileDraft.between(path, after.live(path), base) for path, base in applied.items()}
        return cls(
            workspace,
            settings,
            files,
            Stage(workspace, back),
            after,
            view.workspace.name,
            view.workspace.root,
            progress,
        )


@dataclass
class Report:
    """What one backend found."""

    before: list[Diagnostic] = field(default_factory=list)  # the errors without the change
    after: list[Diagnostic] = field(default_factory=list)  # and with it
    unseen: set[Path] = field(default_factory=set)  # the files that it was asked about, and did not look at
    gaps: list[Gap] = field(default_factory=list)
    tests: SuiteResult | None = None


class Backend(Protocol):
    """A way to judge a change."""

    async def check(self, change: Change) -> Report:
        """Compares the project before and after `change`. Raises `CheckerFailed` if it can say nothing at all."""
        ...
