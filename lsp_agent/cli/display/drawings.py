"""What `run` and the chat draw in the same way."""

from collections.abc import Iterable

from rich.console import RenderableType
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from lsp_agent.agent.events import Fixes, Todo
from lsp_agent.agent.summary import ProposalSummary
from lsp_agent.cli.display.coloured_diff import coloured_diff
from lsp_agent.cli.display.output import verdict_lines
from lsp_agent.models.messages import Progress
from lsp_agent.text.lines import count_of
from lsp_agent.text.terminal import escape_controls
from lsp_agent.workspace.verdict import Gap, Verdict

_VERDICT_STYLES = {"clean": "green", "problems": "red", "unchecked": "yellow"}
_TODO_MARKS = {"pending": ("○", ""), "in_progress": ("◐", "bold cyan"), "completed": ("●", "dim strike")}


def plain(text: str, style: str = "") -> Text:
    """Draws text with its control characters escaped, and no markup."""
    return Text(escape_controls(text), style)


def one_line(*parts: Text | str | tuple[str, str]) -> Text:
    """Joins parts into a line that is cut at the window's edge."""
    return Text.assemble(*parts, no_wrap=True, overflow="ellipsis")


def flattened(text: str) -> str:
    """Returns the start of a text on one line, safe for a terminal."""
    return escape_controls(" ".join(text[:1000].split()))


def tool_heading(tool: str, subject: str, *, failed: bool | None) -> Text:
    """Draws a tool call's line, with a mark for its state. `failed` is None while it runs."""
    mark = {None: ("… ", "cyan"), True: ("✗ ", "red"), False: ("✓ ", "green")}[failed]
    return one_line(mark, (escape_controls(tool), "bold"), f" {flattened(subject)}".rstrip())


def proposal_text(proposal: ProposalSummary, said: set[Gap]) -> Text:
    """Draws a diff and its verdict, without the remarks that have been `said`."""
    verdict = plain("\n".join(verdict_lines(proposal.check, said)), _VERDICT_STYLES[proposal.check.state])
    return Text.assemble(coloured_diff(proposal.diff), "\n", verdict)


def failed_check(check: Verdict) -> Text:
    """Draws the line that says why the model goes on."""
    errors, tests = count_of(len(check.added), "new error"), count_of(len(check.broken_tests), "broken test")
    return Text(f"✗ The check found {errors if check.added else tests}", "dim")


def todo_list(items: Iterable[Todo]) -> Table:
    """Draws the model's todo list."""
    table = Table.grid(padding=(0, 1))
    for item in items:
        mark, style = _TODO_MARKS[item.status]
        table.add_row(mark, Text.assemble((flattened(item.content), style)))
    return table


def fixes_table(fixes: Fixes) -> Table:
    """Draws what became of each error that `fix` took on."""
    table = Table("Where", "Error", "Outcome", box=None, header_style="bold", pad_edge=False)
    for row in fixes.errors:
        outcome = plain(row.outcome, "green" if row.fixed else "yellow")
        table.add_row(plain(f"{row.path}:{row.line}"), plain(row.headline), outcome)
    return table


def status_row(spinner: Spinner, status: Progress, more: str = "") -> Table:
    """Draws the spinner, what is being done, and a bar if the progress is known."""
    cells: list[RenderableType] = [spinner, one_line((flattened(status.text) + more, "dim"))]
    if status.total:
        cells += [ProgressBar(status.total, status.done, width=24), f"{status.done / status.total:.0%}"]
    row = Table.grid(padding=(0, 1))
    row.add_row(*cells)
    return row
