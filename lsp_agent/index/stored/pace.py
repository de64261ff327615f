"""Holds the index's background update back while tools run, since it takes the CPU and the GIL from them."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

from lsp_agent.errors import AgentError

_QUIET = 0.3  # seconds without a tool before the update goes on; quick rounds come closer together than this
_POLL = 0.05


class Pace:
    """Says when an update may take its next step. A new one never holds anything back."""

    def __init__(self) -> None:
        self.closed = False
        self._tools = self._queries = 0
        self._quiet_from = 0.0

    @contextmanager
    def tool_running(self) -> Iterator[None]:
        """Holds the update back during the block, and for a moment after it."""
        self._tools += 1
        try:
            yield
        finally:
            self._quiet_from = time.monotonic() + _QUIET
            self._tools -= 1

    @contextmanager
    def query_waiting(self) -> Iterator[None]:
        """Lets the update run during the block, even while tools do, since a query waits for its end."""
        self._queries += 1
        try:
            yield
        finally:
            self._queries -= 1

    async def wait(self) -> None:
        """Returns when the next step may be taken. Raises `AgentError` once the index is closed."""
        while self._must_wait():
            await asyncio.sleep(_POLL)

    def wait_in_thread(self) -> None:
        """Does the same as `wait`, off the event loop."""
        while self._must_wait():
            time.sleep(_POLL)

    def _must_wait(self) -> bool:
        if self.closed:
            raise AgentError("The index is closed.")
        return not self._queries and (self._tools > 0 or time.monotonic() < self._quiet_from)
