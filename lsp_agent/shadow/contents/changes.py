"""What commands changed in a shadow."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from lsp_agent.workspace.disk.entries import Entry


class Change(NamedTuple):
    """One file as the command found it and as it left it. None is no file."""

    path: Path
    before: Entry | None
    after: Entry | None


class Changes(msgspec.Struct):
    """All that commands changed since the last look. What does not join the draft is undone before the next command."""

    files: list[Change] = []
    dropped: dict[Path, str] = {}  # what cannot come back, and why
    ignored: list[Path] = []  # the user's ignored files, which changed in the shadow alone
    beside: list[Path] = []  # outside the workspace, but written beside its copy and not in the real place
    git: bool = False  # commits, branches, settings or hooks changed, which never come back
    too_many: str = ""  # why nothing comes back, if a limit was passed
