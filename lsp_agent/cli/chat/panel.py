"""What the screen shows around the input: the work in progress or a menu, the prompt, a hint and the footer."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from lsp_agent.cli.chat.asker import Asker
from lsp_agent.cli.chat.feed import Feed
from lsp_agent.cli.chat.footer import footer
from lsp_agent.cli.chat.outbox import Outbox
from lsp_agent.cli.chat.screen import Screen
from lsp_agent.cli.display.drawings import flattened, one_line
from lsp_agent.service.chat import toolbox
from lsp_agent.service.chat.chat import Chat
from lsp_agent.text.lines import clipped

_HINTS = ("Ask for a change · @file · !command · /help", "Ask for a change")  # the first that fits


class Panel:
    def __init__(self, screen: Screen, chat: Chat, feed: Feed, asker: Asker, outbox: Outbox) -> None:
        self._screen, self._chat, self._feed, self._asker, self._outbox = screen, chat, feed, asker, outbox
        self.working = False
        self.model = ""  # the one that is used when the settings name none
        self._planning = self._in_worktree = False
        screen.live, screen.footer = self._live, self._footer
        screen.prompt, screen.placeholder = self._prompt, self._hint

    @property
    def mode(self) -> str:
        return "plan" if self._planning else self._chat.session.settings.mode

    def read_journal(self, id: str | None) -> None:
        """Call it when the model may have entered or left plan mode or a worktree. It is too slow for every frame."""
        history = self._chat.session.store.history(id)
        self._planning, self._in_worktree = bool(history.planning), bool(history.folder)

    def _live(self) -> Iterator[RenderableType]:
        self._feed.prose.settle()
        if menu := self._asker.menu:
            yield menu.draw(self._screen.input.text)
            return
        yield from self._feed.live(working=self.working)
        if self.working and (waiting := self._outbox.waiting):
            yield Group(*(one_line((f"↳ {flattened(line)}", "dim")) for line in waiting))

    def _footer(self) -> RenderableType:
        if menu := self._asker.menu:
            return Text(" · ".join(menu.hints()), "dim")
        session, id = self._chat.session, self._chat.conversation
        marks = {
            "jail": session.settings.jail,
            "worktree": self._in_worktree,
            "a change awaits /review": id and not self.working and session.proposals.path(id).exists(),
            "expanded": self._feed.calls.expanded,
        }
        model = session.settings.model or self.model or "no model"
        shown = [mark for mark, holds in marks.items() if holds]
        return footer(self.mode, shown, model, self._feed.spent, self._screen.paper.width)

    def _prompt(self) -> str:
        box = "" if self._asker.menu else flattened(toolbox.status(self._chat.session))
        room = self._screen.paper.width // 2
        return f"[{clipped(box, room)}] › " if box else "› "

    def _hint(self) -> str:
        if self._asker.menu:
            return ""
        hints = ("Type to steer",) if self._outbox.turn else _HINTS
        return next((hint for hint in hints if len(self._prompt() + hint) < self._screen.paper.width), "")
