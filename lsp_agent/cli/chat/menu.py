"""A question that is open: its options, and which of them Enter would take."""

import asyncio

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from lsp_agent.agent.questions import NO, Question
from lsp_agent.cli.display.answers import answer_hints, chosen
from lsp_agent.cli.display.drawings import flattened, plain

_MOST_SHOWN = 9


class Menu:
    def __init__(self, question: Question, *, interrupts: bool) -> None:
        """If it `interrupts` a message, no option is lit, so that an Enter meant for the message agrees to nothing."""
        self.question = question
        self.answer: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._row = None if interrupts or not question.options else 0
        self._ticked: set[str] = set()

    def move(self, rows: int) -> None:
        if self.question.options:
            self._row = 0 if self._row is None else (self._row + rows) % len(self.question.options)

    def tick(self) -> None:
        if self._row is not None:
            self._ticked ^= {self.question.options[self._row]}

    def confirm(self, typed: str) -> None:
        if (answer := self._meant(typed)) and not self.answer.done():
            self.answer.set_result(answer)

    def hints(self) -> list[str]:
        return [
            "↑↓ Enter",
            *["Space ticks"] * self.question.multiple,
            *answer_hints(self.question),
            "Esc cancels",
        ]

    def draw(self, typed: str) -> RenderableType:
        options, meant = self.question.options, self._meant(typed) or ""
        lit, ticked = self._row, self._ticked
        if typed.strip():
            ticked = {meant, *meant.split("\n"), *[NO] * meant.startswith(f"{NO}: ")}
            lit = next((row for row, option in enumerate(options) if option in ticked), None)
        first = max(min((lit or 0) - _MOST_SHOWN // 2, len(options) - _MOST_SHOWN), 0)
        table = Table.grid(padding=(0, 1))
        table.add_column(no_wrap=True)
        table.add_column(overflow="fold")
        for row, option in list(enumerate(options))[first : first + _MOST_SHOWN]:
            box = (" [x]" if option in ticked else " [ ]") * self.question.multiple
            label = Text(f"{'❯' if row == lit else ' '} {row + 1}.{box}")
            table.add_row(label, plain(flattened(option)), style="bold cyan" if row == lit else "")
        below = len(options) - first - _MOST_SHOWN
        return Group(table, *[Text(f"  {below} more", "dim")] * (below > 0))

    def _meant(self, typed: str) -> str | None:
        ticked = [option for option in self.question.options if option in self._ticked]
        if typed.strip():
            answer = chosen(self.question, typed)
            return "\n".join(dict.fromkeys([*ticked, *answer.split("\n")])) if answer and ticked else answer
        return "\n".join(ticked) or (None if self._row is None else self.question.options[self._row])
