"""Temporary folders that go when their owner does, even if it is killed."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from lsp_agent.process.reaper import reaper
from lsp_agent.process.sweep import remove_tree


def make_scratch() -> Path:
    """Makes a private folder. Its owner must `remove_scratch` it."""
    import tempfile

    folder = Path(tempfile.gettempdir()).resolve() / f"lsp-agent-{os.urandom(8).hex()}"
    reaper.watch(folder)  # first, so that there is no moment in which a kill would leave it
    folder.mkdir(mode=0o700)
    return folder


async def remove_scratch(folder: Path) -> None:
    """Removes a folder that the reaper watches."""
    await asyncio.to_thread(remove_tree, str(folder))
    reaper.forget(folder)


@asynccontextmanager
async def scratch_folder() -> AsyncIterator[Path]:
    """Gives a private folder for the length of a block."""
    folder = make_scratch()
    try:
        yield folder
    finally:
        await remove_scratch(folder)
