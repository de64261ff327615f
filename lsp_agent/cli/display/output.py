"""Front ends for when nobody is watching: plain text, and JSON Lines."""

import sys
from typing import Self

import msgspec

from lsp_agent.agent.events import Event, Fixes, Result
from lsp_agent.agent.questions import NOBODY, Answer, Question
from lsp_agent.agent.summary import ProposalSummary, spending
from lsp_agent.models.messages import Notice, Progress, Retrying
from lsp_agent.service.findings import findings
from lsp_agent.text.terminal import escape_controls
from lsp_agent.workspace.verdict import Gap, Verdict

HOW_TO_UNDO = "`lsp-agent undo` reverses it."


def note(text: str) -> None:
    """Prints a line to stderr, after whatever is waiting for stdout."""
    sys.stdout.flush()
    print(escape_controls(text), file=sys.stderr, flush=True)


def verdict_lines(verdict: Verdict, said: set[Gap] | None = None) -> list[str]:
    """Returns a verdict and its findings, without the remarks that have been `said`."""
    return [str(verdict), *(f"  {line}" for line in findings(verdict, said))]


def cautions(result: Result) -> list[str]:
    """Returns the lines that need the user's attention: weakened tests, and a waiting question."""
    lines = [f"Look at this test change: {change}" for change in result.weakened_tests]
    if result.status == "waiting":
        id = result.conversation
        lines.append(f"Answer with `lsp-agent approve {id}` or `lsp-agent deny {id}`.")
    return lines


def afterword(result: Result) -> list[str]:
    """Returns the lines that follow a result: its cautions, and what it cost."""
    return [*cautions(result), *filter(None, [spending(result.usage)])]


class Plain:
    """Prints a task as plain text. The answer and the diff go to stdout, and all else to stderr."""

    def __init__(self) -> None:
        self._progress = ""  # the last that was noted
        self._said: set[Gap] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def emit(self, event: Event) -> None:
        match event:
            case Notice() | Retrying():
                note(event.text)
            case Fixes():
                for row in event.errors:
                    note(f"{row.path}:{row.line}: {row.outcome}: {row.headline}")
            case Progress() if event.total and event.text != self._progress:
                self._progress = event.text
                note(event.text)
            case Result():
                if event.status != "done":
                    note(f"lsp-agent: {event.text}")
                elif event.text.strip():
                    print(event.text.strip())
                if event.proposal:
                    self.show(event.proposal)
                for line in afterword(event):
                    note(line)

    async def ask(self, question: Question) -> Answer:
        return NOBODY

    def show(self, proposal: ProposalSummary) -> None:
        """Prints a proposal's diff and its verdict."""
        print(proposal.diff, end="")
        note("\n".join(verdict_lines(proposal.check, self._said)))
        if proposal.applied:
            note(f"Applied. {HOW_TO_UNDO}")


class JsonLines(Plain):
    """Prints each event as a line of JSON. Notices also go to stderr."""

    def emit(self, event: Event) -> None:
        sys.stdout.buffer.write(msgspec.json.encode(event) + b"\n")
        sys.stdout.buffer.flush()
        if isinstance(event, Notice):
            super().emit(event)
