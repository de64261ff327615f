"""Markdown for a terminal, whole or as it streams in."""

from collections.abc import Iterator

from markdown_it import MarkdownIt
from rich import markdown
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.syntax import Syntax

from lsp_agent.text.lines import to_lf
from lsp_agent.text.terminal import escape_controls

# Without HTML, which rich would leave out: `List<int>` has to stay.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])


class _Heading(markdown.Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class _Code(markdown.CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        """Draws code with no frame or margin, so that it can be copied."""
        yield Syntax(str(self.text).rstrip(), self.lexer_name, theme="ansi_dark", word_wrap=True)


class Markdown(markdown.Markdown):
    """Draws untrusted Markdown with rich: control characters are escaped, and lines are not padded."""

    elements = {**markdown.Markdown.elements, "heading_open": _Heading, "fence": _Code, "code_block": _Code}

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False)  # a link shows where it leads
        self.parsed = _PARSER.parse(escape_controls(to_lf(text)))
        for token in (child for block in self.parsed for child in block.children or ()):
            token.content = escape_controls(token.content)  # an entity can spell a control character
            if token.type == "softbreak":
                token.type = "hardbreak"

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        parts = super().__rich_console__(console, options)
        lines = [_unpadded(line) for line in Segment.split_lines(_segments(console, parts, options))]
        filled = [row for row, line in enumerate(lines) if line]
        for line in lines[filled[0] : filled[-1] + 1] if filled else ():
            yield from (*line, Segment.line())


def finished_blocks(text: str) -> tuple[str, str]:
    """Splits streamed text into the blocks that nothing later can change, and the rest."""
    lines = text.split("\n")
    blocks = _PARSER.parse("\n".join(lines[:-1]))
    last = max((token.map[0] for token in blocks if token.level == 0 and token.map), default=0)
    return "\n".join(lines[:last]), "\n".join(lines[last:])


def _segments(console: Console, parts: RenderResult, options: ConsoleOptions) -> Iterator[Segment]:
    for part in parts:
        yield from [part] if isinstance(part, Segment) else console.render(part, options)


def _unpadded(line: list[Segment]) -> list[Segment]:
    while line and not line[-1].text.strip():
        line.pop()
    return [*line[:-1], Segment(line[-1].text.rstrip(), line[-1].style)] if line else []
