"""A tool call, drawn boxed, flat or compact."""

import re
from dataclasses import dataclass

from rich import box
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.panel import Panel
from rich.text import Text

from lsp_agent.cli.display.drawings import one_line, plain, tool_heading
from lsp_agent.text.lines import count_of, to_lf

_EXIT_STATUS = re.compile(r"^\[Exit status (-?\d+)\.\]$", re.MULTILINE)
_LINES_WHILE_RUNNING = 8


@dataclass
class Call:
    tool: str
    subject: str
    output: str = ""
    failed: bool | None = None  # None while it runs


def draw_call(call: Call, style: str, *, collapsed: bool, width: int) -> RenderableType:
    output, status = _without_status(to_lf(call.output))
    failed = None if call.failed is None else call.failed or status != "0"
    heading = tool_heading(call.tool, call.subject, failed=failed)
    ending = Text(f" · exit {status}" * (status != "0"), "red")
    cut = heading.cell_len + len(ending) > width - 6 or "\n" in call.subject.strip()
    heading.truncate(max(width - 6 - len(ending), 4), overflow="ellipsis")
    heading.append_text(ending)
    heading.stylize_before("default")  # or it would take the border's colour

    lines = output.strip("\n").rstrip().split("\n") if output.strip() else []
    shown = lines[-1:] if collapsed else lines[-_LINES_WHILE_RUNNING:] if failed is None else lines
    if collapsed and call.failed:
        shown = lines[:1]  # a refusal gives its cause first
    tint = "red" if failed else "dim"
    body = [one_line(plain(line.strip(), tint)) if collapsed else plain(line, tint) for line in shown]
    if cut and not collapsed and failed is not None:
        body.insert(0, plain(call.subject))
    more = f"+{count_of(len(lines) - len(shown), 'line')}" * (len(lines) > len(shown))

    if style == "boxed" and body:
        note = Text(f"{more} · Ctrl+O") if more else None
        return Panel(
            Group(*body),
            box.ROUNDED,
            title=heading,
            title_align="left",
            subtitle=note,
            subtitle_align="right",
            border_style="red" if failed else "bright_black",
        )
    if style == "compact" and collapsed:
        return one_line(heading, "  ", *body)
    return Group(
        one_line(heading, (f"  {more}".rstrip(), "dim")), *(Padding(line, (0, 0, 0, 2), expand=False) for line in body)
    )


def _without_status(output: str) -> tuple[str, str]:
    """A command's exit status belongs in the heading, so that the last line is the command's own."""
    found = list(_EXIT_STATUS.finditer(output))
    if not found:
        return output, "0"
    return output[: found[-1].start()] + output[found[-1].end() :].lstrip("\n"), found[-1][1]
