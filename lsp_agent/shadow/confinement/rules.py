"""What a confined command may do, in terms that each system's mechanism can enforce."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, Protocol

import msgspec

from lsp_agent.process.invocation import Invocation

# With "empty", the folder's content is hidden, and what a command writes there is thrown away, or refused.
Access = Literal["write", "read", "hide", "empty"]


class Rules(msgspec.Struct, frozen=True):
    """Says what a confined command may reach.

    All that `places` does not name can be read and not written. The innermost place decides.
    """

    places: Mapping[Path, Access]
    temporary: Path  # the command's own folder for temporary files
    network: bool = False
    stand_ins: Mapping[Path, Path] = {}  # shown in place of hidden paths, if it `can_mount`
    state: Path | None = None  # a folder for the mechanism's own use, in none of the writable places

    def in_order(self) -> list[tuple[Path, Access]]:
        """Returns the places with each folder before what is in it."""
        return sorted(self.places.items())


def access_to(path: Path, places: Mapping[Path, Access]) -> Access:
    """Returns what the innermost of `places` says of a path."""
    return next((places[place] for place in (path, *path.parents) if place in places), "read")


class Mechanism(Protocol):
    """One system's way to confine a command."""

    name: str
    hides_within_writable: bool  # it can hide a file inside a folder that the command may write
    can_mount: bool  # it can show one file or folder in place of another
    has_loopback: bool  # a command can reach a server that another has started
    joins_network: bool  # the command must start in the private network of its shadow
    replaces_home: bool  # a hidden home folder looks empty, so programs need no other one

    def confine(self, invocation: Invocation, rules: Rules, *, terminal: bool = False) -> Invocation:
        """Returns how to start the same program under `rules`."""
