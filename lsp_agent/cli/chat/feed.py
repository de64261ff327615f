"""Draws events: in the scrollback once they are final, and above the input until then."""

import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from rich.console import RenderableType
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from lsp_agent.agent.events import (
    Checked,
    Event,
    Fixes,
    Proposed,
    Replied,
    Result,
    Spent,
    Started,
    Steered,
    Todo,
    Todos,
    ToolFinished,
    ToolOutput,
    ToolStarted,
)
from lsp_agent.agent.summary import ProposalSummary
from lsp_agent.cli.chat import images
from lsp_agent.cli.chat.call_log import CallLog
from lsp_agent.cli.chat.prose import Prose
from lsp_agent.cli.chat.scrollback import Scrollback
from lsp_agent.cli.display.coloured_diff import coloured_diff
from lsp_agent.cli.display.drawings import failed_check, fixes_table, plain, proposal_text, status_row, todo_list
from lsp_agent.cli.display.markdown import Markdown
from lsp_agent.cli.display.output import cautions
from lsp_agent.conversation.usage import total
from lsp_agent.models.messages import Notice, Progress, ReasoningDelta, Retrying, TextDelta, Usage
from lsp_agent.service.service import Service
from lsp_agent.workspace.verdict import Gap

_THINKING = Progress("Thinking")


class Feed:
    """Turns events into drawings."""

    def __init__(self, scrollback: Scrollback, service: Callable[[], Service]) -> None:
        self._scrollback = scrollback
        self.prose, self.calls = Prose(scrollback), CallLog(scrollback, service)
        self._spinner = Spinner("dots", style="cyan")
        self._status, self._began = _THINKING, 0.0
        self._shown_diff = ""
        self._said: set[Gap] = set()  # the verdicts' remarks, which are made once
        self._by_command = False  # a finished call then waits to see whether the result is the same text
        self._todos: tuple[Todo, ...] = ()
        self.spent = Usage()  # by the conversation

    def replay(self, events: Iterable[Event], spent: Usage) -> None:
        """Goes on with another conversation, whose stored events these are."""
        self._todos = ()
        self.calls.forget()
        for event in events:
            if isinstance(event, Started):
                self.said(event.prompt or event.title)
                for attached in event.attachments:
                    if attached.path:
                        images.show(self._scrollback, Path(attached.path))
            elif isinstance(event, Replied):  # a live one is drawn as it is asked and answered
                self.asked(event.question)
                self.answered(event.answer)
            self.draw(event)
        self.spent = spent

    def begin(self) -> None:
        """Starts the clock for a new piece of work."""
        self._status, self._began = _THINKING, time.monotonic()
        self.prose.begin()
        self.calls.begin()

    def said(self, line: str) -> None:
        """Prints a message of the user's."""
        self.end_text()
        row = Table.grid(padding=(0, 1))
        row.add_column(style="bold cyan")
        row.add_column(overflow="fold")
        row.add_row("›", plain(line, "bold"))
        self._scrollback.print(row)

    def asked(self, question: str) -> None:
        """Prints a question, where a long command can be read in full."""
        self.end_text()
        first, newline, rest = question.partition("\n")
        self._scrollback.end_group()
        self._scrollback.print(Text.assemble(plain(first, "bold"), newline, plain(rest)), group="question")

    def answered(self, answer: str) -> None:
        """Prints the answer under its question."""
        self._scrollback.print(plain("  " + answer.replace("\n", ", "), "cyan"), group="question")

    def note(self, text: str, style: str = "dim") -> None:
        """Prints a remark."""
        self.end_text()
        self._scrollback.print(plain(text, style), group="notes")

    def draw(self, event: Event) -> None:
        """Draws one event."""
        if not isinstance(event, Result | Proposed):
            self.calls.print_finished()
        match event:
            case Started():
                self.begin()
                self._by_command, self._shown_diff = event.prompt.startswith(("!", "/")), ""
            case Steered():
                self.said(event.text)
            case TextDelta():
                self._status = _THINKING
                self.prose.say(event.text)
            case ReasoningDelta():
                self.prose.think(event.text)
            case Retrying():
                self.prose.discard()
                self.note(event.text, "yellow")
            case Notice():
                self.note(event.text, "yellow")
            case Progress():
                self._status = event
            case ToolStarted():
                self.end_text()
                self.calls.start(event)
            case ToolOutput():
                self.calls.add_output(event)
            case ToolFinished():
                self._status = _THINKING
                self.calls.finish(event)
                if not self._by_command:
                    self.calls.print_finished()
            case Spent():
                self.end_text()
                self.spent = total([self.spent, event.usage])
            case Todos():
                self._todos = event.items
            case Checked():
                self.end_text()
                self._status = _THINKING
                if event.check.state == "problems":
                    self._scrollback.print(failed_check(event.check))
            case Fixes() if event.errors:
                self._scrollback.print(fixes_table(event))
            case Result():
                self._finish(event)
        self._scrollback.changed()

    def show(self, proposal: ProposalSummary) -> None:
        """Prints a proposal's diff and verdict."""
        self.end_text()
        self._shown_diff = proposal.diff
        text = proposal_text(proposal, self._said)
        self._scrollback.print(text[1:] if text.plain.startswith("\n") else text, soft_wrap=True)

    def show_diff(self, diff: str) -> None:
        """Prints a diff alone."""
        self._scrollback.print(coloured_diff(diff)[1:-1], soft_wrap=True)

    def toggle(self) -> None:
        """Expands or collapses tool calls and reasoning."""
        self.calls.toggle()
        self.prose.keeps_reasoning = self.calls.expanded

    def end_text(self) -> None:
        """Prints what has been streamed so far."""
        self.calls.print_finished()
        self.prose.end()

    def live(self, *, working: bool) -> Iterator[RenderableType]:
        """Yields what is drawn above the input."""
        yield from self.prose.live()
        if working:
            yield from self.calls.live()
        if self._todos:
            yield todo_list(self._todos)
        if working:
            yield self._status_row()

    def _status_row(self) -> RenderableType:
        running = self.calls.running.values()
        more = f" · {time.monotonic() - self._began:.0f}s · Esc cancels"
        if any(call.kind == "execute" for call in running):
            more += " · Ctrl+B for background"
        status = Progress("Running") if running and self._status is _THINKING else self._status
        return status_row(self._spinner, status, more)

    def _print_outcome(self, result: Result) -> None:
        if result.status != "done":
            self._scrollback.print(plain(result.text, "yellow" if result.status == "cancelled" else "red"))
        elif not self.prose.ends_with(result.text):
            self._scrollback.print(Markdown(result.text))

    def _finish(self, result: Result) -> None:
        printed = self.calls.print_as(result)
        self.end_text()
        self.calls.fail_the_rest()
        if not printed:
            self._print_outcome(result)
        if self._todos:
            self._scrollback.print(todo_list(self._todos))
            self._todos = ()
        if result.proposal and result.proposal.applied:
            if result.proposal.diff != self._shown_diff or not self._shown_diff:
                self.show(result.proposal)
            self.note("Applied. /undo reverses it.")
        for line in cautions(result):
            self.note(line, "yellow")
