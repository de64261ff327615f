"""Puts the core's questions to the user, one at a time."""

import asyncio
import time

from prompt_toolkit.document import Document

from lsp_agent.agent.questions import Answer, Question
from lsp_agent.cli.chat.feed import Feed
from lsp_agent.cli.chat.menu import Menu
from lsp_agent.cli.chat.screen import Screen
from lsp_agent.cli.display.markdown import Markdown

_PAUSE_SECONDS = 1.0


class Asker:
    """Shows a question as a menu, and keeps the message that the user was typing."""

    def __init__(self, screen: Screen, feed: Feed) -> None:
        self._screen, self._feed = screen, feed
        self._one_at_a_time = asyncio.Lock()
        self._typed_at = 0.0
        self.menu: Menu | None = None
        screen.input.on_text_changed += self._typed

    async def ask(self, question: Question, *, echo_words: bool = True) -> Answer:
        """Returns the answer. Without `echo_words`, an answer in the user's own words is not printed."""
        box = self._screen.input
        async with self._one_at_a_time:
            while box.text and (left := self._typed_at + _PAUSE_SECONDS - time.monotonic()) > 0:
                await asyncio.sleep(left)  # keys that are meant for a message must not answer
            self._show(question)
            draft = box.document
            box.reset()
            self._screen.start_inserting()
            self.menu = Menu(question, interrupts=bool(draft.text))
            try:
                answer = await self.menu.answer
            finally:
                self.menu = None
                box.reset(Document(draft.text, draft.cursor_position))
                self._screen.scrollback.changed()
        if echo_words or not answer.text:
            self._feed.answered(str(answer))
        return answer

    def _show(self, question: Question) -> None:
        self._feed.end_text()
        if question.detail:
            self._screen.scrollback.print(Markdown(question.detail))
        if question.proposal:
            self._feed.show(question.proposal)
        self._feed.asked(question.short_text)
        self._screen.ring()

    def _typed(self, _: object) -> None:
        self._typed_at = time.monotonic()
