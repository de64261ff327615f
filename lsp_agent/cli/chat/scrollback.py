"""What is finished goes into the terminal's own scrollback, where it can be searched and copied."""

import asyncio
from collections import deque
from collections.abc import Callable

from rich.console import Console, RenderableType
from rich.theme import Theme

# No backgrounds, which would suit only a dark or only a light terminal.
_THEME = Theme({"markdown.code": "cyan", "markdown.h1": "bold underline", "markdown.h2": "bold", "markdown.h3": "bold"})


class Scrollback:
    """Collects the finished drawings, until the screen writes them to the scrollback."""

    def __init__(self, changed: Callable[[], None]) -> None:
        self.changed = changed
        self._console = Console(highlight=False, markup=False, emoji=False, theme=_THEME, force_terminal=True)
        self._waiting: deque[str | asyncio.Future[str]] = deque()
        self._group = ""

    @property
    def width(self) -> int:
        """The terminal's columns."""
        return self._console.width

    @property
    def height(self) -> int:
        """The terminal's rows."""
        return self._console.height

    def print(self, drawing: RenderableType, *, group: str = "", soft_wrap: bool = False) -> None:
        """Adds a drawing, after a blank line unless it follows another of its `group`."""
        gap = "" if group and group == self._group else "\n"
        self._waiting.append(gap + self.render(drawing, soft_wrap=soft_wrap))
        self._group = group
        self.changed()

    def end_group(self) -> None:
        """Has a blank line go before the next drawing."""
        self._group = ""

    def print_slow(self, make: Callable[[], str]) -> None:
        """Adds what `make` returns. It runs in a thread, and keeps its place."""
        self._waiting.append(made := asyncio.get_running_loop().run_in_executor(None, make))
        made.add_done_callback(lambda _: self.changed())

    def render(self, drawing: RenderableType, *, soft_wrap: bool = False) -> str:
        """Returns a drawing as text with escape codes."""
        cut = getattr(drawing, "no_wrap", None)  # `print` would forget it
        with self._console.capture() as capture:
            self._console.print(drawing, soft_wrap=soft_wrap, no_wrap=cut, overflow="ellipsis" if cut else None)
        return capture.get()

    def take(self) -> str:
        """Removes and returns all that is ready to be written."""
        ready = []
        while self._waiting and (isinstance(self._waiting[0], str) or self._waiting[0].done()):
            first = self._waiting.popleft()
            ready.append(first if isinstance(first, str) else first.result())
        return "".join(ready)
