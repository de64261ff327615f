"""A question that is open: its options, and which of them Enter would take."""

import asyncio

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from lsp_agent.agent.questions import Answer, Option, Question
from lsp_agent.cli.display.answers import answer_hints, chosen
from lsp_agent.cli.display.drawings import flattened

_MOST_SHOWN = 9


class Menu:
    """Holds the state of an open question, and draws its options."""

    def __init__(self, question: Question, *, interrupts: bool) -> None:
        """If it `interrupts` a message, no option is lit, so that an Enter meant for the message agrees to nothing."""
        self.question = question
        self.answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._row = None if interrupts or not question.choices else 0
        self._ticked: set[Option] = set()

    def move(self, rows: int) -> None:
        """Highlights another option."""
        if self.question.choices:
            self._row = 0 if self._row is None else (self._row + rows) % len(self.question.choices)

    def tick(self) -> None:
        """Ticks the highlighted option, or takes its tick away."""
        if self._row is not None:
            self._ticked ^= {self.question.choices[self._row]}

    def confirm(self, typed: str) -> None:
        """Answers with what was typed, or else with the ticked or highlighted options."""
        if (answer := self._meant(typed)) and not self.answer.done():
            self.answer.set_result(answer)

    def hints(self) -> list[str]:
        """Lists the keys, for the footer."""
        keys = ["↑↓ Enter", "Space ticks"] if self.question.multiple else ["↑↓ Enter"]
        return [*keys, *answer_hints(self.question), "Esc cancels"]

    def draw(self, typed: str) -> RenderableType:
        """Draws the options, with those lit that `typed` would choose."""
        options, meant = self.question.choices, self._meant(typed)
        lit, ticked = self._row, self._ticked
        if typed.strip():
            ticked = set(meant.chosen if meant else ())
            lit = next((row for row, option in enumerate(options) if option in ticked), None)
        first = max(min((lit or 0) - _MOST_SHOWN // 2, len(options) - _MOST_SHOWN), 0)
        table = Table.grid(padding=(0, 1))
        table.add_column(no_wrap=True)
        table.add_column(overflow="fold")
        for row, option in list(enumerate(options))[first : first + _MOST_SHOWN]:
            box = ""
            if self.question.multiple:
                box = " [x]" if option in ticked else " [ ]"
            label = Text(f"{'❯' if row == lit else ' '} {row + 1}.{box}")
            description = flattened(option.description)
            words = Text.assemble(flattened(option.label), (f"  {description}".rstrip(), "not bold dim"))
            table.add_row(label, words, style="bold cyan" if row == lit else "")
        below = len(options) - first - _MOST_SHOWN
        return Group(table, Text(f"  {below} more", "dim")) if below > 0 else table

    def _meant(self, typed: str) -> Answer | None:
        ticked = tuple(option for option in self.question.choices if option in self._ticked)
        if typed.strip():
            answer = chosen(self.question, typed)
            return answer and Answer(tuple(dict.fromkeys([*ticked, *answer.chosen])), answer.text)
        if ticked:
            return Answer(ticked)
        return None if self._row is None else Answer((self.question.choices[self._row],))
