"""Keeps a build cache right when several shadows, one after another, build different drafts in it."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from lsp_agent import storage
from lsp_agent.checks.project.files import text_on_disk
from lsp_agent.checks.project.launch import Launch
from lsp_agent.workspace.draft import FileDraft
from lsp_agent.workspace.view import View

if TYPE_CHECKING:  # it is slow to import, and many checks need none
    from lsp_agent.shadow.shadow import Shadow


@asynccontextmanager
async def shared_cache(launch: Launch, shadow: "Shadow", view: View) -> AsyncIterator[None]:
    """Holds the checker's cache for a run on `view`.

    A file on disk is older than a build of some other draft of it, so that build would pass for its own. Each file
    that was ever drafted is therefore given a new time whenever the cache comes from another shadow.
    """
    if not launch.spec.cache_goes_by_time:
        yield
        return
    from filelock import AsyncFileLock  # slow to import, and few checkers need it

    folder = storage.private_folder(launch.cache)
    async with AsyncFileLock(folder / "lock"):
        record = folder / "drafted"
        last_shadow, *names = os.fsdecode(record.read_bytes()).split("\0") if record.exists() else [""]
        drafted = {*map(Path, names), *filter(launch.spec.reads, view.overlay())}
        if names and last_shadow != str(shadow.scratch):
            await shadow.run(_altered(view, drafted), [launch.program, "--version"], cwd=launch.folder, confined=False)
        present = [str(path) for path in drafted if path.exists()]
        storage.write_private(record, os.fsencode("\0".join([str(shadow.scratch), *present])))
        yield


def _altered(view: View, paths: set[Path]) -> View:
    """A shadow gives a file a new time when it goes back from this to its own text."""
    texts = {path: view.workspace.buffers.get(path, text_on_disk(path)) for path in paths}
    draft = {path: FileDraft.between(path, text, f"{text}\n\n") for path, text in texts.items() if text is not None}
    return View(view.workspace, draft)
