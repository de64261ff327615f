"""What the permission rules, which lie above this layer, keep from a confined command."""

from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

import msgspec

# Files and folders to hide. Some have a stand-in, a harmless version that the command gets in their place.
Hidden = Mapping[Path, Path | None]


class Secrecy(msgspec.Struct, frozen=True):
    """Names the files and the variables to hide."""

    hidden_paths: Callable[[Path], Awaitable[Hidden]]  # the files and folders, for a shadowed folder
    holds_a_token: Callable[[str, str], bool]  # by a variable's name and value
