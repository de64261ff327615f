"""Runs a program to its end, and keeps its output."""

import asyncio
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO, NamedTuple

from lsp_agent.process import children
from lsp_agent.process.invocation import Invocation
from lsp_agent.process.reaper import reaper
from lsp_agent.process.sweep import MARKER, sweep

_MOST_OUTPUT = 128 << 20  # bytes, from the end


class Finished(NamedTuple):
    """How a program ended."""

    status: int | None  # None if it was stopped at its timeout
    stdout: bytes
    stderr: bytes
    doubts: tuple[str, ...] = ()  # why it may have run other code than the shadow's


async def run_to_end(
    start: Invocation, folder: Path, timeout: float | None, stop: asyncio.Event, input: bytes | None, merge_stderr: bool
) -> Finished:
    """Its streams are files in `folder`, so that a process that it leaves behind cannot keep us waiting."""
    with ExitStack() as stack:
        stdin, stdout, stderr = (stack.enter_context(tempfile.TemporaryFile("a+b", dir=folder)) for _ in range(3))
        stdin.write(input or b"")
        stdin.seek(0)
        mark = f"run-{os.urandom(8).hex()}"
        reaper.watch(mark)
        stack.callback(reaper.forget, mark)
        child = await children.spawn(
            start.command,
            cwd=start.cwd,
            env={**start.env, MARKER: mark},
            stdin=stdin,
            stdout=stdout,
            stderr=stdout if merge_stderr else stderr,
            before_exec=start.before_exec,
        )
        waits = [asyncio.ensure_future(child.wait()), asyncio.ensure_future(stop.wait())]
        try:
            await asyncio.wait(waits, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
            status = child.returncode
        finally:
            for wait in waits:
                wait.cancel()
            sweep([child.pid], [mark])
            await children.end(child)
        return Finished(status, _end_of(stdout), _end_of(stderr))


def _end_of(file: IO[bytes]) -> bytes:
    file.seek(max(file.seek(0, os.SEEK_END) - _MOST_OUTPUT, 0))
    return file.read()
