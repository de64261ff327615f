"""How to start a program."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Invocation:
    """A program with its arguments, folder and variables, after any shadow or sandbox has wrapped it."""

    command: Sequence[str | Path]
    cwd: Path
    env: Mapping[str, str]
    before_exec: Callable[[], None] | None = None  # runs in the new process
    takes_terminal: bool = False  # the command makes its terminal the controlling one by itself
