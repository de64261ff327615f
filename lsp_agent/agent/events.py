"""All that a front end hears from the core, and the one way that the core asks it something."""

from dataclasses import dataclass
from typing import Literal, Protocol

import msgspec

from lsp_agent.conversation.records import Status
from lsp_agent.models.messages import ModelEvent, Tagged, ToolResult, Usage
from lsp_agent.text.lines import shortened
from lsp_agent.workspace.verdict import Verdict

_LONGEST_SHOWN = 4000


class Started(Tagged, frozen=True, tag="started"):
    conversation: str
    title: str
    prompt: str = ""  # what the user typed, if anything


class ToolStarted(Tagged, frozen=True, tag="tool_started"):
    call: str
    tool: str
    subject: str  # the file, pattern or command


class ToolOutput(Tagged, frozen=True, tag="tool_output"):
    """More of a running command's output."""

    call: str
    text: str


class ToolFinished(Tagged, frozen=True, tag="tool_finished"):
    call: str
    tool: str
    subject: str
    failed: bool
    summary: str
    output: str

    @classmethod
    def of(cls, started: ToolStarted, result: ToolResult) -> "ToolFinished":
        summary, output = result.text[:300].partition("\n")[0], shortened(result.text, _LONGEST_SHOWN)
        return cls(started.call, started.tool, started.subject, result.failed, summary, output)


class Spent(Tagged, frozen=True, tag="usage"):
    """What one request cost, and the task so far."""

    usage: Usage
    total: Usage


class Todo(msgspec.Struct, frozen=True):
    content: str
    status: Literal["pending", "in_progress", "completed"] = "pending"


class Todos(Tagged, frozen=True, tag="todos"):
    items: tuple[Todo, ...]


class Checked(Tagged, frozen=True, tag="checked"):
    check: Verdict


class Proposed(Tagged, frozen=True, tag="proposed"):
    """The draft is stored as a proposal, and none of it has been applied yet."""

    proposal: str


class Outcome(msgspec.Struct, frozen=True):
    path: str
    line: int
    message: str
    outcome: str

    @property
    def headline(self) -> str:
        return self.message.partition("\n")[0].rstrip()


class Fixes(Tagged, frozen=True, tag="fixes"):
    """What became of each error that `fix` took on."""

    errors: tuple[Outcome, ...]


class HunkSummary(msgspec.Struct, frozen=True):
    id: str
    path: str
    line: int
    conflict: bool


class ProposalSummary(msgspec.Struct, frozen=True):
    id: str
    title: str
    applied: bool
    diff: str
    hunks: tuple[HunkSummary, ...]
    check: Verdict


class Result(Tagged, frozen=True, tag="result"):
    status: Status
    text: str  # the answer, or why there is none
    conversation: str
    proposal: ProposalSummary | None = None
    usage: Usage = Usage()
    weakened_tests: tuple[str, ...] = ()


Event = (
    ModelEvent | Started | ToolStarted | ToolOutput | ToolFinished | Spent | Todos | Checked | Fixes | Proposed | Result
)

YES, NO = "Yes", "No"


@dataclass(frozen=True)
class Question:
    text: str
    options: tuple[str, ...] = (YES, NO)
    optional: bool = False  # not worth holding up the task for, unless it can be put right before the user
    proposal: ProposalSummary | None = None  # what a yes would apply
    detail: str = ""  # Markdown to show above it, such as a plan
    multiple: bool = False  # the answer may be several options, one on each line
    free_text: bool = False  # the answer may be the user's own words


class Frontend(Protocol):
    def emit(self, event: Event) -> None: ...

    async def ask(self, question: Question) -> str | None:
        """One of the question's options, `No: ` and a reason, or None if nobody can answer."""
