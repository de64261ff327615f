"""What every wire format has in common."""

import base64
import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, NamedTuple

import msgspec
from msgspec.structs import asdict

from lsp_agent.errors import ModelError
from lsp_agent.models.failures import error_text
from lsp_agent.models.messages import (
    AssistantMessage,
    Attachment,
    ReasoningDelta,
    Report,
    Request,
    TextDelta,
    ToolCall,
    ToolResult,
    Usage,
    UserMessage,
)
from lsp_agent.models.presets import UNKNOWN_WINDOW, Preset
from lsp_agent.settings.schema import Reasoning
from lsp_agent.text.lines import well_formed

Json = dict[str, Any]
_MALFORMED = (ValueError, TypeError, AttributeError, LookupError, OverflowError, RecursionError)


class Target(msgspec.Struct, frozen=True):
    """A model, and what it is to be sent."""

    name: str
    id: str
    preset: Preset
    window: int = UNKNOWN_WINDOW
    reasoning: Reasoning | None = None
    caching: bool | None = True  # None leaves it to the server
    prints_calls: bool = False
    takes_tools: bool = True
    can_be_forced: bool = True
    options: Json = {}
    withheld: tuple[Attachment | AssistantMessage, ...] = ()  # attachments and signed reasoning that it refused


class Round(NamedTuple):
    """An assistant message, a result for each of its calls in their order, and what the user said next."""

    reply: AssistantMessage | None
    results: Sequence[ToolResult]
    said: Sequence[UserMessage]


class Reply(ABC):
    """Gathers a stream's events into a message."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self.text: list[str] = []
        self.reasoning: list[str] = []
        self.calls: list[ToolCall] = []
        self.replay: list[Json] = []
        self.stop: Literal["end", "length"] | None = None  # None until the model has finished
        self.usage = Usage()

    @property
    def usage(self) -> Usage:
        return self._usage

    @usage.setter
    def usage(self, given: Usage) -> None:
        """Some servers count in floats, which the journal would not read back."""
        counts = {name: int(count) for name, count in asdict(given).items() if name != "cost"}
        self._usage = msgspec.convert({**counts, "cost": given.cost}, Usage, strict=False)

    @abstractmethod
    def take_event(self, event: Json) -> None: ...

    def take_end(self) -> None:  # noqa: B027
        """The marker that ends some streams."""

    def take(self, data: str, title: str) -> None:
        if data == "[DONE]":
            self.take_end()
        elif data.strip():
            try:
                self.take_event(json.loads(data))
            except _MALFORMED:
                raise ModelError(f"This is not {title}: {error_text(data)[:200]!r}. Check `base_url`.") from None

    def finish(self, title: str) -> AssistantMessage:
        try:
            return self.message()
        except _MALFORMED as error:
            raise ModelError(f"The reply is not {title} ({error_text(error)[:200]}). Check `base_url`.") from None

    def say(self, text: str | None) -> None:
        if text:
            self.text.append(text)
            self._report(TextDelta(well_formed(text)))

    def think(self, thought: str | None) -> None:
        if thought:
            self.reasoning.append(thought)
            self._report(ReasoningDelta(well_formed(thought)))

    def add_call(self, id: str | None, name: str, arguments: Any) -> None:
        if not id or any(call.id == id for call in self.calls):
            id = new_call_id()
        written = arguments if isinstance(arguments, str) else json.dumps(arguments or {}, ensure_ascii=False)
        self.calls.append(ToolCall(well_formed(id), well_formed(name), well_formed(written or "{}")))

    def message(self) -> AssistantMessage:
        text, reasoning = well_formed("".join(self.text)), well_formed("".join(self.reasoning))
        replay = json.loads(well_formed(json.dumps(self.replay, ensure_ascii=False))) if self.replay else ()
        return AssistantMessage(text, tuple(self.calls), reasoning, self.stop or "end", self.usage, "", tuple(replay))


class Wire(ABC):
    title: ClassVar[str]
    reply: ClassVar[type[Reply]]
    version: ClassVar[str] = ""  # the start of `path`, where an address may hold it too
    media: ClassVar[tuple[str, ...]]  # the attachments that it can carry
    can_force: ClassVar[bool] = True

    def __init__(self, target: Target) -> None:
        self.target = target

    @property
    @abstractmethod
    def path(self) -> str: ...

    @staticmethod
    def headers(key: str | None) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    @abstractmethod
    def items(self, round: Round) -> list[Json]:
        """A round as entries of the request's history."""

    @abstractmethod
    def envelope(self, request: Request, history: list[msgspec.Raw]) -> Json:
        """The whole request, around the history as it is already encoded."""


def new_call_id() -> str:
    return os.urandom(5).hex()[:9]  # the one length that Mistral takes


def as_object(arguments: str) -> Json:
    """Servers refuse a history that holds the malformed arguments which they sent themselves."""
    try:
        return msgspec.json.decode(arguments, type=Json)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return {}


def valid_arguments(arguments: str) -> str:
    return arguments if as_object(arguments) else "{}"


def call_name(name: str) -> str:
    """A model may make up a name that servers refuse to read back."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "unnamed"


def kind_of(attachment: Attachment) -> str:
    return "pdf" if attachment.media_type == "application/pdf" else attachment.media_type.partition("/")[0]


def data_url(attachment: Attachment) -> str:
    return f"data:{attachment.media_type};base64,{base64.b64encode(attachment.data).decode()}"
