"""A terminal on Linux and macOS."""

import asyncio
import fcntl
import os
import signal
import sys
import termios
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from lsp_agent.errors import Refusal
from lsp_agent.process.job import within
from lsp_agent.process.terminal import Terminal

assert sys.platform != "win32"

_TIMEOUT = 5  # seconds for a program to take more input


class UnixTerminal(Terminal):
    """A command whose input and output are a pseudo-terminal."""

    _master: int | None = None

    async def start(self) -> None:
        master, slave = os.openpty()
        self._master = master
        try:
            self.resize(*self.launch.size)
            os.set_blocking(master, False)
            start = self.launch.invocation
            if not start.has_own_namespace:  # Ctrl-C reaches a program only through its controlling terminal
                start = replace(start, before_exec=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
            await self._spawn(start, stdin=slave, stdout=slave)
        except BaseException:
            self._hang_up()
            raise
        finally:
            os.close(slave)
        asyncio.get_running_loop().add_reader(master, self._read, master)

    async def type(self, text: str) -> None:
        data, loop = text.encode(), asyncio.get_running_loop()
        while data and (master := self._master) is not None:
            try:
                data = data[os.write(master, data) :]
            except BlockingIOError:
                loop.add_writer(master, (ready := asyncio.Event()).set)
                try:
                    await within(_TIMEOUT, ready)
                finally:
                    if self._master is not None:
                        loop.remove_writer(master)
                if not ready.is_set():
                    raise Refusal(f"The program is not reading: the last {len(data):,} bytes were not sent.") from None

    def resize(self, rows: int | None, columns: int | None) -> None:
        if self._master is not None:
            were = termios.tcgetwinsize(self._master)
            termios.tcsetwinsize(self._master, (rows or were[0], columns or were[1]))

    def leader_in_front(self) -> tuple[Path, Path] | None:
        with suppress(OSError):
            if self._master is not None and (front := os.tcgetpgrp(self._master)) == os.getsid(front):
                return Path(f"/proc/{front}/exe").readlink(), Path(f"/proc/{front}/cwd").readlink()
        return None

    def _read(self, master: int) -> None:
        try:
            data = os.read(master, 1 << 16)
        except BlockingIOError:
            return
        except OSError:  # how Linux says that the last program has closed it
            data = b""
        if data:
            self.output.add(self.launch.output_filter(data))
        else:
            asyncio.get_running_loop().remove_reader(master)
            self._drained.set()

    def _hang_up(self) -> None:
        if self._master is not None:
            asyncio.get_running_loop().remove_reader(self._master)
            asyncio.get_running_loop().remove_writer(self._master)
            os.close(self._master)
        self._master = None

    def _release(self, transport: asyncio.SubprocessTransport) -> None:
        super()._release(transport)
        self._hang_up()

    def _stop_signal(self) -> int:
        return signal.SIGHUP  # an interactive shell ignores SIGTERM
