"""Which real folders a shadow stands in for."""

import os
from collections.abc import Iterable
from pathlib import Path

from lsp_agent.workspace.workspace import Workspace, repository_of


def shadowed_folders(workspace: Workspace) -> tuple[Path, ...]:
    """Returns each root's whole repository, since builds reach up for settings and packages, and git's own folder."""
    folders = []
    for root in workspace.roots:
        repository = repository_of(root)
        if repository is None or holds_home(repository):
            folders.append(root)
        else:
            folders += [repository, *filter(None, [shared_git_folder(repository)])]
    return outermost(folders)


def outermost(paths: Iterable[Path]) -> tuple[Path, ...]:
    """Returns the paths that lie in none of the others."""
    unique = dict.fromkeys(paths)
    return tuple(path for path in unique if not any(parent in unique for parent in path.parents))


def holds_home(folder: Path) -> bool:
    """Whether `folder` is the user's home folder, or lies above it."""
    return Path.home().resolve().is_relative_to(folder)


def shared_git_folder(repository: Path) -> Path | None:
    """Returns the folder with a repository's objects and refs. In a worktree or a submodule, a `.git` file names it."""
    folder = repository / ".git"
    if folder.is_file():
        folder = (repository / os.fsdecode(folder.read_bytes()).removeprefix("gitdir:").strip()).resolve()
        if (folder / "commondir").is_file():
            folder = (folder / os.fsdecode((folder / "commondir").read_bytes()).strip()).resolve()
    return folder if (folder / "HEAD").is_file() and (folder / "objects").is_dir() else None


def is_in_git_folder(path: str | Path) -> bool:
    """Whether `path` is one of git's own files or folders."""
    return f"{os.sep}.git{os.sep}" in f"{path}{os.sep}"


def is_object_store(folder: str) -> bool:
    """Whether one of git's folders holds content by its hash, which makes it large and never outdated."""
    parent, name = os.path.split(folder)
    return name in ("objects", "lfs") and os.path.exists(f"{parent}/config")
