"""A session's VM processes, kept warm between scripts."""

import asyncio
import json
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import msgspec

from lsp_agent import storage
from lsp_agent.errors import Refusal
from lsp_agent.process.children import end, spawn
from lsp_agent.tools.codemode.protocol import LENGTH, Said, framed
from lsp_agent.workspace.workspace import Workspace

_START_SECONDS, _LARGEST_MESSAGE = 120, 32 << 20
_DECODER: msgspec.json.Decoder[Said] = msgspec.json.Decoder(Said)


class Machine:
    """The process that holds a JavaScript VM, and the pipes to it."""

    def __init__(self, child: asyncio.subprocess.Process) -> None:
        assert child.stdin and child.stdout
        self._child, self._input, self._output = child, child.stdin, child.stdout

    @property
    def is_alive(self) -> bool:
        """Whether its process still runs."""
        return self._child.returncode is None

    def send(self, message: object) -> None:
        """Sends a message to the script."""
        self._input.write(framed(json.dumps(message).encode()))

    def renew(self) -> None:
        """Ends the script, so that the process makes the next one's instance while nobody waits."""
        self._input.write(framed(b""))

    async def receive(self) -> Said:
        """Waits for the script's next message.

        Raises `Refusal` if the process has ended or the message is unreadable.
        """
        try:
            (length,) = LENGTH.unpack(await self._output.readexactly(LENGTH.size))
            if length > _LARGEST_MESSAGE:
                raise Refusal(f"The script sent over {_LARGEST_MESSAGE >> 20} MB at once. Use less.")
            return _DECODER.decode(await self._output.readexactly(length))
        except asyncio.IncompleteReadError:
            raise Refusal("The VM's process ended. Try again; if it never starts, reinstall lsp-agent.") from None
        except (msgspec.DecodeError, RecursionError):
            raise Refusal("The script sent something that cannot be read. Pass plain JSON values.") from None

    async def close(self) -> None:
        """Ends the process."""
        # A child is not seen to have ended while its output lies unread.
        await asyncio.gather(end(self._child), self._output.read())


class Machines:
    """Lends out VM processes, and keeps one spare."""

    def __init__(self, workspace: Workspace) -> None:
        self._spare: Machine | None = None

    @asynccontextmanager
    async def lend(self) -> AsyncIterator[Machine]:
        """Lends a VM that has run nothing. It is killed if the borrower raises."""
        machine, self._spare = self._spare, None
        if machine and not machine.is_alive:
            await machine.close()
            machine = None
        machine = machine or await _start()
        try:
            try:
                await asyncio.wait_for(machine.receive(), _START_SECONDS)
            except TimeoutError:
                raise Refusal(f"The VM did not start in {_START_SECONDS} s. Try again.") from None
            yield machine
            if not self._spare:
                machine.renew()
                self._spare = machine
        finally:
            if self._spare is not machine:
                await machine.close()

    async def close(self) -> None:
        """Ends the spare process."""
        if self._spare:
            await self._spare.close()


async def _start() -> Machine:
    cache = storage.home("cache") / "wasmtime"
    command = [sys.executable, "-P", "-m", "lsp_agent.tools.codemode.worker", str(cache)]
    return Machine(await spawn(command, cwd=Path(__file__).parent, stdin=subprocess.PIPE))
