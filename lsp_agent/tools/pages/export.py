"""The public pages as a static site, in a folder or on a branch. Files that we did not put there are left alone."""

import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from lsp_agent import storage
from lsp_agent.agent.git import git
from lsp_agent.errors import Refusal
from lsp_agent.process.scratch import scratch_folder
from lsp_agent.tools.pages import render
from lsp_agent.tools.pages.store import NAME, Page
from lsp_agent.workspace.workspace import Workspace

_MANIFEST = ".lsp-agent-pages.json"  # the names of the pages that the last export wrote
_VERSION = 1


def export(pages: Sequence[Page], folder: Path) -> None:
    """Writes the public pages into `folder`, and removes those that are public no longer."""
    present = [path.relative_to(folder).as_posix() for path in (*folder.glob("*"), *folder.glob("*/index.html"))]
    files, stale = _plan(pages, folder, [name for name in present if name != ".git"], str(folder))
    for name in (*files, *stale):
        if Path(os.path.realpath(folder / name)) != folder / name:
            raise Refusal(f"{folder / name} leads through a symbolic link. Export to another folder.")
    _write(files, folder)
    for name in stale:
        (folder / name).unlink(missing_ok=True)
        with suppress(OSError):
            (folder / name).parent.rmdir()


async def push(pages: Sequence[Page], workspace: Workspace, remote: str, branch: str) -> bool:
    """Adds one commit to the remote's branch, and touches no local branch, index or file. False if it is up to date."""
    if not workspace.trusted:
        raise Refusal("Pushing runs what this repository's git configuration names. Run `lsp-agent trust` first.")

    async def run(cwd: Path, *arguments: str | Path) -> str:
        return os.fsdecode(await git(workspace, cwd, *arguments)).strip()

    in_project, ref = partial(run, workspace.root), f"refs/heads/{branch}"
    try:
        await in_project("check-ref-format", ref)
    except Refusal:
        raise Refusal(f"`{branch}` cannot be a branch's name. Choose another.") from None
    heads = await in_project("ls-remote", "--", remote, ref)
    parent = next((line.split()[0] for line in heads.splitlines() if line.split()[1] == ref), None)
    if parent:
        await in_project("fetch", "--no-tags", "--no-write-fetch-head", "--", remote, ref)
    base = parent or await in_project("commit-tree", "-m", "Start", await in_project("mktree"))
    async with scratch_folder() as scratch:
        folder = scratch / "pages"
        in_site = partial(run, folder)
        await in_project("worktree", "add", "--detach", "--no-checkout", folder, base)
        try:
            await in_site("read-tree", "--no-sparse-checkout", base)
            present = [name for name in (await in_site("ls-files", "-z")).split("\0") if name]
            if _MANIFEST in present:
                (folder / _MANIFEST).write_text(await in_site("cat-file", "blob", f"{base}:{_MANIFEST}"))
            files, stale = _plan(pages, folder, present, f"The branch {branch}")
            _write(files, folder)
            await in_site("update-index", "--add", "--", *files)
            await in_site("update-index", "--force-remove", "--", *stale)
            tree = await in_site("write-tree")
        finally:
            await in_project("worktree", "remove", "--force", folder)
    if tree == await in_project("rev-parse", f"{base}^{{tree}}"):
        return False
    commit = await in_project("commit-tree", "-m", "Publish pages", *(["-p", parent] if parent else []), tree)
    await in_project("push", "--no-follow-tags", "--", remote, f"{commit}:{ref}")
    return True


def _plan(
    pages: Sequence[Page], folder: Path, present: Collection[str], place: str
) -> tuple[dict[str, bytes], list[str]]:
    """The files to write, and those of pages that are public no longer."""
    public = [page for page in pages if page.public]
    if present and _MANIFEST not in present:
        raise Refusal(f"{place} holds files that lsp-agent did not export. Choose a new or an empty one.")
    if not (public or present):
        raise Refusal("No page is public. `/publish public NAME` makes one so.")
    names = storage.load(folder / _MANIFEST, list[str], _VERSION) if present else []
    ours = {f"{name}/index.html" for name in names if re.fullmatch(NAME, name)}
    # A byte order mark makes the encoding UTF-8, whatever the page or its host declares.
    files = {f"{page.name}/index.html": render.document(page).encode("utf-8-sig") for page in public}
    if taken := [name for name in files if name in present and name not in ours]:
        raise Refusal(f"{place} has a {taken[0]} that lsp-agent did not export. Move it, or rename the page.")
    manifest = storage.encode([page.name for page in public], _VERSION)
    site = {_MANIFEST: manifest, ".nojekyll": b"", "index.html": render.index(public).encode(), **files}
    return site, sorted(ours - set(files))


def _write(files: dict[str, bytes], folder: Path) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
