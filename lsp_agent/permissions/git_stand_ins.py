"""Lets a confined command use git in a repository whose own files hold a secret.

The command gets stand-ins: an object store with no restricted file in it, and a configuration with no login.
"""

import asyncio
import os
import re
from contextlib import suppress
from pathlib import Path

from lsp_agent import storage
from lsp_agent.permissions.git import read_with_git
from lsp_agent.permissions.git_history import history_state, restricted_among, restricted_in_history
from lsp_agent.permissions.policy import Policy
from lsp_agent.permissions.secret_files import GIT_LOGIN
from lsp_agent.process.sweep import remove_tree
from lsp_agent.shadow.layout import shared_git_folder
from lsp_agent.shadow.secrecy import Hidden

_RECENT_COMMITS = 50  # whose files are in the stand-in; of all others it has only the commit
_MOST_KEPT = 16
# All else in git's folder may quote a file: patches, recorded merges, large files, the last commit's message.
_HOLDS_NO_TEXT = re.compile(
    r"(?:\w+_)?HEAD|index|sharedindex\..*|.*\.lock|config(?:\.worktree)?|packed-refs|refs|reftable|logs|info|shallow"
    r"|hooks|branches|description|worktrees|modules|objects"
)
_SUBMODULE = re.compile(r"^\s*path\s*=\s*(.+?)\s*$", re.MULTILINE)

_stores: dict[Path, tuple[object, Path]] = {}  # by repository, with the state that each was made for


async def git_files_to_hide(policy: Policy, top: Path) -> Hidden:
    """Returns the files of a repository and its submodules that could give away a secret, each with any stand-in."""
    if not (top / ".git").exists():
        return {}
    if (folder := shared_git_folder(top)) is None:
        return {top / ".git": None}
    hidden: dict[Path, Path | None] = {}
    if await restricted_in_history(policy, top) != []:
        hidden |= {path: None for path in folder.iterdir() if not _HOLDS_NO_TEXT.fullmatch(path.name)}
        hidden[folder / "objects"] = await _object_store(policy, top)
    if config := _config_without_logins(folder / "config"):
        hidden[folder / "config"] = config
    for name in _SUBMODULE.findall(_text_of(top / ".gitmodules")):
        if top in (submodule := (top / name).resolve()).parents:
            hidden |= await git_files_to_hide(policy, submodule)
    return hidden


def _config_without_logins(config: Path) -> Path | None:
    """Returns a copy without the lines that hold a login, or None if there are none."""
    lines = _text_of(config).splitlines(keepends=True)
    if not any(map(GIT_LOGIN.search, lines)):
        return None
    text = "".join(line for line in lines if not GIT_LOGIN.search(line))
    copy = _cache() / storage.digest(text) / "config"
    if not copy.exists():  # a running command has the old one mounted
        storage.write_private(copy, os.fsencode(text))
    _mark_used(copy.parent)
    return copy


async def _object_store(policy: Policy, top: Path) -> Path | None:
    """Returns a store of the objects that may be read, or None if git cannot make one."""
    state = history_state(policy, top)
    if state and top in _stores and _stores[top][0] == state and _stores[top][1].exists():
        return _stores[top][1]
    if (objects := await _open_objects(policy, top)) is None:
        return None
    store = _cache() / storage.digest(objects)
    if not store.exists():
        unfinished = storage.private_folder(_cache() / storage.new_id() / "pack")
        if await read_with_git(top, "pack-objects", "-q", "--window=0", f"{unfinished}/pack", input=objects) is None:
            return None
        with suppress(OSError):  # another task has made the same one
            unfinished.parent.rename(store)
    await asyncio.to_thread(_mark_used, store)
    _stores[top] = state, store
    return store


async def _open_objects(policy: Policy, top: Path) -> str | None:
    """Lists, one id to a line, every commit and tag, and the open files of the recent commits and of the index."""
    listing = ("rev-list", "--objects", "--missing=allow-any")
    answers = await asyncio.gather(
        read_with_git(top, *listing, "--all", "--reflog", "--filter=tree:0"),
        read_with_git(top, *listing, "--all", f"--max-count={_RECENT_COMMITS}"),
        read_with_git(top, *listing, "--no-walk", "--ignore-missing", "HEAD", "--indexed-objects"),
    )
    if None in answers:
        return None
    named = [line.partition(" ") for answer in answers for line in (answer or "").splitlines()]
    restricted = set(await asyncio.to_thread(restricted_among, policy, top, {name for _, _, name in named} - {""}))
    trees = await _trees_among(top, [id for id, _, name in named if name in restricted])
    return "".join(f"{id}\n" for id in sorted(trees | {id for id, _, name in named if name not in restricted}))


async def _trees_among(top: Path, ids: list[str]) -> set[str]:
    """A restricted folder's tree holds only names, and `git status` needs it."""
    kinds = await read_with_git(top, "cat-file", "--batch-check=%(objecttype) %(objectname)", input="\n".join(ids))
    return {line.removeprefix("tree ") for line in (kinds or "").splitlines() if line.startswith("tree ")}


def _cache() -> Path:
    return storage.private_folder(storage.home("cache") / "git")


def _mark_used(stand_in: Path) -> None:
    """Also removes the stand-ins that were used longest ago."""
    with suppress(OSError):
        os.utime(stand_in)
        for old in sorted(_cache().iterdir(), key=os.path.getmtime)[:-_MOST_KEPT]:
            remove_tree(str(old))


def _text_of(file: Path) -> str:
    return os.fsdecode(file.read_bytes()) if file.is_file() else ""
