"""One running command, with its merged output."""

import asyncio
import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Literal, cast

import msgspec
from msgspec.structs import replace

from lsp_agent.process.children import start_arguments
from lsp_agent.process.invocation import Invocation
from lsp_agent.process.output import Output
from lsp_agent.process.reaper import reaper
from lsp_agent.process.sweep import MARKER, signal_group, sweep
from lsp_agent.text.lines import one_line

_LAST_OUTPUT = 0.1  # seconds to wait for more after the exit, when a background child holds the pipe open
_GRACE = 1.0  # seconds between asking a command to stop and killing it
_FIRST_POLL, _LONGEST_POLL = 0.001, 1.0  # seconds between looks at what the command left running
_BURST, _REST = 1 << 20, 0.05  # bytes, then seconds without reading, so that endless output does not take a whole core


# Where a command runs: on the real files, in the shadow with the user's permissions, or in the shadow and confined.
Place = Literal["disk", "shadow", "confined"]
TERMINAL_SIZE = (24, 80)  # rows and columns


class Launch(msgspec.Struct, frozen=True):
    """What a job is started from."""

    invocation: Invocation
    title: str
    conversation: str
    cwd: Path  # the real folder, wherever the invocation has it start
    place: Place = "disk"
    stdin: IO[bytes] | None = None
    size: tuple[int, int] = TERMINAL_SIZE
    mask: Callable[[str], str] = str  # hides the secrets in output that is logged or streamed
    output_filter: Callable[[bytes], bytes] = bytes  # gets each piece of output, and then an empty one


class Job(asyncio.SubprocessProtocol):
    """A command whose standard output and errors go to one pipe."""

    has_terminal = False

    def __init__(self, id: int, launch: Launch, mark: str, log: Path) -> None:
        """`mark` goes into the environment, and so to every process that the command starts."""
        self.id, self.launch, self.mark = id, launch, mark
        self.output = Output(log, terminal=self.has_terminal, mask=launch.mask)
        self.status: int | None = None
        self.stopped = False
        self.awaited = False  # a call reports its end, so nothing else need
        self.finished = asyncio.Event()  # the command has exited, and its output is in
        self.gone = asyncio.Event()  # all that it started has ended too
        self.turn = asyncio.Lock()  # held by the call that reads or writes
        self._exited, self._drained = asyncio.Event(), asyncio.Event()
        self._leader: int | None = None
        self._pipe: asyncio.ReadTransport | None = None
        self._burst = 0
        self._life: asyncio.Task[None] | None = None

    @property
    def name(self) -> str:
        """How it is named to the model."""
        return f"Job {self.id} (`{one_line(self.launch.title, 200)}`)"

    @property
    def alive(self) -> bool:
        """Whether the command, or something that it left in the background, still runs."""
        return self._life is not None and not self._life.done()

    @property
    def still_writes(self) -> bool:
        """Whether something that it started can still add output."""
        return self.alive and not self._drained.is_set()

    async def start(self) -> None:
        """Starts the process."""
        await self._spawn(self.launch.invocation, stdin=self.launch.stdin or subprocess.DEVNULL, stdout=subprocess.PIPE)

    async def stop(self) -> None:
        """Ends all that the command started. It is asked first, so that it can remove its locks."""
        self.stopped = self.stopped or self.status is None
        try:
            if self._signal_group(self._stop_signal()):
                await within(_GRACE, self._exited, self._drained)
        finally:
            sweep([self._leader] if self._leader else [], [self.mark])
        await within(_GRACE, self._exited, self._drained)
        if self._life:
            self._life.cancel()
            await asyncio.wait([self._life])

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.output.add(self.launch.output_filter(data))
        self._burst += len(data)
        finishing = self._exited.is_set() and self.status is None
        if self._burst > _BURST and self._pipe and not finishing:
            self._burst = 0
            self._pipe.pause_reading()
            asyncio.get_running_loop().call_later(_REST, self._pipe.resume_reading)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self._drained.set()

    def process_exited(self) -> None:
        self._exited.set()
        if self._pipe:
            self._pipe.resume_reading()

    async def _spawn(self, start: Invocation, **streams: Any) -> asyncio.SubprocessTransport:
        (program, *arguments), options = start_arguments(replace(start, env={**start.env, MARKER: self.mark}))
        transport, _ = await asyncio.get_running_loop().subprocess_exec(
            lambda: self, program, *arguments, stderr=subprocess.STDOUT, **streams, **options
        )
        self._leader = transport.get_pid()
        self._pipe = cast(asyncio.ReadTransport | None, transport.get_pipe_transport(1))
        reaper.watch(self._leader)
        self._life = asyncio.create_task(self._live(transport))
        self._life.add_done_callback(lambda _: self._release(transport))
        return transport

    async def _live(self, transport: asyncio.SubprocessTransport) -> None:
        await self._exited.wait()
        await within(_LAST_OUTPUT, self._drained)
        self._finish(transport)
        if self.launch.invocation.has_own_namespace:  # its group then holds a zombie, until init gets round to it
            await self._drained.wait()
            return
        pause = _FIRST_POLL
        while self._signal_group(0):
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_POLL)
        self._forget_leader()
        await self._drained.wait()

    def _finish(self, transport: asyncio.SubprocessTransport) -> None:
        if self._drained.is_set():
            self.output.add(self.launch.output_filter(b""))
            self.output.close()
        status = transport.get_returncode()
        self.status = 1 if status is None else 128 - status if status < 0 else status  # as a shell reports a signal
        self.finished.set()

    def _release(self, transport: asyncio.SubprocessTransport) -> None:
        self._finish(transport)
        self._forget_leader()
        self.output.close()
        transport.close()
        self.gone.set()

    def _forget_leader(self) -> None:
        if self._leader:
            reaper.forget(self._leader)
        self._leader = None

    def _stop_signal(self) -> int:
        return signal.SIGTERM

    def _signal_group(self, number: int) -> bool:
        return self._leader is not None and signal_group(self._leader, number)


async def within(seconds: float | None, *events: asyncio.Event) -> None:
    """Waits for all the events, or for the time to pass."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            for event in events:
                await event.wait()
