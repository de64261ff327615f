"""What a journal holds besides messages."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from lsp_agent.models.messages import AssistantMessage, Tagged, ToolCall, ToolResult, ToolSpec, Usage, UserMessage

VERSION = 2  # it adds `Opened`, `Shown`, `Rewound` and `Denied` to version 1
Status = Literal["done", "failed", "cancelled", "waiting"]


class Header(Tagged, frozen=True, tag="header"):
    """The first line of a journal."""

    version: int
    started: float
    root: str


class Prefix(Tagged, frozen=True, tag="prefix"):
    """How every later request starts. It is stored so that it stays the same, and a provider's cache stays warm."""

    system: str
    tools: tuple[ToolSpec, ...]
    quick: bool = False
    named: tuple[str, ...] = ()  # every tool that it describes or names
    instructions: str = ""  # a digest of the instructions and the list of skills that it was made from


class Announced(Tagged, frozen=True, tag="announced"):
    """Tools that came after the prefix, and that the model has been told of."""

    tools: tuple[str, ...]


class Planning(Tagged, frozen=True, tag="planning"):
    """The model has entered plan mode, or the user has approved its plan. None leaves it to the `mode` setting."""

    on: bool | None


class Moved(Tagged, frozen=True, tag="moved"):
    """The conversation goes on in a worktree, or with None, in the workspace again."""

    folder: str | None


class Nested(Tagged, frozen=True, tag="nested"):
    """A call made by a tool, or by the user. The model is not sent it."""

    parent: str
    call: ToolCall
    result: ToolResult


class Opened(Tagged, frozen=True, tag="opened"):
    """The first record of a turn. `Began` follows once the turn has something to tell the model."""

    at: int  # in nanoseconds
    had_draft: bool = False  # the conversation had a pending change, of which a snapshot was kept


class Shown(Tagged, frozen=True, tag="shown"):
    """An event that the front end was sent, as in the protocol. The model is not sent it."""

    event: dict[str, Any]


class Rewound(Tagged, frozen=True, tag="rewound"):
    """The user went back. Of the records in force before it, only the first `kept` still count."""

    kept: int


class Began(Tagged, frozen=True, tag="began"):
    """The start of a turn, with what another process needs to go on with it."""

    title: str
    prompt: str = ""  # what the user typed, if anything
    model: str = ""
    flags: dict[str, Any] = {}
    context_turns: int | None = None
    verify: str | None = None
    withheld: tuple[str, ...] = ()  # the flags that are not stored, since they may hold a secret
    window: int = 0  # the model's context window, in tokens


class Ended(Tagged, frozen=True, tag="ended"):
    """The end of a turn."""

    status: Status
    text: str
    unanswered_request: bool = False  # the model failed to answer
    unread: tuple[str, ...] = ()  # messages that the model had yet to get, for the next turn in any process
    running: dict[str, str] = {}  # the names of the jobs that it left in the background, by their marks


class Renamed(Tagged, frozen=True, tag="renamed"):
    """The user has given the conversation a title."""

    title: str


class Allowed(Tagged, frozen=True, tag="allowed"):
    """Rules that the user granted for the rest of the conversation."""

    rules: tuple[str, ...]


class Denied(Tagged, frozen=True, tag="denied"):
    """Rules that a skill has added for the rest of the turn."""

    rules: tuple[str, ...]


class Asked(Tagged, frozen=True, tag="asked"):
    """A call waits for an answer from some later process."""

    call_id: str
    question: str
    about: str = ""  # tells the questions of one call apart


class Answered(Tagged, frozen=True, tag="answered"):
    """The answer to a waiting call. It is stored before the call runs, so that the call can never run twice."""

    call_id: str
    answer: str


class Compacted(Tagged, frozen=True, tag="compacted"):
    """From here on the model sees less. The journal still has it all."""

    kept: int  # how many of the latest messages stay
    spared: int  # how many of the latest keep their whole text
    result_limit: int  # characters left of each other result
    summary: str = ""  # stands for the messages that go
    usage: Usage = Usage()


class Pinned(Tagged, frozen=True, tag="pinned"):
    """Text that the model gets again after a compaction. It replaces any with the same title."""

    title: str
    text: str
    remedy: str = ""  # how the model can get it back, where there is no room for it


class Charged(Tagged, frozen=True, tag="charged"):
    """What a tool or a subagent spent."""

    usage: Usage


Record = (
    Prefix
    | Announced
    | Planning
    | Nested
    | Moved
    | Opened
    | Shown
    | Rewound
    | Began
    | Ended
    | Renamed
    | Allowed
    | Denied
    | Asked
    | Answered
    | Compacted
    | Pinned
    | Charged
    | UserMessage
    | AssistantMessage
    | ToolResult
)


def in_force(records: Iterable[Record]) -> list[Record]:
    """Returns the records without those that a rewind has taken back."""
    kept: list[Record] = []
    for record in records:
        if isinstance(record, Rewound):
            del kept[record.kept :]
        else:
            kept.append(record)
    return kept


def turn_starts(records: Sequence[Record]) -> list[int]:
    """Returns the index of the first record of each turn that began."""
    starts: list[int] = []
    opened = None
    for index, record in enumerate(records):
        if isinstance(record, Opened):
            opened = index
        elif isinstance(record, Began):
            starts.append(index if opened is None else opened)
            opened = None
    return starts
