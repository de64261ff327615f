"""Runs a program to its end, and keeps its output."""

import asyncio
import os
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, NamedTuple

from msgspec.structs import replace

from lsp_agent.process import children
from lsp_agent.process.invocation import Invocation
from lsp_agent.process.reaper import reaper
from lsp_agent.process.sweep import MARKER, sweep
from lsp_agent.shadow.contents.changes import Changes
from lsp_agent.shadow.visit import Doubt

_MOST_OUTPUT = 128 << 20  # bytes, from the end


class Finished(NamedTuple):
    """How a program ended."""

    status: int | None  # None if it was stopped at its timeout
    stdout: bytes
    stderr: bytes
    doubts: tuple[Doubt, ...] = ()
    changes: Sequence[Changes] = ()  # if they were asked for


async def run_to_end(
    start: Invocation, folder: Path, timeout: float | None, stop: asyncio.Event, input: bytes | None, merge_stderr: bool
) -> Finished:
    """Runs a program, and returns its status and output.

    Its streams are files in `folder`, so that a process that it leaves behind cannot keep us waiting.
    """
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
        )
        try:
            await _first_of(child, stop, timeout)
            status = child.returncode
        finally:
            sweep([child.pid], [mark])
            await children.end(child)
        return Finished(status, _end_of(stdout), _end_of(stderr))


def _end_of(file: IO[bytes]) -> bytes:
    file.seek(max(file.seek(0, os.SEEK_END) - _MOST_OUTPUT, 0))
    return file.read()


async def run_attached(start: Invocation, stop: asyncio.Event, *, stdout: int | None) -> int:
    """Runs a program on our own terminal and streams, and returns its exit status. All that it started then ends."""
    mark = f"run-{os.urandom(8).hex()}"
    reaper.watch(mark)
    try:
        words, options = children.start_arguments(replace(start, env={**start.env, MARKER: mark}), attached=True)
        child = await asyncio.create_subprocess_exec(*words, stdout=stdout, **options)
        reaper.watch(child.pid)
        try:
            await _first_of(child, stop, None)
        finally:
            if child.returncode is None:
                child.kill()
            sweep([], [mark])
            reaper.forget(child.pid)
        return await child.wait()
    finally:
        reaper.forget(mark)


async def _first_of(child: asyncio.subprocess.Process, stop: asyncio.Event, timeout: float | None) -> None:
    waits = [asyncio.ensure_future(child.wait()), asyncio.ensure_future(stop.wait())]
    try:
        await asyncio.wait(waits, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for wait in waits:
            wait.cancel()
