"""The lines around a chat: its greeting, and the footer under the input."""

from pathlib import Path

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from lsp_agent.cli.display.drawings import flattened, one_line, plain
from lsp_agent.models.messages import Usage

_MODE_STYLES = {"accept-edits": "green", "plan": "cyan", "bypass": "bold red"}


def greeting(root: Path) -> Text:
    """Draws the chat's first line."""
    home = Path.home()
    folder = Path("~") / root.relative_to(home) if root.is_relative_to(home) else root
    return Text.assemble(("lsp-agent", "bold cyan"), " in ", plain(str(folder)))


def footer(mode: str, marks: list[str], model: str, spent: Usage, context: str, width: int) -> RenderableType:
    """Draws the footer. In a narrow window the model's name gives way first, and the mode last."""
    parts = [Text(mode, _MODE_STYLES[mode])] if mode in _MODE_STYLES else []
    parts += [*(Text(mark, "yellow") for mark in marks), Text(flattened(model), "dim")]
    left, right = (
        one_line(Text(" · ", "dim").join(parts)),
        Text(" · ".join(filter(None, [context, _spending(spent)])), "dim"),
    )
    if len(right) + 24 > width:
        right = Text(context, "dim")
    if len(right) + 24 > width:
        return left
    row = Table.grid(expand=True, padding=(0, 2))
    row.add_column(ratio=1, no_wrap=True)
    row.add_column(justify="right", no_wrap=True)
    row.add_row(left, right)
    return row


def fullness(used: int, window: int) -> str:
    """Says how full the context is, once that is known."""
    return f"context {round(100 * used / window)}%" if window else ""


def _spending(spent: Usage) -> str:
    cost = f" · ${spent.cost:.{2 if spent.cost >= 0.1 else 4}f}" if spent.cost else ""
    return f"{_brief(spent.input_tokens)} in, {_brief(spent.output_tokens)} out{cost}" if spent.input_tokens else ""


def _brief(count: int) -> str:
    return f"{count / 1e6:.1f}M" if count >= 1e6 else f"{count / 1e3:.1f}k" if count >= 1e3 else str(count)
