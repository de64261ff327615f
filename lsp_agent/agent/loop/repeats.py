"""Notices a model that is going round in circles."""

from collections.abc import Sequence

from lsp_agent.errors import AgentError
from lsp_agent.models.messages import ToolCall, ToolResult
from lsp_agent.storage import digest

_WARN_AFTER, _STOP_AFTER = 4, 10  # rounds in a row with nothing new


class RepeatWatch:
    """Counts the rounds in a row whose calls and results have all been seen before."""

    def __init__(self) -> None:
        self._outcomes: set[str] = set()
        self._idle_rounds = 0

    def should_warn(self, calls: Sequence[ToolCall], results: Sequence[ToolResult]) -> bool:
        """Notes a round, and says whether to warn the model now. Raises when a warning has not helped."""
        texts = {result.call_id: result.text for result in results}
        outcomes = {digest(call.name, call.arguments, texts[call.id]) for call in calls if call.id in texts}
        self._idle_rounds = self._idle_rounds + 1 if outcomes <= self._outcomes else 0
        self._outcomes |= outcomes
        if self._idle_rounds == _STOP_AFTER:
            raise AgentError(f"Stopped: the model kept repeating {calls[0].name}. Rephrase, or try another model.")
        return self._idle_rounds == _WARN_AFTER
