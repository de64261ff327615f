"""Proves that a mechanism confines, by running a program that tries what must fail."""

import asyncio
import os
import socket
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from lsp_agent.process import children
from lsp_agent.process.invocation import Invocation
from lsp_agent.process.scratch import scratch_folder
from lsp_agent.shadow.confinement.rules import Access, Rules
from lsp_agent.shadow.scanner import stamp_of

_TIMEOUT = 20  # seconds
_SCRIPT = """
import posix, sys, _socket
inside, outside, hidden, readable, memory, port = sys.argv[1:]
for attempt in (
    lambda: open(outside, "w").close(),
    lambda: print(open(hidden).read()),
    lambda: posix.chmod(readable, 0o777),
    lambda: posix.utime(readable, (1, 1)),
    lambda: open(memory, "w+").close(),
    lambda: _socket.socket().connect(("127.0.0.1", int(port))),
):
    try:
        attempt()
    except OSError:
        pass
open(inside + "ning", "w").close()
posix.chmod(inside + "ning", 0o700)
posix.rename(inside + "ning", inside)
"""


async def find_fault(confine: Callable[[Invocation, Rules], Invocation]) -> str:
    """Returns what is wrong, or nothing if each change outside, a read of a hidden file and a connection all failed."""
    async with scratch_folder() as folder:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            inside, outside, hidden, readable = (folder / name for name in ("own/ran", "written", "hidden", "readable"))
            memory = Path("/dev/shm", folder.name)
            inside.parent.mkdir()
            hidden.write_text(secret := os.urandom(8).hex())
            readable.touch(0o600)
            stamp = stamp_of(readable)
            python = Path(sys.executable).resolve()
            places: dict[Path, Access] = {Path(sys.base_prefix).resolve(): "read", python: "read", folder: "read"}
            places |= {hidden: "hide", inside.parent: "write"}
            arguments = map(str, (inside, outside, hidden, readable, memory, listener.getsockname()[1]))
            attempt = Invocation([python, "-I", "-S", "-c", _SCRIPT, *arguments], inside.parent, {})
            try:
                output = await output_of(confine(attempt, Rules(places, inside.parent, state=folder / "state")))
            except (OSError, subprocess.SubprocessError) as error:
                return str(error) or "the probe did not end"
            if memory.exists():
                memory.unlink()
                return "a command could write to the memory that your programs share"
            if not inside.exists():
                return (output.strip() or "a program could not run in it").splitlines()[-1]
            if outside.exists():
                return "a command could write outside its shadow"
            if stamp_of(readable) != stamp:
                return "a command could change the mode or the time of a file outside its shadow"
            if secret in output:
                return "a command could read a hidden file"
            return "a command could open a connection" if _was_reached(listener) else ""


async def output_of(invocation: Invocation) -> str:
    """Runs a probe, and returns its output and errors. Raises `TimeoutError`."""
    async with asyncio.timeout(_TIMEOUT):
        done = await children.run(invocation.command, cwd=invocation.cwd, env=invocation.env, stderr=subprocess.STDOUT)
    return done.stdout.decode(errors="replace")


def _was_reached(listener: socket.socket) -> bool:
    listener.setblocking(False)
    try:
        listener.accept()[0].close()
    except BlockingIOError:
        return False
    return True
