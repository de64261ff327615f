"""What the permission rules, which lie above this layer, keep from a confined command."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Secrecy:
    """Names the files and the variables to hide."""

    hidden_paths: Callable[[Path], Awaitable[Collection[Path]]]  # the files and folders, for a shadowed folder
    holds_a_token: Callable[[str, str], bool]  # by a variable's name and value
