"""The lines that were sent in a workspace, for Up and Ctrl+R."""

from collections.abc import Iterable
from contextlib import suppress

from prompt_toolkit.history import History

from lsp_agent import storage
from lsp_agent.errors import AgentError
from lsp_agent.service.service import Service

_VERSION = 1
_MOST_LINES, _LONGEST_LINE = 1000, 10_000


class InputHistory(History):
    """Keeps the lines that the user has sent, for Up and Ctrl+R."""

    def __init__(self, service: Service) -> None:
        super().__init__()
        self._path = service.workspace.state / "history.json"
        self.unsaved: list[str] = []

    def load_history_strings(self) -> Iterable[str]:
        with suppress(OSError, AgentError):
            return reversed(self._stored())
        return ()

    def store_string(self, string: str) -> None:
        """Does nothing. `save` stores the lines, since looking for secrets has to be awaited."""

    async def save(self, service: Service) -> None:
        """Stores the unsaved lines, except those that are very long or hold a secret."""
        sent, self.unsaved = self.unsaved, []
        for line in sent if service.settings.save else ():
            if len(line) <= _LONGEST_LINE and not await service.assist.holds_a_secret(line):
                lines = [*(each for each in self._stored() if each != line), line]
                storage.write_private(self._path, storage.encode(lines[-_MOST_LINES:], _VERSION))

    def _stored(self) -> list[str]:
        return storage.load(self._path, list[str], _VERSION) if self._path.exists() else []
