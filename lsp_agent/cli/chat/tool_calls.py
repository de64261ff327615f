"""A tool call, drawn boxed, flat or compact."""

import msgspec
from rich import box
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.panel import Panel
from rich.text import Text

from lsp_agent.cli.display.coloured_diff import coloured_diff
from lsp_agent.cli.display.drawings import one_line, plain, tool_heading
from lsp_agent.text.lines import count_of, to_lf

_LINES_WHILE_RUNNING, _LINES_OF_A_FAILURE, _LINES_OF_A_DIFF = 8, 6, 12


class Call(msgspec.Struct):
    """What is shown of one tool call."""

    tool: str
    subject: str
    kind: str = "other"
    output: str = ""
    failed: bool | None = None  # None while it runs
    exit_status: int | None = None
    diff: str = ""
    was_stopped: bool = False


def draw_call(call: Call, style: str, *, collapsed: bool, width: int) -> RenderableType:
    """Draws a call's heading, and below it an edit's diff or else the output."""
    failed = None if call.failed is None else call.failed or bool(call.exit_status)
    heading, is_cut = _heading(call, failed, width - 6)
    lines = _diff_lines(call.diff) if call.diff else _output_lines(call.output, "red" if failed else "dim")
    shown = _chosen(call, lines, collapsed=collapsed)
    more = f"+{count_of(len(lines) - len(shown), 'line')}" if len(lines) > len(shown) else ""
    body = [one_line(line) for line in shown] if collapsed else list(shown)
    if is_cut and not collapsed and failed is not None:
        body.insert(0, plain(call.subject))

    if style == "boxed" and body:
        return Panel(
            Group(*body),
            box.ROUNDED,
            title=heading,
            title_align="left",
            subtitle=Text(f"{more} · Ctrl+O") if more else None,
            subtitle_align="right",
            border_style="red" if failed else "bright_black",
        )
    if style == "compact" and collapsed:
        return one_line(heading, "  ", *([] if call.diff else body[-1:]))
    indented = (Padding(line, (0, 0, 0, 2), expand=False) for line in body)
    return Group(one_line(heading, (f"  {more}".rstrip(), "dim")), *indented)


def _heading(call: Call, failed: bool | None, width: int) -> tuple[Text, bool]:
    """The heading, and whether it lacks some of the subject."""
    heading = tool_heading(call.tool, call.subject, failed=failed)
    ending = Text(f" · exit {call.exit_status}" if call.exit_status else "", "red")
    is_cut = heading.cell_len + len(ending) > width or "\n" in call.subject.strip()
    heading.truncate(max(width - len(ending), 4), overflow="ellipsis")
    heading.append_text(ending)
    heading.stylize_before("default")  # or it would take the border's colour
    return heading, is_cut


def _output_lines(output: str, style: str) -> list[Text]:
    text = to_lf(output).strip("\n").rstrip()
    return [plain(line, style) for line in text.split("\n")] if text else []


def _diff_lines(diff: str) -> list[Text]:
    """The heading names the file already, if there is only one."""
    lines = [line for line in coloured_diff(diff).split("\n") if line]
    is_one_file = diff.count("\n+++ ") == 1
    return lines[1:] if is_one_file else lines


def _chosen(call: Call, lines: list[Text], *, collapsed: bool) -> list[Text]:
    if not collapsed:
        return lines[-_LINES_WHILE_RUNNING:] if call.failed is None else lines
    if call.diff:
        return lines[:_LINES_OF_A_DIFF]
    if call.exit_status or call.was_stopped:
        return lines[-_LINES_OF_A_FAILURE:]
    return lines[:1] if call.failed else lines[-1:]  # a refusal gives its cause first
