"""Makes the entries of many files, with one process for each core."""

import asyncio
import os
import subprocess
import sys
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from lsp_agent.errors import AgentError
from lsp_agent.index.stored.entries import Entry, entry_on_disk
from lsp_agent.index.stored.pace import Pace
from lsp_agent.index.stored.stamps import stamp_of
from lsp_agent.process.children import child_environment, end, spawn, usable_cores

Keep = Callable[[dict[str, Entry]], Awaitable[None]]

_BYTES_PER_WORKER = 200_000  # less than this is parsed in the time that a process takes to start
_BATCH, _AHEAD = 100, 16
_SECONDS_PER_FILE = 60


async def make_entries(root: Path, names: Sequence[str], keep: Keep, roots: Iterable[Path], pace: Pace) -> None:
    """Hands the entries to `keep` in batches, so that an interrupted build is not lost."""
    await pace.wait()
    sizes = await asyncio.to_thread(lambda: {name: _size(f"{root}/{name}") for name in names})
    count = min(usable_cores(), len(names), sum(sizes.values()) // _BYTES_PER_WORKER)
    if not count:
        await keep(await asyncio.to_thread(lambda: {name: entry_on_disk(root / name) for name in names}))
        return
    todo = deque(sorted(names, key=sizes.__getitem__, reverse=True))
    environment = _environment(tuple(roots))
    workers = [asyncio.create_task(_work(root, todo, keep, environment, pace)) for _ in range(count)]
    try:
        await asyncio.gather(*workers)
    finally:
        todo.clear()
        for worker in workers:
            if not worker.cancelling():
                worker.cancel()
        await asyncio.wait(workers)


async def _work(root: Path, todo: deque[str], keep: Keep, environment: dict[str, str], pace: Pace) -> None:
    while todo:
        command = [sys.executable, "-P", "-m", "lsp_agent.index.stored.entries"]
        child = await spawn(command, cwd=Path(sys.base_prefix), env=environment, stdin=subprocess.PIPE)
        try:
            if await _reply(child) is None:
                raise AgentError("The index's worker did not start. Reinstall lsp-agent, and use Grep meanwhile.")
            await _feed(child, root, todo, keep, pace)
        finally:
            await end(child)


async def _feed(child: asyncio.subprocess.Process, root: Path, todo: deque[str], keep: Keep, pace: Pace) -> None:
    """Returns when nothing is left, or when a file has crashed or hung the worker."""
    assert child.stdin
    sent: deque[str] = deque()
    made: dict[str, Entry] = {}
    answered = 0
    while todo or sent:
        # The largest files come first, and one worker must not take them all.
        while todo and len(sent) < min(2 + answered, _AHEAD):
            sent.append(todo.popleft())
            child.stdin.write(os.fsencode(f"{root}/{sent[-1]}").hex().encode() + b"\n")
        reply, name = await _reply(child), sent.popleft()
        if reply is None:
            made[name] = Entry(stamp_of(root / name), None, [])
            todo.extend(sent)
            break
        made[name] = msgspec.msgpack.decode(reply, type=Entry)
        answered += 1
        if len(made) == _BATCH:
            await keep(made)
            made = {}
        await pace.wait()
    await keep(made)


async def _reply(child: asyncio.subprocess.Process) -> bytes | None:
    assert child.stdout
    with suppress(asyncio.IncompleteReadError, TimeoutError):
        async with asyncio.timeout(_SECONDS_PER_FILE):
            return await child.stdout.readexactly(int.from_bytes(await child.stdout.readexactly(4)))
    return None


def _environment(roots: tuple[Path, ...]) -> dict[str, str]:
    """One in which Python imports nothing from the workspace."""
    environment = child_environment()
    places = filter(os.path.isabs, environment.get("PYTHONPATH", "").split(os.pathsep))
    outside = (place for place in places if not any(map(Path(place).resolve().is_relative_to, roots)))
    return environment | {"PYTHONPATH": os.pathsep.join(outside)}


def _size(path: str) -> int:
    try:
        return os.stat(path).st_size
    except OSError:
        return 0
