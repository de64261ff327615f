"""What a reject or an undo did, and what it left."""

from collections.abc import Collection, Mapping
from pathlib import Path

import msgspec

from lsp_agent.workspace.workspace import Workspace

_MOST_NAMED = 10


class TakenBack(msgspec.Struct, frozen=True):
    """The result of a reject or an undo. Its `str` is the report for the user."""

    title: str
    files: tuple[str, ...] = ()  # those that it changed
    left: dict[str, str] = {}  # those in which it did not take back the change, each with the reason

    @classmethod
    def of(cls, workspace: Workspace, title: str, files: Collection[Path], left: Mapping[str, str]) -> "TakenBack":
        """Names the paths as the user knows them."""
        names = sorted(workspace.name(path) for path in files)
        reasons = {workspace.name(Path(path)): left[path] for path in sorted(left)}
        return cls(title, tuple(names), reasons)

    @property
    def details(self) -> str:
        """Sentences on the files that it changed and left. Empty where a reject only dropped pending hunks."""
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.left.items():
            by_reason.setdefault(reason, []).append(f"the rest of {name}" if name in self.files else name)
        sentences = [f"Took back its changes to {_listed(list(self.files))}."] if self.files else []
        sentences += [f"Did not take back {_listed(names)}: {reason}." for reason, names in by_reason.items()]
        return " ".join(sentences)

    @property
    def extent(self) -> str:
        """The words that go before its title: "none of ", "part of ", or nothing."""
        if not self.files:
            return "none of "
        return "part of " if self.left else ""

    def __str__(self) -> str:
        return f'Reversed {self.extent}"{self.title}". {self.details}'


def _listed(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
