"""How a request proves who sends it."""

from collections.abc import Callable
from typing import Protocol

from lsp_agent.models.keys import KeySource


class Auth(Protocol):
    """Gives each request the headers that authenticate it."""

    @property
    def origin(self) -> str | None:
        """Where the credentials come from, or None if there are none."""

    async def headers(self, url: str, body: bytes) -> dict[str, str]:
        """Returns the headers for one request."""

    async def renew(self) -> bool:
        """Gets new credentials after a refusal. Returns False if there is no way to."""


class KeyAuth:
    """Authenticates with an API key or a token, in the header that `as_headers` puts it in."""

    def __init__(self, source: KeySource, key: str | None, as_headers: Callable[[str], dict[str, str]]) -> None:
        self._source, self._key = source, key
        self._as_headers = bearer if source.is_bearer_token else as_headers

    @property
    def origin(self) -> str | None:
        return self._source.origin

    async def headers(self, url: str, body: bytes) -> dict[str, str]:
        return self._as_headers(self._key) if self._key else {}

    async def renew(self) -> bool:
        if self._source.command:  # its token may have expired
            self._key = await self._source.read()
        return bool(self._source.command)


def bearer(token: str) -> dict[str, str]:
    """Returns the usual header for a key or a token."""
    return {"Authorization": f"Bearer {token}"}
