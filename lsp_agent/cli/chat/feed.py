"""Draws events: on the paper once they are final, and above the input until then."""

import time
from collections.abc import Callable, Iterator

from rich.console import RenderableType
from rich.spinner import Spinner
from rich.table import Table

from lsp_agent.agent.events import (
    Checked,
    Event,
    Fixes,
    ProposalSummary,
    Proposed,
    Result,
    Spent,
    Started,
    Todo,
    Todos,
    ToolFinished,
    ToolOutput,
    ToolStarted,
)
from lsp_agent.agent.session import Session
from lsp_agent.agent.summary import spending
from lsp_agent.cli.chat import images
from lsp_agent.cli.chat.paper import Paper
from lsp_agent.cli.chat.tool_calls import Call, draw_call
from lsp_agent.cli.coloured_diff import coloured_diff
from lsp_agent.cli.drawings import fixes_table, new_errors, plain, proposal_text, status_row, todo_list
from lsp_agent.cli.markdown import Markdown, finished_blocks
from lsp_agent.cli.output import afterword
from lsp_agent.conversation.usage import total
from lsp_agent.models.messages import Notice, Progress, ReasoningDelta, Retrying, TextDelta, Usage
from lsp_agent.text.lines import to_lf

_THINKING = Progress("Thinking")
_QUESTIONS = ("AskUserQuestion", "ExitPlanMode")
_DRAWN_ALREADY = ("TodoWrite", *_QUESTIONS)
_RUNNING_OUTPUT, _REASONING = 4000, 300  # characters kept on show


