"""All that a front end hears from the core, and the one way that the core asks it something."""

from typing import Literal, Protocol

import msgspec

from lsp_agent.agent.questions import Answer, Question
from lsp_agent.agent.summary import ProposalSummary
from lsp_agent.conversation.records import Status
from lsp_agent.errors import ErrorKind
from lsp_agent.models.messages import ModelEvent, Tagged, Usage
from lsp_agent.workspace.verdict import Verdict

ToolKind = Literal["read", "edit", "execute", "fetch", "other"]


class Attached(msgspec.Struct, frozen=True):
    """A file or an image that came with a prompt."""

    name: str
    path: str = ""  # empty if it was pasted


class Started(Tagged, frozen=True, tag="started"):
    """A turn begins."""

    conversation: str
    title: str
    prompt: str = ""  # what the user typed, if anything
    attachments: tuple[Attached, ...] = ()


class Replied(Tagged, frozen=True, tag="answered"):
    """The user has answered a question of the turn."""

    question: str
    answer: str
    call: str = ""  # the id of the tool call that it was about
    detail: str = ""  # the Markdown that was shown with it, such as a plan


class Redraw(Tagged, frozen=True, tag="redraw"):
    """The conversation's past has changed, so what the front end has drawn of it is out of date."""

    conversation: str


class Steered(Tagged, frozen=True, tag="steered"):
    """The model has been given a message that the user sent during the turn."""

    text: str


class ToolStarted(Tagged, frozen=True, tag="tool_started"):
    """A tool call begins."""

    call: str
    tool: str
    subject: str  # the file, pattern or command
    kind: ToolKind = "other"
    locations: tuple[str, ...] = ()  # the files or folders that it edits or reads, as the model named them


class ToolOutput(Tagged, frozen=True, tag="tool_output"):
    """More of a running command's output."""

    call: str
    text: str


class ToolFinished(Tagged, frozen=True, tag="tool_finished"):
    """A tool call has its result."""

    call: str
    tool: str
    subject: str
    failed: bool  # it was refused, or could not be done; a command that ran has an `exit_status` instead
    summary: str
    output: str
    kind: ToolKind = "other"
    locations: tuple[str, ...] = ()
    diff: str = ""  # what an edit changed
    exit_status: int | None = None


class Spent(Tagged, frozen=True, tag="usage"):
    """What one request cost, and the task so far."""

    usage: Usage
    total: Usage


class Todo(msgspec.Struct, frozen=True):
    """One item of the model's todo list."""

    content: str
    status: Literal["pending", "in_progress", "completed"] = "pending"


class Todos(Tagged, frozen=True, tag="todos"):
    """The model's whole todo list."""

    items: tuple[Todo, ...]


class Checked(Tagged, frozen=True, tag="checked"):
    """The draft has a new verdict."""

    check: Verdict


class Proposed(Tagged, frozen=True, tag="proposed"):
    """The draft is stored as a proposal, and none of it has been applied yet."""

    proposal: str


class Outcome(msgspec.Struct, frozen=True):
    """What became of one error that `fix` took on."""

    path: str
    line: int
    message: str
    outcome: str  # in words
    fixed: bool = False

    @property
    def headline(self) -> str:
        """The first line of the message."""
        return self.message.partition("\n")[0].rstrip()


class Fixes(Tagged, frozen=True, tag="fixes"):
    """What became of each error that `fix` took on."""

    errors: tuple[Outcome, ...]


class Result(Tagged, frozen=True, tag="result"):
    """How a task ended. It is the last event."""

    status: Status
    text: str  # the answer, or why there is none
    conversation: str
    proposal: ProposalSummary | None = None
    usage: Usage = Usage()
    weakened_tests: tuple[str, ...] = ()
    error_kind: ErrorKind | None = None  # why a failed task failed, where a front end can offer a remedy
    unsent: tuple[str, ...] = ()  # for the input box: steering messages that the model never got, or a rewound prompt


ToolEvent = ToolStarted | ToolOutput | ToolFinished
UserEvent = Started | Steered | Replied | Redraw
Event = ModelEvent | ToolEvent | UserEvent | Spent | Todos | Checked | Fixes | Proposed | Result


class Frontend(Protocol):
    """Shows a task to the user, and answers its questions."""

    def emit(self, event: Event) -> None:
        """Shows an event."""

    async def ask(self, question: Question) -> Answer:
        """Returns the user's answer, or `NOBODY` if nobody can give one."""
