"""A job on a terminal, which can be typed at. Unix and Windows each have their own kind."""

import sys
from abc import ABC, abstractmethod
from pathlib import Path

from lsp_agent.process.job import Job

LONGEST_LINE = 4_000 if sys.platform == "linux" else 1_000  # the terminal driver silently drops the rest of a line


class Terminal(Job, ABC):
    """A command whose input and output are a terminal."""

    has_terminal = True
    unfinished = ""  # input that was typed, and that the next input will complete

    @abstractmethod
    async def type(self, text: str) -> None:
        """Sends keys. Raises `Refusal` if the program does not read them."""

    @abstractmethod
    def resize(self, rows: int | None, columns: int | None) -> None:
        """Changes its size. None keeps a dimension."""

    def leader_in_front(self) -> tuple[Path, Path] | None:
        """Returns the program and folder of the terminal's first process, if input goes to it and that is known."""
        return None
