"""Starts children so that none reads our stdin, writes our stdout, or outlives us."""

import asyncio
import os
import subprocess
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from lsp_agent.process.invocation import Invocation
from lsp_agent.process.programs import first_program
from lsp_agent.process.reaper import reaper
from lsp_agent.process.sweep import kill_group

_KEY_ENDINGS = ("_API_KEY", "_APIKEY")
_KEYS = frozenset(
    {"ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS", "OPENAI_ADMIN_KEY", "LM_API_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"}
)


async def spawn(
    command: Sequence[str | Path],
    *,
    cwd: Path,
    env: Mapping[str, str] | None = None,
    stdin: int | IO[Any] = subprocess.DEVNULL,
    stdout: int | IO[Any] = subprocess.PIPE,
    stderr: int | IO[Any] = subprocess.DEVNULL,
) -> asyncio.subprocess.Process:
    """Starts a child in a process group of its own. Its owner must `end` it."""
    words, options = start_arguments(Invocation(command, cwd, child_environment() if env is None else env))
    child = await asyncio.create_subprocess_exec(*words, stdin=stdin, stdout=stdout, stderr=stderr, **options)
    reaper.watch(child.pid)
    return child


def start_arguments(start: Invocation, *, attached: bool = False) -> tuple[Sequence[str | Path], dict[str, Any]]:
    """Returns the words and the `subprocess` options that start a child, away from our terminal unless `attached`.

    Give the child to `reaper.watch` at once. On Windows it does not run until then.
    """
    reaper.start()
    if sys.platform == "win32":
        from lsp_agent.process.windows.command_lines import startable
        from lsp_agent.process.windows.job_objects import CREATE_SUSPENDED

        words, env = startable(start.command, start.cwd, start.env)
        flags = CREATE_SUSPENDED if attached else CREATE_SUSPENDED | subprocess.CREATE_NO_WINDOW
        return words, {"cwd": start.cwd, "env": env, "creationflags": flags}
    options = {"cwd": start.cwd, "env": start.env, "start_new_session": not attached, "preexec_fn": start.before_exec}
    return start.command, options


async def end(child: asyncio.subprocess.Process) -> None:
    """Ends the child and all that it started."""
    kill_group(child.pid)
    reaper.forget(child.pid)
    if child.stdin:
        child.stdin.close()
    await child.wait()


async def run(
    command: Sequence[str | Path],
    *,
    cwd: Path,
    env: Mapping[str, str] | None = None,
    input: bytes | None = None,
    stderr: int = subprocess.DEVNULL,
) -> subprocess.CompletedProcess[bytes]:
    """Runs a program to its end. Cancelling this ends it."""
    stdin = subprocess.DEVNULL if input is None else subprocess.PIPE
    child = await spawn(command, cwd=cwd, env=env, stdin=stdin, stderr=stderr)
    try:
        output, errors = await child.communicate(input)
        return subprocess.CompletedProcess(command, await child.wait(), output, errors)
    finally:
        await end(child)


async def output_of(command: Sequence[str | Path], *, cwd: Path) -> tuple[int, bytes]:
    """Runs a program, and returns its exit status and standard output."""
    done = await run(command, cwd=cwd)
    return done.returncode, done.stdout


def usable_cores() -> int:
    """Returns how many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def child_environment(pass_env: Collection[str] = ()) -> dict[str, str]:
    """Returns our environment without our settings or any provider's key, except those that `pass_env` names."""
    return {name: value for name, value in os.environ.items() if name in pass_env or not _is_withheld(name.upper())}


def _is_withheld(name: str) -> bool:
    return name.startswith("LSP_AGENT_") or name.endswith(_KEY_ENDINGS) or name in _KEYS


def find_program(name: str, *, not_under: Iterable[Path] = ()) -> Path | None:
    """Finds a program on PATH. `not_under` are untrusted folders, whose binaries must not run unasked."""
    folders = filter(os.path.isabs, os.environ.get("PATH", os.defpath).split(os.pathsep))
    return first_program((os.path.join(folder, name) for folder in folders), not_under)
