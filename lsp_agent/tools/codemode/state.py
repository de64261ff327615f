"""The JSON that a conversation's scripts keep."""

import json
from pathlib import Path

from lsp_agent import storage
from lsp_agent.errors import Refusal
from lsp_agent.workspace.workspace import Workspace

_VERSION, _LONGEST = 1, 1_000_000


class States:
    """Stores each conversation's `state`, as the very text that JavaScript wrote so that nothing is altered."""

    def __init__(self, workspace: Workspace) -> None:
        self._folder = workspace.state / "scripts"
        self._unsaved: dict[str, str] = {}

    def read(self, conversation: str) -> str:
        """Returns a conversation's state."""
        if conversation in self._unsaved:
            return self._unsaved[conversation]
        path = self._path(conversation)
        return storage.load(path, str, _VERSION) if path.exists() else "{}"

    def commit(self, conversation: str, state: str, *, save: bool) -> None:
        """Replaces a conversation's state, on disk if `save` is set.

        Raises `Refusal` if it is too large or no object.
        """
        if len(state) > _LONGEST:
            raise Refusal(f"`state` is over {_LONGEST:,} characters of JSON. Keep less in it.")
        try:
            value = json.loads(state)
        except (ValueError, RecursionError):
            raise Refusal("`state` is not JSON, or is nested too deeply. Keep plain values in it.") from None
        if not isinstance(value, dict):
            raise Refusal("`state` must stay an object. `state = {}` empties it.")
        if save:
            storage.write_private(self._path(conversation), storage.encode(state, _VERSION))
            self._unsaved.pop(conversation, None)
        else:
            self._unsaved[conversation] = state

    async def close(self) -> None:
        """Forgets the states that were not saved."""
        self._unsaved.clear()

    def _path(self, conversation: str) -> Path:
        return self._folder / f"{conversation}.json"