class Feed:
    def __init__(self, paper: Paper, session: Callable[[], Session]) -> None:
        self._paper, self._session = paper, session
        self._spinner = Spinner("dots", style="cyan")
        self._status, self._began = _THINKING, 0.0
        self._unfinished = self._reply = self._reasoning = self._shown_diff = ""
        self._running: dict[str, Call] = {}
        self._collapsed: list[Call] = []  # of the last turn that had any
        self._calls_are_old = self._by_command = False
        self._held: Call | None = None  # a command's call, until it is known whether its result is the same text
        self._todos: tuple[Todo, ...] = ()
        self.expanded = False
        self.spent = Usage()  # by the conversation

    def forget(self) -> None:
        """Another conversation follows."""
        self._todos, self._collapsed, self.spent = (), [], Usage()

    def begin(self) -> None:
        self._status, self._began, self._reply, self._calls_are_old = _THINKING, time.monotonic(), "", True

    def said(self, line: str) -> None:
        self.end_text()
        row = Table.grid(padding=(0, 1))
        row.add_column(style="bold cyan")
        row.add_column(overflow="fold")
        row.add_row("›", plain(line, "bold"))
        self._paper.print(row)

    def note(self, text: str, style: str = "dim") -> None:
        self.end_text()
        self._paper.print(plain(text, style), group="notes")

    def draw(self, event: Event) -> None:
        if not isinstance(event, Result | Proposed):
            self._print_held()
        match event:
            case Started():
                self.begin()
                self._by_command, self._shown_diff = event.prompt.startswith(("!", "/")), ""
            case TextDelta():
                self._end_reasoning()
                self._status = _THINKING
                self._unfinished += event.text
                self._reply += event.text
            case ReasoningDelta():
                self._reasoning += event.text
            case Retrying():
                self._unfinished = self._reasoning = self._reply = ""
                self.note(event.text, "yellow")
            case Notice():
                self.note(event.text, "yellow")
            case Progress():
                self._status = event
            case ToolStarted():
                self.end_text()
                self._running[event.call] = Call(event.tool, event.subject)
            case ToolOutput() if call := self._running.get(event.call):
                call.output = (call.output + event.text)[-_RUNNING_OUTPUT:]
            case ToolFinished():
                self._running.pop(event.call, None)
                self._status = _THINKING
                if event.failed or event.tool not in _DRAWN_ALREADY:
                    self._held = Call(event.tool, event.subject, event.output, event.failed)
                if not self._by_command:
                    self._print_held()
            case Spent():
                self.end_text()
                self.spent = total([self.spent, event.usage])
            case Todos():
                self._todos = event.items
            case Checked():
                self.end_text()
                self._status = _THINKING
                if event.check.added:
                    self._paper.print(new_errors(event.check))
            case Fixes() if event.errors:
                self._paper.print(fixes_table(event))
            case Result():
                self._finish(event)
        self._paper.changed()

    def redraw(self, event: Event) -> None:
        """An event of a stored conversation, which has its prompts in it and no `Spent`."""
        if isinstance(event, Started):
            self.said(event.prompt or event.title)
        if isinstance(event, Result):
            self.spent = total([self.spent, event.usage])
        if isinstance(event, ToolFinished) and event.tool in _QUESTIONS:
            self._running.pop(event.call, None)
            self._print_call(Call(event.tool, event.subject, event.output, event.failed))
        else:
            self.draw(event)

    def show(self, proposal: ProposalSummary) -> None:
        self.end_text()
        self._shown_diff = proposal.diff
        text = proposal_text(proposal)
        self._paper.print(text[1:] if text.plain.startswith("\n") else text, soft_wrap=True)

    def show_diff(self, diff: str) -> None:
        self._paper.print(coloured_diff(diff)[1:-1], soft_wrap=True)

    def toggle(self) -> None:
        """Scrollback cannot be redrawn, so the calls that were collapsed are drawn again below."""
        self.expanded = not self.expanded
        if self.expanded:
            calls, self._collapsed = self._collapsed, []
            for call in calls:
                self._print_call(call)

    def settle(self) -> None:
        """Moves the blocks that have ended to the paper."""
        if "\n" in self._unfinished and not self._unfinished.endswith("\r"):
            done, self._unfinished = finished_blocks(to_lf(self._unfinished))
            if done.strip():
                self._paper.print(Markdown(done))

    def end_text(self) -> None:
        self._print_held()
        self._end_reasoning()
        text, self._unfinished = self._unfinished, ""
        if text.strip():
            self._paper.print(Markdown(text))

    def live(self, *, working: bool) -> Iterator[RenderableType]:
        if self._reasoning.strip():
            yield plain(
                "…" * (len(self._reasoning) > _REASONING) + " ".join(self._reasoning[-_REASONING:].split()),
                "dim italic",
            )
        if self._unfinished.strip():
            first, *rest = self._unfinished.split("\n")  # the first line says what kind of block it is
            yield Markdown("\n".join([first, *rest[-self._paper.height :]]))
        if working:
            yield from (self._drawn(call) for call in (self._held, *self._running.values()) if call)
        if self._todos:
            yield todo_list(self._todos)
        if working:
            keys = " · Ctrl+B for background" * any(
                call.tool in ("Bash", "PowerShell") for call in self._running.values()
            )
            status = Progress("Running") if self._running and self._status is _THINKING else self._status
            yield status_row(self._spinner, status, f" · {time.monotonic() - self._began:.0f}s · Esc cancels{keys}")

    def _collapses(self) -> bool:
        return self._session().settings.collapse_tools and not self.expanded

    def _drawn(self, call: Call) -> RenderableType:
        style = self._session().settings.tool_style
        return draw_call(call, style, collapsed=self._collapses(), width=self._paper.width)

    def _print_held(self, whole: str | None = None) -> None:
        """With its `whole` output it is the user's own command, which is never collapsed."""
        call, self._held = self._held, None
        if call and whole is not None:
            call.output, style = whole, self._session().settings.tool_style
            self._paper.print(draw_call(call, style, collapsed=False, width=self._paper.width))
        elif call:
            self._print_call(call)
        if call and not call.failed:
            images.show_named(self._paper, self._session().workspace, call)

    def _print_call(self, call: Call) -> None:
        if self._calls_are_old:
            self._collapsed, self._calls_are_old = [], False
        if self._collapses():
            self._collapsed.append(call)
        self._paper.print(self._drawn(call), group="calls")

    def _end_reasoning(self) -> None:
        reasoning, self._reasoning = self._reasoning.strip(), ""
        if reasoning and self.expanded:
            self._paper.print(plain(reasoning, "dim italic"))

    def _print_outcome(self, result: Result) -> None:
        if result.status != "done":
            self._paper.print(plain(result.text, "yellow" if result.status == "cancelled" else "red"))
        elif not self._reply.rstrip().endswith(result.text.strip()):
            self._paper.print(Markdown(result.text))

    def _finish(self, result: Result) -> None:
        unfenced = result.text if result.status == "failed" else "\n".join(result.text.split("\n")[1:-1])
        if repeats := bool(self._held and unfenced and unfenced.startswith(self._held.output[:200].rstrip())):
            self._print_held(unfenced)
        self.end_text()
        for call in self._running.values():
            self._print_call(Call(call.tool, call.subject, call.output, failed=True))
        self._running.clear()
        if not repeats:
            self._print_outcome(result)
        if self._todos:
            self._paper.print(todo_list(self._todos))
            self._todos = ()
        if result.proposal and result.proposal.applied:
            if result.proposal.diff != self._shown_diff:
                self.show(result.proposal)
            self.note("Applied. /undo reverses it.")
        for line in afterword(result):
            if line != spending(result.usage):  # the footer has that
                self.note(line, "yellow")
