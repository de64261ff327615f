"""The front end for a person at a terminal: a spinner, streamed text, a coloured diff, and questions."""

import asyncio
import sys
import threading
from contextlib import suppress

from rich.console import Console, Group
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from lsp_agent.agent.events import Checked, Event, Fixes, Result, Started, Todos, ToolFinished, ToolOutput, ToolStarted
from lsp_agent.agent.questions import NOBODY, Answer, Question
from lsp_agent.agent.summary import ProposalSummary
from lsp_agent.cli.display.answers import answer_hints, chosen
from lsp_agent.cli.display.drawings import (
    failed_check,
    fixes_table,
    flattened,
    plain,
    proposal_text,
    status_row,
    todo_list,
    tool_heading,
)
from lsp_agent.cli.display.output import HOW_TO_UNDO, Plain, afterword
from lsp_agent.models.messages import Notice, Progress, Retrying, TextDelta
from lsp_agent.text.terminal import escape_controls


class Terminal(Plain):
    """Draws a task live with rich, and reads answers from the keyboard."""

    def __init__(self) -> None:
        super().__init__()
        self._console = Console(highlight=False, markup=False, emoji=False)
        self._live = Live(console=self._console, transient=True, redirect_stdout=False, redirect_stderr=False)
        self._spinner = Spinner("dots", style="cyan")
        self._status = Progress("Thinking")
        self._partial = ""  # the streamed line that has not ended yet
        self._streamed = ""
        self._todos = Todos(())

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def emit(self, event: Event) -> None:
        if isinstance(event, TextDelta):
            self._stream(event.text)
        elif isinstance(event, Notice | Retrying | Progress | ToolStarted | Checked | Result) and self._partial:
            self._stream("\n")
        match event:
            case Started():
                self._live.start()
            case Progress():
                self._status = event
            case Notice() | Retrying():
                self._print(event.text, "yellow")
            case ToolOutput() if event.text.strip():
                self._status = Progress(event.text.strip().splitlines()[-1][:200])
            case Fixes() if event.errors:
                self._console.print(fixes_table(event))
            case Todos():
                self._todos = event
            case ToolStarted():
                self._status = Progress(f"{event.tool} {event.subject}")
            case ToolFinished():
                self._status = Progress("Thinking")
                self._tool_line(event)
            case Checked():
                self._status = Progress("Thinking")
                if event.check.state == "problems":
                    self._console.print(failed_check(event.check))
            case Result():
                self._finish(event)
        self._redraw()

    async def ask(self, question: Question) -> Answer:
        if not sys.stdin.isatty():
            return NOBODY
        spinning = self._live.is_started
        self._live.stop()
        if self._partial:
            self._stream("\n")
        if question.detail:
            from lsp_agent.cli.display.markdown import Markdown

            self._console.print(Markdown(question.detail))
        if question.proposal:
            self.show(question.proposal)
        answer = None
        while answer is None:
            answer = chosen(question, await self._input(_prompt(question)))
        if spinning:
            self._live.start()
        return answer

    async def _input(self, prompt: Text) -> str:
        self._console.print(prompt, end="", soft_wrap=True)
        return await _read_line()

    def show(self, proposal: ProposalSummary) -> None:
        self._console.print(proposal_text(proposal, self._said), soft_wrap=True)
        if proposal.applied:
            self._print(f"Applied. {HOW_TO_UNDO}")

    def _stream(self, text: str) -> None:
        self._streamed += text
        whole, newline, self._partial = (self._partial + text).rpartition("\n")
        if newline:
            self._print(whole)

    def _tool_line(self, event: ToolFinished) -> None:
        line = tool_heading(event.tool, event.subject, failed=event.failed or bool(event.exit_status))
        if event.failed:
            line.append(escape_controls(f"  {event.summary}"), "dim")
        elif event.exit_status:
            line.append(f" · exit {event.exit_status}", "red")
        self._console.print(line, no_wrap=True, overflow="ellipsis")

    def _finish(self, result: Result) -> None:
        self._live.stop()
        if self._todos.items:
            self._console.print(todo_list(self._todos.items))
        if result.status != "done":
            self._print(result.text, "red")
        elif not self._streamed.rstrip().endswith(result.text.strip()):
            self._print(result.text.strip())
        if result.proposal:
            self.show(result.proposal)
        for line in afterword(result):
            self._print(line, "yellow" if result.weakened_tests else "dim")

    def _print(self, text: str, style: str = "") -> None:
        self._console.print(plain(text, style), soft_wrap=True)

    def _redraw(self) -> None:
        partial = [plain(self._partial)] if self._partial else []
        self._live.update(Group(*partial, todo_list(self._todos.items), status_row(self._spinner, self._status)))


def _prompt(question: Question) -> Text:
    """Draws a question. Short options go on the question's line, by their initials. Others are numbered."""
    options = [flattened(option) for option in question.options]
    initials = {option[:1].lower() for option in options if option[:1].isalpha()}
    if question.multiple or question.free_text or len(initials) < len(options) or len("".join(options)) > 60:
        rows = "".join(f"\n  {number}. {option}" for number, option in enumerate(options, 1))
        hint = ", ".join(["Numbers, such as 1 3" if question.multiple else "A number", *answer_hints(question)])
        return Text.assemble(plain(question.text, "bold"), rows, f"\n{hint}: ")
    choices = " / ".join(f"[{option[0].lower()}]{option[1:]}" for option in options)
    return Text.assemble(plain(question.text, "bold"), "\n" if "\n" in question.text else " ", choices, " ")


async def _read_line() -> str:
    """Reads a line in a daemon thread, so that Ctrl-C need not wait for Enter."""
    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[str] = asyncio.Queue()

    def read() -> None:
        line = sys.stdin.readline()
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(lines.put_nowait, line)

    threading.Thread(target=read, daemon=True).start()
    return await lines.get()
