"""Starts a program under our supervisor, which answers the system calls that a seccomp filter stops."""

import os
import platform
import sys
from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from lsp_agent.errors import Refusal
from lsp_agent.process.invocation import Invocation
from lsp_agent.shadow.confinement import filters
from lsp_agent.shadow.supervisor.plan import FOR_THE_COMMAND, Plan

if sys.platform != "linux":
    raise ImportError("this is for Linux only")

_IMPORT_ROOT = Path(__file__).resolve().parents[3]
_START = "import sys; sys.path.append(sys.argv.pop(1)); from lsp_agent.shadow.supervisor.main import main; main()"


def require_known_architecture() -> None:
    """Raises `Refusal` unless we know the numbers of this machine's system calls."""
    if platform.machine() not in filters.ARCHITECTURES or sys.maxsize < 1 << 32:
        raise Refusal("it needs x86-64 or ARM64")


def supervised(invocation: Invocation, plan: Plan, terminal: bool) -> Invocation:
    """Returns how to start the same program under `plan`."""
    python = [os.path.realpath(sys.executable), "-I", "-S", "-c", _START, _IMPORT_ROOT]
    env = {FOR_THE_COMMAND + name if name.startswith("LD_") else name: value for name, value in invocation.env.items()}
    env |= {name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"}  # our Python may need it
    plan.takes_terminal = terminal
    command = [*python, *plan.words(), *invocation.command]
    return replace(invocation, command=command, env=env, has_own_namespace=terminal)


def with_read_only(
    invocation: Invocation, read_only: Collection[Path], writable: Collection[Path], terminal: bool
) -> Invocation:
    """Returns how to start the program so that it can change nothing in `read_only`, except what is `writable`."""
    plan = Plan()
    plan.filter = filters.for_read_only_files()
    plan.read_only = [bytes(folder.resolve()) for folder in read_only]
    plan.writable = list(map(bytes, writable))
    return supervised(invocation, plan, terminal)
