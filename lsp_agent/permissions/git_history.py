"""Finds out whether a repository's objects hold a restricted file, in any commit or in the index."""

import asyncio
import os
from pathlib import Path

import msgspec

from lsp_agent.index.stored.stamps import stamp_of
from lsp_agent.permissions.git import read_with_git
from lsp_agent.permissions.policy import Policy
from lsp_agent.permissions.restricted import DEPENDENCY_FOLDERS, holds_secrets, is_restricted, path_rules
from lsp_agent.permissions.secret_files import has_secret_name, in_secret_place
from lsp_agent.shadow.layout import shared_git_folder

_SECONDS = 20


class _Seen(msgspec.Struct):
    tips: set[str] = set()
    names: set[str] = set()
    state: object = None  # of git's files and the policy, when `restricted` was worked out
    restricted: list[str] = []


_seen: dict[Path, _Seen] = {}


async def restricted_in_history(policy: Policy, top: Path) -> list[str] | None:
    """Lists the restricted files that git could show, by their paths from `top`. None if git cannot tell in time."""
    state = history_state(policy, top)
    if state and top in _seen and _seen[top].state == state:
        return _seen[top].restricted
    try:
        names = await asyncio.wait_for(_names_in_history(top), _SECONDS)
    except TimeoutError:
        return None
    if names is None:
        return None
    restricted = await asyncio.to_thread(restricted_among, policy, top, names)
    if seen := _seen.get(top):
        seen.state, seen.restricted = state, restricted
    return restricted


def history_state(policy: Policy, top: Path) -> object:
    """Returns a value that stays equal until git's answers about history may change, or None if that is uncertain."""
    stamps = _stamps(top)
    return (stamps, policy) if stamps else None


def _stamps(top: Path) -> list[str] | None:
    """Returns what changes with each new object and each move of the index or HEAD. None while that is uncertain."""
    if (folder := shared_git_folder(top)) is None:
        return None
    paths = [f"{folder}/{name}" for name in ("index", "logs/HEAD", "packed-refs", "refs/heads", "refs/tags", "objects")]
    paths += [entry.path for entry in os.scandir(folder / "objects")]
    stamps = [stamp_of(path) for path in (*paths, *map(str, folder.glob("worktrees/*/index")))]
    return stamps if all(stamps) else None


async def _names_in_history(top: Path) -> set[str] | None:
    """Lists the file names in every commit and in the index.

    Only the commits that are new since the last call are read.
    """
    seen = _seen.setdefault(top, _Seen())
    listed, staged = await asyncio.gather(
        read_with_git(top, "rev-list", "--no-walk", "--all", "--reflog"), read_with_git(top, "ls-files", "-z")
    )
    if listed is None or staged is None:
        return None
    if new := set(listed.split()) - seen.tips:
        revisions = "".join(f"{line}\n" for line in [*new, *(f"^{tip}" for tip in seen.tips)])
        objects = await read_with_git(top, "rev-list", "--objects", "--missing=allow-any", "--stdin", input=revisions)
        if objects is None:
            del _seen[top]
            return None
        seen.names |= {line.partition(" ")[2] for line in objects.splitlines()}
        seen.tips |= new
    return (seen.names | set(staged.split("\0"))) - {""}


def restricted_among(policy: Policy, top: Path, names: set[str]) -> list[str]:
    """Picks the restricted ones out of paths from `top`, which need not exist."""
    if not path_rules(policy):
        names = {name for name in names if in_secret_place(f"/{name}") or has_secret_name(os.path.basename(name))}
    return sorted(name for name in names if is_restricted(policy, top / name) and not _is_harmless(policy, top, name))


def _is_harmless(policy: Policy, top: Path, name: str) -> bool:
    if any(rule.matches_path(top / name, policy.roots, any_case=True) for rule in path_rules(policy)):
        return False
    return not DEPENDENCY_FOLDERS.isdisjoint(name.split("/")) or not holds_secrets(policy, top / name)
