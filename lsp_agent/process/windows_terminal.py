"""A terminal on Windows: a job that runs its command through `conpty.py`."""

import asyncio
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import cast

from msgspec.structs import replace

from lsp_agent.process.terminal import Terminal
from lsp_agent.process.windows.command_lines import startable

_RELAY = Path(__file__).parent / "windows/conpty.py"


class WindowsTerminal(Terminal):
    """A command whose input and output are a pseudo-console."""

    _orders: asyncio.WriteTransport
    _size: tuple[int, int]

    async def start(self) -> None:
        start, self._size = self.launch.invocation, self.launch.size
        words, env = startable(start.command, start.cwd, start.env)
        # The variables and the folder are the command's, and must not change what the relay imports.
        relay = [sys.executable, "-E", "-P", str(_RELAY), *map(str, self._size), *words]
        transport = await self._spawn(
            replace(start, command=relay, env=env), stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._orders = cast(asyncio.WriteTransport, transport.get_pipe_transport(0))

    async def type(self, text: str) -> None:
        self._send(re.sub(r"\r?\n", "\r", text))  # which is what the Enter key sends

    def resize(self, rows: int | None, columns: int | None) -> None:
        if rows or columns:
            self._size = (rows or self._size[0], columns or self._size[1])
            self._send(self._size)

    def _send(self, order: str | tuple[int, int]) -> None:
        if not self._orders.is_closing():
            self._orders.write(json.dumps(order).encode() + b"\n")
