"""What the screen shows around the input: the work in progress or a menu, the prompt, a hint and the footer."""

from collections.abc import Iterator

from prompt_toolkit.filters import vi_navigation_mode
from rich.console import Group, RenderableType
from rich.text import Text

from lsp_agent.cli.chat.asker import Asker
from lsp_agent.cli.chat.feed import Feed
from lsp_agent.cli.chat.footer import footer, fullness
from lsp_agent.cli.chat.screen import Screen
from lsp_agent.cli.chat.state import ChatState
from lsp_agent.cli.display.drawings import flattened, one_line
from lsp_agent.text.lines import clipped

_HINTS = ("Ask for a change · @file · !command · /help", "Ask for a change")  # the first that fits


class Panel:
    """Draws everything on the screen but the input itself."""

    def __init__(self, screen: Screen, state: ChatState, feed: Feed, asker: Asker) -> None:
        self._screen, self._state, self._feed, self._asker = screen, state, feed, asker
        screen.live, screen.footer = self._live, self._footer
        screen.prompt, screen.placeholder = self._prompt, self._hint

    def _live(self) -> Iterator[RenderableType]:
        self._feed.prose.settle()
        if menu := self._asker.menu:
            yield menu.draw(self._screen.input.text)
            return
        yield from self._feed.live(working=self._state.working)
        if self._state.working and (waiting := self._state.waiting):
            yield Group(*(one_line((f"↳ {flattened(line)}", "dim")) for line in waiting))

    def _footer(self) -> RenderableType:
        if menu := self._asker.menu:
            return Text(" · ".join(menu.hints()), "dim")
        state, service = self._state, self._state.service
        marks = {
            "NORMAL": vi_navigation_mode(),
            "jail": service.settings.jail,
            "worktree": state.standing.in_worktree,
            "a change awaits /review": not state.working and service.review.find(state.conversation),
            "expanded": self._feed.calls.expanded,
        }
        model = service.settings.model or state.model or "no model"
        context = fullness(state.standing.context_used, state.standing.context_window)
        shown = [mark for mark, holds in marks.items() if holds]
        return footer(state.mode, shown, model, self._feed.spent, context, self._screen.scrollback.width)

    def _prompt(self) -> str:
        box = "" if self._asker.menu else flattened(self._state.service.assist.toolbox())
        room = self._screen.scrollback.width // 2
        return f"[{clipped(box, room)}] › " if box else "› "

    def _hint(self) -> str:
        if self._asker.menu:
            return ""
        hints = ("Type to steer",) if self._state.turn else _HINTS
        return next((hint for hint in hints if len(self._prompt() + hint) < self._screen.scrollback.width), "")
