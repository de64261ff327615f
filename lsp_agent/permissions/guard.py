"""Rewrites a command line so that its searches and git commands leave out restricted files.

Filtering the output would not do: `grep -rh` names no file, and a pipe can change any line.
"""

import asyncio
import re
from collections.abc import Collection, Sequence
from pathlib import Path

import msgspec

from lsp_agent.errors import Refusal
from lsp_agent.permissions.git_guard import git_additions
from lsp_agent.permissions.policy import Policy, Search
from lsp_agent.permissions.restricted import restricted_paths, skipped_note
from lsp_agent.process.quoting import quote_for_powershell

_MOST_NAMES = 500


class GuardedCommand(msgspec.Struct, frozen=True):
    """The line to run, and a note for the model to read after its output."""

    line: str
    note: str = ""


async def guard_command(
    policy: Policy,
    line: str,
    searches: Sequence[Search],
    *,
    drafted: Collection[Path] = (),
    confined: bool = False,
    powershell: bool = False,
) -> GuardedCommand:
    """Adds exclusions for each of a decision's `searches`. Raises `Refusal` where that cannot keep a file out.

    `drafted` are the files that the command sees otherwise than the disk has them. A `confined` one cannot open
    restricted files.
    """
    added: dict[int, list[str]] = {}
    skipped: list[Path] = []
    for search in dict.fromkeys(searches):
        if search.program == "git":
            additions, paths = await git_additions(policy, search, drafted, confined=confined)
        else:
            paths = await asyncio.to_thread(_reached, policy, search)
            additions = _exclusions(search, paths)
        skipped += paths
        for offset, words in additions:
            added.setdefault(offset, []).extend(words)
    source = line.encode("utf-8", "replace")
    for offset in sorted(added, reverse=True):
        index = len(source[:offset].decode())
        text = "".join(f" {_quoted(word, powershell)}" for word in added[offset])
        line = line[:index] + text + line[index:]
    return GuardedCommand(line, skipped_note(policy, skipped))


def _reached(policy: Policy, search: Search) -> list[Path]:
    """Lists the restricted files that a search would read.

    A file that the command names is left in, since the user was asked about it.
    """
    found = [path for folder in search.folders for path in restricted_paths(policy, folder) if path != folder]
    return [path for path in found if path not in search.named]


def _exclusions(search: Search, paths: list[Path]) -> list[tuple[int, list[str]]]:
    """Returns the options that make a search skip `paths`.

    grep can exclude only by name, so a file of the same name elsewhere is skipped too.
    """
    assert search.insertions
    folders = [".git", ".lsp-agent", *(path.name for path in paths if path.is_dir())]
    files = [path.name for path in paths if not path.is_dir()]
    if search.program == "rg":
        words = [f"--iglob=!{_glob(name)}" for name in folders + files]  # `--iglob` overrides any `--glob`
    else:
        words = [f"--exclude-dir={_glob(name)}" for name in folders] + [f"--exclude={_glob(name)}" for name in files]
        words += [f"--exclude={_glob(name)}/*" for name in folders]  # for files that are given as arguments
    if len(words := list(dict.fromkeys(words))) > _MOST_NAMES:
        raise Refusal("That search would reach too many secret or denied files to skip. Use Grep, or a smaller folder.")
    return [(search.insertions.after_options, words)]


def _glob(name: str) -> str:
    """A glob that covers `name`, with nothing in it that a shell or either program treats specially."""
    return re.sub(r"[^A-Za-z0-9_.@+=-]+", "*", name)


def _quoted(word: str, powershell: bool) -> str:
    return quote_for_powershell(word) if powershell else "'" + word.replace("'", "'\"'\"'") + "'"
