"""What the checkers found out about one revision of a draft."""

from typing import Literal

import msgspec


class Problem(msgspec.Struct, frozen=True):
    path: str
    line: int
    message: str
    source: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message} ({self.source})"


class Verdict(msgspec.Struct, frozen=True):
    state: Literal["clean", "problems", "unchecked"] = "unchecked"
    fixed: int = 0
    added: tuple[Problem, ...] = ()
    checkers: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()  # what could not be seen, and why
    revision: str = ""
    has_gaps: bool = False  # some of `unchecked` would rule out `clean`, and is more than a note

    def __str__(self) -> str:
        if not self.checkers and not self.added:
            return "unchecked"
        counts = f"fixes {self.fixed}, adds {len(self.added)} - {', '.join(self.checkers)}"
        return f"{counts}; partly unchecked" if self.state == "unchecked" else counts
