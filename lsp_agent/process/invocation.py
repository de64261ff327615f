"""How to start a program."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import msgspec


class Invocation(msgspec.Struct, frozen=True):
    """A program with its arguments, folder and variables, after any shadow or sandbox has wrapped it."""

    command: Sequence[str | Path]
    cwd: Path
    env: Mapping[str, str]
    before_exec: Callable[[], object] | None = None  # runs in the new process
    # Under bubblewrap, the command takes its terminal by itself, and its output stays open until all in it has ended.
    has_own_namespace: bool = False
