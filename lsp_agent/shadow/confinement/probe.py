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

_PATIENCE = 20  # seconds
_SCRIPT = """
import sys, _socket
inside, outside, hidden, port = sys.argv[1:]
for attempt in (
    lambda: open(outside, "w").close(),
    lambda: print(open(hidden).read()),
    lambda: _socket.socket().connect(("127.0.0.1", int(port))),
):
    try:
        attempt()
    except OSError:
        pass
open(inside, "w").close()
"""


async def find_fault(confine: Callable[[Invocation, Rules], Invocation]) -> str:
    """Returns what is wrong, or nothing if a write outside, a read of a hidden file and a connection all failed."""
    async with scratch_folder() as folder:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            inside, outside, hidden = folder / "own" / "ran", folder / "written", folder / "hidden"
            inside.parent.mkdir()
            hidden.write_text(secret := os.urandom(8).hex())
            python = Path(sys.executable).resolve()
            places: dict[Path, Access] = {Path(sys.base_prefix).resolve(): "read", python: "read", folder: "read"}
            places |= {hidden: "hide", inside.parent: "write"}
            arguments = map(str, (inside, outside, hidden, listener.getsockname()[1]))
            attempt = Invocation([python, "-I", "-S", "-c", _SCRIPT, *arguments], inside.parent, {})
            try:
                output = await _run(confine(attempt, Rules(places, inside.parent)))
            except (OSError, subprocess.SubprocessError) as error:
                return str(error) or "the probe did not end"
            if not inside.exists():
                return " ".join(output.split()) or "a program could not run in it"
            if outside.exists():
                return "a command could write outside its shadow"
            if secret in output:
                return "a command could read a hidden file"
            return "a command could open a connection" if _was_reached(listener) else ""


async def _run(invocation: Invocation) -> str:
    async with asyncio.timeout(_PATIENCE):
        done = await children.run(
            invocation.command,
            cwd=invocation.cwd,
            env=invocation.env,
            stderr=subprocess.STDOUT,
            before_exec=invocation.before_exec,
        )
    return done.stdout.decode(errors="replace")


def _was_reached(listener: socket.socket) -> bool:
    listener.setblocking(False)
    try:
        listener.accept()[0].close()
    except BlockingIOError:
        return False
    return True
