"""One use of a shadow, by a command, a checker or a test run."""

import time
from typing import NamedTuple

import msgspec

from lsp_agent.shadow.secrecy import Hidden

_TOGETHER = 0.2  # seconds


class Doubt(NamedTuple):
    """A reason why a program may have run other code than the shadow's."""

    cause: str
    only_python: bool = False  # it does not concern programs in other languages

    def __str__(self) -> str:
        return self.cause


class Visit(msgspec.Struct, frozen=True, eq=False):
    """One use of a shadow, from `Shadow.enter` to `Shadow.leave`. It says how its programs run."""

    confined: bool
    hidden: Hidden = {}  # from its programs, if they are confined
    only_reads: bool = False
    writes_dependencies: bool = False  # so a copy should have its own, where it would have read-only links
    has_own_sandbox: bool = False  # as another agent may
    began: float = msgspec.field(default_factory=time.monotonic)

    def goes_with(self, earlier: "Visit") -> bool:
        """Whether the two are reads that were started together, for which one update of the files will do."""
        alike = self.only_reads and earlier.only_reads and self.hidden == earlier.hidden
        return alike and self.began - earlier.began < _TOGETHER
