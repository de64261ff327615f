"""API keys: from a command, the environment or the user's stored ones, and never into a message."""

import asyncio
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lsp_agent.errors import AgentError, UsageError
from lsp_agent.models.presets import ANTHROPIC_TOKEN, PRESETS
from lsp_agent.models.stored_keys import keys_file, stored_keys
from lsp_agent.process.children import end, spawn

_COMMAND_SECONDS = 60  # time to unlock a password manager
_SHORTEST_SECRET = 8  # servers that need no key are given words like "none", which must not be masked
_remembered: set[str] = set()


class KeySource(NamedTuple):
    """Where a provider's key is: in a command's output, in the first of some variables that is set, or stored."""

    provider: str
    variables: tuple[str, ...] = ()
    command: str | None = None
    stored_as: str = ""  # the name of its stored key

    @property
    def origin(self) -> str | None:
        """Where the key comes from, or None if there is none."""
        if self.command:
            return f"`providers.{self.provider}.key_command`"
        if variable := next((name for name in self.variables if os.environ.get(name, "").strip()), None):
            return variable
        return str(keys_file()) if self.stored_as in stored_keys() else None

    @property
    def is_bearer_token(self) -> bool:
        """Whether it goes in `Authorization`, whichever header the format has for keys."""
        return self.origin == ANTHROPIC_TOKEN

    async def read(self) -> str | None:
        """Gets the key, or None if there is none."""
        if not (origin := self.origin):
            return None
        if self.command:
            key = await self._run(self.command)
        elif origin in self.variables:
            key = os.environ[origin].strip()
        else:
            key = stored_keys()[self.stored_as]
        require_plausible_key(key, f"The key from {origin}")
        return key

    async def _run(self, command: str) -> str:
        words, env = ["/bin/sh", "-c", command], dict(os.environ)
        if sys.platform == "win32":  # as an argument, its quotes would be escaped in a way that cmd.exe lacks
            words, env["LSP_AGENT_LINE"] = ["cmd", "/d", "/c", "call", "%LSP_AGENT_LINE%"], command
        child = await spawn(words, cwd=Path.home(), env=env)  # not where a project could answer
        try:
            output, _ = await asyncio.wait_for(child.communicate(), _COMMAND_SECONDS)
        except TimeoutError:
            text = f"{self.origin} took over {_COMMAND_SECONDS} s. It must not ask at a terminal."
            raise UsageError(text, kind="no_key") from None
        finally:
            await end(child)
        key = output.decode(errors="replace").strip().partition("\n")[0].strip()
        if child.returncode or not key:
            text = f"{self.origin} gave no key (exit status {child.returncode}). Run it yourself to see why."
            raise UsageError(text, kind="no_key")
        remember_secret(key)
        return key


def require_plausible_key(key: str, called: str) -> None:
    """Raises `UsageError` if a key could not go in a header. `called` is how the message begins."""
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{called} has characters that no key has. Copy it again.", kind="bad_key")


def remember_secret(secret: str) -> None:
    """Has a secret masked from now on, such as a token that a command or a cloud's library gave."""
    _remembered.add(secret)


def known_keys() -> frozenset[str]:
    """Returns every provider's key that is in the environment or stored, and each secret that was remembered."""
    found = {os.environ.get(name, "").strip() for preset in PRESETS.values() for name in preset.keys}
    with suppress(AgentError, OSError):  # whatever needs a key from a damaged file reports it
        found.update(stored_keys().values())
    return frozenset(key for key in found | _remembered if len(key) >= _SHORTEST_SECRET)


def masked(text: str) -> str:
    """Returns `text` without any known key."""
    for key in sorted(known_keys(), key=len, reverse=True):
        text = text.replace(key, "[key]")
    return text
