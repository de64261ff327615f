"""A server that is our child, and speaks in lines of JSON."""

import asyncio
import os
import re
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from lsp_agent import storage
from lsp_agent.errors import Refusal, explain
from lsp_agent.process.children import child_environment, end, find_program, spawn
from lsp_agent.tools.mcp.config import Entry
from lsp_agent.workspace.workspace import Workspace

LARGEST_MESSAGE = 64 << 20
_KEPT_ERRORS, _CHUNK, _GRACE = 8192, 1 << 16, 0.5


class Program:
    """A running server, with the end of its stderr kept for error messages."""

    def __init__(self, child: asyncio.subprocess.Process) -> None:
        assert child.stdin and child.stdout and child.stderr
        self._child, self._stdin, self._stdout, self._stderr = child, child.stdin, child.stdout, child.stderr
        self._errors = b""
        self.has_answered = False  # until then it has nothing to save, so closing does not wait for it
        self._keeping = asyncio.create_task(self._keep_errors())

    async def send(self, line: bytes) -> None:
        """Writes one message."""
        with suppress(OSError):  # it has gone, which `lines` will show
            self._stdin.write(line + b"\n")
            await self._stdin.drain()

    async def lines(self) -> AsyncIterator[bytes]:
        """Yields each line that it prints, until it closes its output."""
        unfinished = bytearray()
        while chunk := await self._stdout.read(_CHUNK):
            unfinished += chunk
            if len(unfinished) > LARGEST_MESSAGE:
                raise Refusal(f"it sent a message over the limit of {LARGEST_MESSAGE >> 20} MB")
            if b"\n" in chunk:
                *whole, unfinished = unfinished.split(b"\n")
                for line in whole:
                    yield bytes(line)

    async def exit_message(self) -> str:
        """Says how it ended, with the last of its stderr."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._child.wait(), _GRACE)
        status, errors = self._child.returncode, self._errors.decode(errors="replace").strip()
        what = "it closed its output" if status is None else f"it exited with status {status}"
        return f"{what}: {errors}" if errors else what

    async def close(self) -> None:
        """Asks it to exit by closing its input, then ends it. An exit shows only once its pipes are drained."""
        draining = asyncio.create_task(self._drain())
        self._stdin.close()
        try:
            await asyncio.wait([draining], timeout=_GRACE if self.has_answered else 0)
        finally:
            with suppress(TimeoutError):  # something that left its group holds a pipe
                await asyncio.wait_for(end(self._child), 2)
            draining.cancel()
            self._keeping.cancel()

    async def _drain(self) -> None:
        while await self._stdout.read(_CHUNK):
            pass

    async def _keep_errors(self) -> None:
        while chunk := await self._stderr.read(_CHUNK):
            self._errors = (self._errors + chunk)[-_KEPT_ERRORS:]


def _with_home(word: str) -> str:
    """Expands `~` in an argument.

    People write `~/path` and `--option=~/path` as they would for a shell, and none is there to expand it.
    """
    return re.sub(r"^(--?[\w-]+=)?~(?=[/\\]|$)", lambda found: (found[1] or "") + os.path.expanduser("~"), word)


@asynccontextmanager
async def launched(entry: Entry, workspace: Workspace) -> AsyncIterator[Program | None]:
    """Runs a server's program for the length of the block. Gives None for a server that has a URL."""
    address = entry.address
    if not address.command:
        yield None
        return
    as_given = os.path.dirname(address.command) or "PATH" in address.env
    found = address.command if as_given else find_program(address.command, not_under=workspace.untrusted_roots)
    if not found:
        remedy = "Put its arguments in `args`" if " " in address.command else "Install it, or give its whole path"
        raise Refusal(f"`{address.command}` is not on PATH. {remedy}")
    if entry.folder.is_relative_to(storage.home("cache")):
        storage.private_folder(entry.folder)
    try:
        child = await spawn(
            [os.path.expanduser(found), *map(_with_home, address.args)],
            cwd=entry.folder,
            env=child_environment() | {name: _with_home(value) for name, value in address.env.items()},
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
    except OSError as error:
        raise Refusal(explain(error)) from error
    except ValueError as error:
        raise Refusal(f"its entry is wrong: {error}") from error
    program = Program(child)
    try:
        yield program
    finally:
        await program.close()
