"""What is said to and by a model, in no vendor's format."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, Protocol

import msgspec


class Tagged(msgspec.Struct, frozen=True, tag_field="type"):
    """A record or event, which names its own type in JSON."""


class ToolSpec(msgspec.Struct, frozen=True):
    """A tool as a model is told of it."""

    name: str
    description: str
    parameters: dict[str, Any]


class ToolCall(msgspec.Struct, frozen=True):
    """A model's request to run a tool."""

    id: str
    name: str
    arguments: str  # JSON as the model wrote it, valid or not


class Usage(msgspec.Struct, frozen=True):
    """The tokens and money that a request took."""

    input_tokens: int = 0  # all of them, cached or not
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = None  # in US dollars; None where the price is not known


class Attachment(msgspec.Struct, frozen=True):
    """An image, a PDF or a video."""

    name: str
    media_type: str
    data: bytes


class UserMessage(Tagged, frozen=True, tag="user"):
    """What the user, or the loop, tells the model."""

    text: str
    attachments: tuple[Attachment, ...] = ()
    steering: str = ""  # what the user typed, if they sent this while a turn was running


class AssistantMessage(Tagged, frozen=True, tag="assistant"):
    """A model's whole reply."""

    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    reasoning: str = ""
    stop: Literal["end", "length"] = "end"
    usage: Usage = Usage()
    model: str = ""  # PROVIDER/ID
    replay: tuple[dict[str, Any], ...] = ()  # signed reasoning, for that model alone and only under the same prefix


class ToolResult(Tagged, frozen=True, tag="tool_result"):
    """What a tool call gave."""

    call_id: str
    text: str
    failed: bool = False
    attachments: tuple[Attachment, ...] = ()
    omission: str = ""  # the note on what `text` leaves out, if it is not the whole result


Message = UserMessage | AssistantMessage | ToolResult


class Request(msgspec.Struct, frozen=True):
    """All that a model is sent for one reply."""

    system: str
    tools: Sequence[ToolSpec]
    messages: Sequence[Message]
    force_tool: str | None = None

    def with_note(self, text: str) -> "Request":
        """Returns this request with one more message, which the conversation does not keep."""
        return Request(self.system, self.tools, [*self.messages, UserMessage(text)], self.force_tool)

    def attachments(self) -> list[Attachment]:
        """Returns the attachments of all its messages."""
        inputs = (message for message in self.messages if not isinstance(message, AssistantMessage))
        return [attachment for message in inputs for attachment in message.attachments]

    def new_attachments(self) -> list[Attachment]:
        """Returns the attachments that came after the model's last reply."""
        found: list[Attachment] = []
        for message in reversed(self.messages):
            if isinstance(message, AssistantMessage):
                break
            found += message.attachments
        return found


class TextDelta(Tagged, frozen=True, tag="text"):
    """The next piece of the answer."""

    text: str


class ReasoningDelta(Tagged, frozen=True, tag="reasoning"):
    """The next piece of the model's reasoning."""

    text: str


class Notice(Tagged, frozen=True, tag="notice"):
    """Something that the user should know."""

    text: str


class Progress(Tagged, frozen=True, tag="progress"):
    """What is going on now. With a `total`, it is a bar."""

    text: str
    done: int = 0
    total: int = 0
    waited: int = 0  # the seconds that `text` counts, if it does


class Retrying(Tagged, frozen=True, tag="retrying"):
    """The reply so far is void, and the request is sent again after a wait."""

    text: str
    attempt: int
    seconds: float


ModelEvent = TextDelta | ReasoningDelta | Retrying | Notice | Progress
Report = Callable[[ModelEvent], None]


class Model(Protocol):
    """A model that can be asked, wherever it runs."""

    @property
    def name(self) -> str:
        """PROVIDER/ID."""

    @property
    def window(self) -> int:
        """The most tokens that a request and its reply may hold."""

    @property
    def reads_slowly(self) -> bool:
        """Whether the user would notice the time that a longer request takes.

        Quick actions then leave the tools out.
        """

    @property
    def is_small(self) -> bool:
        """Whether it has at most about four billion parameters. An open task then lists files and repeats itself."""

    def body(self, request: Request) -> bytes:
        """Returns exactly what `reply` would send."""

    async def reply(self, request: Request, report: Report) -> AssistantMessage:
        """Gets the next reply, retrying what may pass. Raises `ContextOverflow`, or another `ModelError`."""

    async def close(self) -> None:
        """Ends its connection, or its process."""
