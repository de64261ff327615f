"""A model's window and reply limit, as its provider publishes them.

Asking would delay the first request, so the provider is asked after a reply, and its answer is kept on disk.
"""

import time
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import msgspec

from lsp_agent import storage
from lsp_agent.models.routes import Route
from lsp_agent.models.windows import without_reply_share

_FRESH_SECONDS = 24 * 3600
# In the order Anthropic, Gemini, OpenRouter, Groq, Mistral.
_WINDOW_FIELDS = ("max_input_tokens", "inputTokenLimit", "context_length", "context_window", "max_context_length")
_REPLY_FIELDS = ("max_tokens", "outputTokenLimit", "max_completion_tokens")
_PLAUSIBLE = range(1024, 1_000_000_000)


class Limits(msgspec.Struct, frozen=True):
    """In tokens. Each is None where it is not known."""

    window: int | None = None
    reply: int | None = None


class PublishedLimits:
    """Keeps what one address has said of one model."""

    def __init__(self, route: Route, id: str) -> None:
        self._id = id.removeprefix("models/")
        self._file = storage.home("cache") / "limits" / storage.digest(route.url, self._id)
        self.path = route.preset.limits_path.format(id=quote(self._id, safe="/:"))
        self.known, self.is_due = Limits(), True
        with suppress(OSError, msgspec.DecodeError):
            self.known = msgspec.json.decode(self._file.read_bytes(), type=Limits)
            self.is_due = time.time() - self._file.stat().st_mtime > _FRESH_SECONDS

    def store(self, answer: Any) -> None:
        """Takes the provider's answer. One that says nothing, or a failure's None, leaves the earlier figures."""
        entry = _entry(answer, self._id)
        window = _first_count(entry, _WINDOW_FIELDS)
        self.known = Limits(
            without_reply_share(self._id, window) if window else self.known.window,
            _first_count(entry, _REPLY_FIELDS) or self.known.reply,
        )
        with suppress(OSError):
            storage.write_private(self._file, msgspec.json.encode(self.known))
            storage.keep_newest(self._file.parent)


def _entry(answer: Any, id: str) -> dict[str, Any]:
    """Finds the model's fields in an answer about it alone, or in a list of models."""
    match answer:
        case {"data": list(models)}:
            return next((each for each in models if isinstance(each, dict) and each.get("id") == id), {})
        case {"data": {"top_provider": dict(host)} as model}:  # OpenRouter's usual host may take less than the model
            return {**model, **{field: value for field, value in host.items() if value}}
        case dict():
            return answer
    return {}


def _first_count(entry: dict[str, Any], fields: tuple[str, ...]) -> int | None:
    values = (entry.get(field) for field in fields)
    return next((value for value in values if isinstance(value, int) and value in _PLAUSIBLE), None)
