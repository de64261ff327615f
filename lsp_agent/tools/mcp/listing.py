"""A server's tools as it listed them, and the stored copy that lets a later run describe them at once."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from lsp_agent import storage
from lsp_agent.errors import AgentError
from lsp_agent.tools.mcp.config import Entry

_VERSION = 1


class Listed(msgspec.Struct, frozen=True):
    """A tool as its server describes it."""

    name: str
    description: str
    schema: dict[str, Any]
    read_only: bool  # by the server's own word


class ListedPrompt(msgspec.Struct, frozen=True):
    """A prompt that a server offers."""

    name: str
    description: str
    arguments: dict[str, bool]  # whether each is required

    @property
    def usage(self) -> str:
        """Its arguments, as `/help` shows them."""
        return " ".join(name.upper() if required else f"[{name.upper()}]" for name, required in self.arguments.items())


def recall(entry: Entry) -> list[Listed] | None:
    """Loads the tools that a server listed last, if they are stored."""
    with suppress(AgentError, OSError):
        return storage.load(_file(entry), list[Listed], _VERSION)
    return None


def remember(entry: Entry, tools: list[Listed]) -> None:
    """Stores a server's tools for later runs."""
    with suppress(OSError):
        storage.write_private(_file(entry), storage.encode(tools, _VERSION))


def _file(entry: Entry) -> Path:
    return storage.home("cache") / "mcp" / f"{storage.digest(entry.address, entry.folder)}.json"
