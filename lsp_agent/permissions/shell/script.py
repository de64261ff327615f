"""A command line, taken apart."""

import os
from collections.abc import Iterator

import msgspec

from lsp_agent.permissions.shell.words import Word


class Part(msgspec.Struct):
    """One simple command, in one of the folders where it may run."""

    words: list[Word]
    cwd: str | None  # None if it cannot be told
    assignments: list[Word] = []
    upstream: "Part | None" = None  # what is piped into it
    inner: list["Part"] = []  # what it runs in turn, as `sudo` and `xargs` do
    only_wraps: bool = False  # it does nothing else
    unfamiliar: bool = False  # what is known of a Unix program of this name does not hold for it

    @property
    def program(self) -> str:
        """The program's name, without its folder."""
        return os.path.basename(self.words[0].text) if self.words else ""

    @property
    def arguments(self) -> list[str]:
        """The text of the words after the program."""
        return [word.text for word in self.words[1:]]

    def __str__(self) -> str:
        return " ".join([*(word.source for word in self.assignments), *map(str, self.words)])

    def with_inner(self) -> Iterator["Part"]:
        """Yields this part, and all that it runs in turn."""
        yield self
        for part in self.inner:
            yield from part.with_inner()


class Redirect(msgspec.Struct, frozen=True):
    """A file that the shell opens for a command."""

    target: Word
    cwd: str | None
    writes: bool


class Script(msgspec.Struct):
    """All that a line runs and opens."""

    parts: list[Part] = []
    redirects: list[Redirect] = []
    unreadable: list[str] = []  # the pieces that are not understood

    def every_part(self) -> list[Part]:
        """Lists the parts, with those that they run in turn."""
        return [part for outer in self.parts for part in outer.with_inner()]
