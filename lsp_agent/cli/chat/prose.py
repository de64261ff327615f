"""The model's reply and reasoning, as they stream in."""

from collections.abc import Iterator

from rich.console import RenderableType

from lsp_agent.cli.chat.scrollback import Scrollback
from lsp_agent.cli.display.drawings import plain
from lsp_agent.cli.display.markdown import Markdown, finished_blocks
from lsp_agent.text.lines import to_lf

_REASONING_SHOWN = 300  # characters


class Prose:
    """Shows a reply as it streams, and prints each block of Markdown once it is whole."""

    def __init__(self, scrollback: Scrollback) -> None:
        self._scrollback = scrollback
        self._unfinished = self._reasoning = ""  # neither is in the scrollback yet
        self._reply = ""  # all of this turn's text
        self.keeps_reasoning = False

    def begin(self) -> None:
        """Starts a new turn's text."""
        self._reply = ""

    def say(self, text: str) -> None:
        """Adds to the reply."""
        self._end_reasoning()
        self._unfinished += text
        self._reply += text

    def think(self, text: str) -> None:
        """Adds to the reasoning."""
        self._reasoning += text

    def discard(self) -> None:
        """Drops what is not printed yet, since the request is sent again."""
        self._unfinished = self._reasoning = self._reply = ""

    def ends_with(self, text: str) -> bool:
        """Says whether this turn's text has ended in `text`."""
        return self._reply.rstrip().endswith(text.strip())

    def settle(self) -> None:
        """Moves the blocks that have ended to the scrollback."""
        if "\n" in self._unfinished and not self._unfinished.endswith("\r"):
            done, self._unfinished = finished_blocks(to_lf(self._unfinished))
            if done.strip():
                self._scrollback.print(Markdown(done))

    def end(self) -> None:
        """Prints the rest."""
        self._end_reasoning()
        text, self._unfinished = self._unfinished, ""
        if text.strip():
            self._scrollback.print(Markdown(text))

    def live(self) -> Iterator[RenderableType]:
        """Yields what is not printed yet."""
        if self._reasoning.strip():
            latest = " ".join(self._reasoning[-_REASONING_SHOWN:].split())
            yield plain(f"…{latest}" if len(self._reasoning) > _REASONING_SHOWN else latest, "dim italic")
        if self._unfinished.strip():
            first, *rest = self._unfinished.split("\n")  # the first line says what kind of block it is
            yield Markdown("\n".join([first, *rest[-self._scrollback.height :]]))

    def _end_reasoning(self) -> None:
        reasoning, self._reasoning = self._reasoning.strip(), ""
        if reasoning and self.keeps_reasoning:
            self._scrollback.print(plain(reasoning, "dim italic"))
