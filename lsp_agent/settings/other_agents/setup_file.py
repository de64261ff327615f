"""What became of one file of a user's set-up."""

from pathlib import Path
from typing import Any

import msgspec

from lsp_agent.settings.places import Kind
from lsp_agent.text.lines import clipped, count_of

_MOST_SHOWN = 3


class SetupFile(msgspec.Struct):
    """A file, and the settings that it stands for."""

    path: Path
    kind: Kind
    always: dict[str, list[Any]] = {}  # they only take away, so they need no trust
    once_trusted: dict[str, list[Any]] = {}
    not_understood: list[str] = []  # the keys and entries that are skipped
    problem: str = ""  # why all of it is skipped
    may_deny: bool = False  # what is skipped may be a `deny` or `ask` rule


def summary_of(settings: dict[str, list[Any]]) -> str:
    """Describes some of a file's settings in one line, with the first few rules and commands."""
    parts = []
    for key, values in settings.items():
        if key == "disable_hooks":
            parts.append("no hooks")
            continue
        words = [clipped(" ".join((each["command"] if key == "hooks" else each).split()), 60) for each in values]
        if len(words) > _MOST_SHOWN:
            words[_MOST_SHOWN:] = ["…"]
        noun = {"hooks": "hook", "servers": "server"}.get(key, f"{key} rule")
        parts.append(f"{count_of(len(values), noun)}: {', '.join(words)}")
    return "; ".join(parts)
