"""What every wire format has in common."""

import base64
import hashlib
import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, NamedTuple

import msgspec
from msgspec.structs import asdict

from lsp_agent.errors import ModelError
from lsp_agent.models.auth import bearer
from lsp_agent.models.failures import BadReply, declined, error_text
from lsp_agent.models.formats.images import LONGEST_SIDE
from lsp_agent.models.formats.thinking import ThinkingSplitter, split_thinking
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
from lsp_agent.models.presets import UNKNOWN_WINDOW, Effort, Preset
from lsp_agent.text.clean import well_formed_data

Json = dict[str, Any]
CACHE_MARKER = {"cache_control": {"type": "ephemeral"}}
NO_SIGNATURE = "skip_thought_signature_validator"  # Google's stand-in, for a call that Gemini did not make
_USUAL_REPLY_LIMIT = 64_000  # a model that writes less says so, and is then asked for that
_MALFORMED = (ValueError, TypeError, AttributeError, LookupError, OverflowError, RecursionError)


class Target(msgspec.Struct, frozen=True):
    """A model, and what it is to be sent."""

    name: str
    id: str
    preset: Preset
    window: int = UNKNOWN_WINDOW
    reasoning: Effort | None = None
    caching: bool | None = True  # None leaves it to the server
    prints_calls: bool = False
    is_small: bool = False
    drops_calls: bool = False  # its chat template leaves `tool_calls` out of the history
    takes_tools: bool = True
    can_be_forced: bool = True
    has_chosen_window: bool = False  # by the setting `context_window`
    max_output_tokens: int | None = None  # from the setting, or from a refusal
    published_reply_limit: int | None = None
    states_reply_limit: bool | None = False  # in Chat Completions; None: once the server's default cuts a reply off
    image_side: int = LONGEST_SIDE
    project: str = ""  # on Vertex
    region: str = ""
    options: Json = {}  # more fields for each request
    loose_tools: tuple[str, ...] = ()  # those whose schemas it refused
    withheld: tuple[Attachment | AssistantMessage, ...] = ()  # attachments and signed reasoning that it refused

    @property
    def reply_limit(self) -> int:
        """The tokens to allow a reply, where a number is needed. Most of the window is left to the request."""
        return self.max_output_tokens or min(self.published_reply_limit or _USUAL_REPLY_LIMIT, self.window // 4)


class Round(NamedTuple):
    """An assistant message, a result for each of its calls in their order, and what the user said next."""

    reply: AssistantMessage | None
    results: Sequence[ToolResult]
    said: Sequence[UserMessage]


class Reply(ABC):
    """Gathers a stream's events into a message."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._splitter = ThinkingSplitter(self._show_text, self._show_reasoning)
        self.text: list[str] = []  # as it came, with any `<think>` tags
        self.reasoning: list[str] = []
        self.calls: list[ToolCall] = []
        self.replay: list[Json] = []
        self.stop: Literal["end", "length"] | None = None  # None until the model has finished
        self.usage = Usage()

    @property
    def usage(self) -> Usage:
        """The tokens and the cost that the server has reported so far."""
        return self._usage

    @usage.setter
    def usage(self, given: Usage) -> None:
        """Stores whole numbers: some servers count in floats, which the journal would not read back."""
        counts = {name: int(count) for name, count in asdict(given).items() if name != "cost"}
        self._usage = msgspec.convert({**counts, "cost": given.cost}, Usage, strict=False)

    @property
    def is_thinking(self) -> bool:
        """Whether the text so far ends inside `<think>`, where a call is only being considered."""
        return self._splitter.is_thinking

    @abstractmethod
    def take_event(self, event: Json) -> None:
        """Adds one event to the reply."""

    @abstractmethod
    def has_content(self, event: Json) -> bool:
        """Whether an event takes the reply any further, and so is more than a keep-alive."""

    def take_end(self) -> None:  # noqa: B027
        """Takes the marker that ends some streams."""

    def take(self, data: str, title: str) -> bool:
        """Takes an event's data in the format called `title`. Returns False for a keep-alive."""
        if data == "[DONE]":
            self.take_end()
        if data.strip() in ("", "[DONE]"):
            return False
        try:
            event = json.loads(data)
            self.take_event(event)
            return self.has_content(event)
        except _MALFORMED:
            text = f"This is not {title}: {error_text(data)[:200]!r}. Check `base_url`."
            raise ModelError(text, kind="bad_reply") from None

    def finish(self, title: str) -> AssistantMessage:
        """Returns the whole message, once the stream has ended."""
        try:
            self._splitter.flush()
            # A field of the wrong type must fail here, or it would be journalled and the journal could not be read.
            return msgspec.json.decode(msgspec.json.encode(self.message()), type=AssistantMessage)
        except _MALFORMED as error:
            text = f"The reply is not {title} ({error_text(error)[:200]}). Check `base_url`."
            raise ModelError(text, kind="bad_reply") from None

    def say(self, text: str | None) -> None:
        """Adds to the reply's text."""
        if text:
            self.text.append(text)
            self._splitter.feed(text)

    def think(self, thought: str | None) -> None:
        """Adds to the reasoning that the server sends apart from the text."""
        if thought:
            self.reasoning.append(thought)
            self._show_reasoning(thought)

    def end(self, reason: str) -> None:
        """Takes the server's reason for stopping. Servers make up their own, so it goes by the words in it."""
        if re.search(r"abort|cancel|interrupt|error|fail|time.?out|insufficient|repetition|load", reason, re.I):
            raise BadReply(f"The model's reply was aborted ({error_text(reason)}).")
        if re.search(r"filter|safety|sensitive|guardrail|recitation", reason, re.I):
            raise declined("a content filter stopped it")
        is_cut_off = self.stop == "length" or re.search(r"length|max_\w*tokens", reason, re.I)
        self.stop = "length" if is_cut_off else "end"

    def _show_text(self, text: str) -> None:
        self._report(TextDelta(text))

    def _show_reasoning(self, thought: str) -> None:
        self._report(ReasoningDelta(thought))

    def add_call(self, id: str | None, name: str, arguments: Any) -> None:
        """Adds a whole call, under an id of its own."""
        if not id or any(call.id == id for call in self.calls):
            id = new_call_id()
        written = arguments if isinstance(arguments, str) else json.dumps(arguments or {}, ensure_ascii=False)
        self.calls.append(well_formed_data(ToolCall(id, name, written or "{}")))

    def message(self) -> AssistantMessage:
        """Builds the message from all that was taken."""
        text, tagged = split_thinking("".join(self.text))
        reasoning, stop = "".join(self.reasoning) + tagged, self.stop or "end"
        message = AssistantMessage(text, tuple(self.calls), reasoning, stop, self.usage, "", tuple(self.replay))
        return well_formed_data(message)  # a server's JSON may spell half of a surrogate pair


class Wire(ABC):
    """A wire format: how requests to one target are written, and its replies read."""

    title: ClassVar[str]
    reply: ClassVar[type[Reply]]
    version: ClassVar[str] = ""  # the start of `path`, where an address may hold it too
    media: ClassVar[tuple[str, ...]]  # the attachments that it can carry
    can_force: ClassVar[bool] = True
    fixed_headers: ClassVar[dict[str, str]] = {}

    def __init__(self, target: Target) -> None:
        self.target = target

    @property
    @abstractmethod
    def path(self) -> str:
        """Where requests go, after the provider's address."""

    @staticmethod
    def key_headers(token: str) -> dict[str, str]:
        """Returns the header that carries an API key."""
        return bearer(token)

    @abstractmethod
    def items(self, round: Round) -> list[Json]:
        """Returns a round as entries of the request's history."""

    @abstractmethod
    def envelope(self, request: Request, history: list[msgspec.Raw]) -> Json:
        """Returns the whole request, around the history as it is already encoded."""


def with_cache_marker(history: list[msgspec.Raw]) -> list[msgspec.Raw]:
    """Returns the history with Anthropic's cache marker on its last block."""
    last = msgspec.json.decode(history[-1]) if history else {}
    if not isinstance(last.get("content"), list):
        return history
    last["content"][-1] |= CACHE_MARKER
    return [*history[:-1], msgspec.Raw(msgspec.json.encode(last))]


def cache_key(request: Request) -> str:
    """Returns a name that is shared by the requests that start alike."""
    return hashlib.sha256(request.system.encode()).hexdigest()[:32]


def new_call_id() -> str:
    """Makes an id for a call that came without one."""
    return os.urandom(5).hex()[:9]  # the one length that Mistral takes


def as_object(arguments: str) -> Json:
    """Parses a call's arguments, giving {} for malformed ones, which servers refuse to read back."""
    try:
        return msgspec.json.decode(arguments, type=Json)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return {}


def valid_arguments(arguments: str) -> str:
    """Returns a call's arguments as they were written, or {} for malformed ones."""
    return arguments if as_object(arguments) else "{}"


def call_name(name: str) -> str:
    """Returns a call's name without the characters that servers refuse to read back."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "unnamed"


def kind_of(attachment: Attachment) -> str:
    """Returns `image`, `pdf` or `video`."""
    return "pdf" if attachment.media_type == "application/pdf" else attachment.media_type.partition("/")[0]


def data_url(attachment: Attachment) -> str:
    """Returns the attachment as a `data:` URL."""
    return f"data:{attachment.media_type};base64,{base64.b64encode(attachment.data).decode()}"
