"""Puts a question to the user: in a dialog, or else as a diagnostic whose code actions are the answers."""

import asyncio
import itertools
import logging
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
from lsprotocol import types as lsp

from lsp_agent import storage
from lsp_agent.agent.questions import NOBODY, Answer, Question
from lsp_agent.errors import AgentError
from lsp_agent.server.buffers.documents import Documents
from lsp_agent.server.client import Client, unlinked
from lsp_agent.server.tasks.question_sheet import sheet_for, written_answer
from lsp_agent.text.lines import one_line

logger = logging.getLogger(__name__)
_WIDEST = 80  # of a question in a menu or a status line
_MOST_IN_A_DIALOG = 400


class SentAnswer(msgspec.Struct, frozen=True, omit_defaults=True):
    """An answer as the protocol has it: the ids of the chosen options, and any words."""

    choices: tuple[str, ...] = ()
    text: str = ""

    @classmethod
    def of(cls, answer: Answer) -> "SentAnswer":
        """Returns an answer in that form."""
        return cls(tuple(option.id for option in answer.chosen), answer.text)


class OpenQuestion(msgspec.Struct, frozen=True):
    """A question that is shown as a diagnostic, and waits for a code action to answer it."""

    id: str
    question: Question
    path: Path
    row: int
    sheet: Path
    answer: "asyncio.Future[Answer]"


class Questions:
    """Asks the user in the best way that the editor supports."""

    def __init__(self, client: Client, documents: Documents, on_change: Callable[[Path], None]) -> None:
        """`on_change` is called with each file whose open questions have changed."""
        self._client, self._documents = client, documents
        self._numbers = itertools.count(1)
        self.open: dict[str, OpenQuestion] = {}
        self._on_change = on_change

    async def ask(self, question: Question, task: str, path: Path | None, row: int) -> Answer:
        """Asks a task's question, and returns the answer."""
        can = self._client.can
        if can.plugin:
            params = {"task": task, "options": question.options, **msgspec.to_builtins(question)}
            return _plugins_answer(question, await self._client.request("lspAgent/ask", params))
        if path not in self._documents.by_path:
            path, row = next(reversed(self._documents.by_path), None), 0
        # Without an open file and edits, the client is a script with nobody to answer.
        has_actions = path is not None and can.edits and not question.optional
        if can.shows_questions and (_fits_a_dialog(question) or not has_actions):
            return await self._in_a_dialog(question)
        return await self._as_a_diagnostic(question, path, row) if path and has_actions else NOBODY

    def choices(self, path: Path) -> Iterator[tuple[str, str, SentAnswer | None]]:
        """Yields the code actions to offer in `path`: each one's question, title and answer, if it gives one."""
        here = [asked for asked in self.open.values() if asked.sheet == path]
        for asked in here or self.open.values():
            question, gist = asked.question, _gist(asked.question.text)
            if written := self._written(asked):
                yield asked.id, f"Answer: {_gist(one_line(str(written)))}", SentAnswer.of(written)
            if not here and (gist != question.text or not _fits_a_dialog(question) or question.proposal):
                yield asked.id, "Read the whole question", None
            for option in question.choices:
                yield asked.id, f"{one_line(option.label)}: {gist}", SentAnswer((option.id,))

    def answer(self, id: str, sent: SentAnswer | None) -> None:
        """Takes the answer that a code action gives to an open question. With none, it opens the question's sheet."""
        asked = self.open.get(id)
        if not asked or asked.answer.done():
            raise AgentError("That question is no longer open.")
        if sent is None:
            self._client.in_background(self._client.show(asked.sheet, focus=True))
        elif answer := asked.question.answer(sent.choices, sent.text):
            asked.answer.set_result(answer)
        else:
            raise AgentError("That question has no such answer.")

    async def _in_a_dialog(self, question: Question) -> Answer:
        await self._documents.pause_in_typing()  # or the next keystroke would answer it
        options = [lsp.MessageActionItem(option) for option in question.options]
        text = unlinked(f"{question.detail}\n\n{question.text}".strip())
        params = lsp.ShowMessageRequestParams(lsp.MessageType.Warning, text, options)
        chosen = await self._client.request(lsp.WINDOW_SHOW_MESSAGE_REQUEST, params)
        return question.read(str(chosen.title)) if chosen else question.least

    async def _as_a_diagnostic(self, question: Question, path: Path, row: int) -> Answer:
        id, sheet = str(next(self._numbers)), storage.home("state") / "questions" / f"{storage.new_id()}.md"
        storage.write_private(sheet, sheet_for(question).encode())
        self.open[id] = OpenQuestion(id, question, path, row, sheet, asyncio.get_running_loop().create_future())
        self._on_change(path)
        self._client.tell(f"Answer with a code action. {_gist(question.text)}", lsp.MessageType.Warning)
        try:
            return await self.open[id].answer
        finally:
            del self.open[id]
            sheet.unlink(missing_ok=True)
            self._on_change(path)

    def _written(self, asked: OpenQuestion) -> Answer | None:
        return written_answer(asked.question, self._documents.buffers.get(asked.sheet, ""))


def _plugins_answer(question: Question, reply: object) -> Answer:
    """Reads a reply to `lspAgent/ask`. One that the question does not take agrees to nothing."""
    if reply is None or isinstance(reply, str):
        return question.read(reply) if reply else question.least
    try:
        sent = msgspec.convert(reply, SentAnswer)
    except msgspec.ValidationError:
        sent = SentAnswer()
    if answer := question.answer(sent.choices, sent.text):
        return answer
    logger.warning("The editor's reply is no answer to the question, so its last option was taken.")
    return question.least


def _fits_a_dialog(question: Question) -> bool:
    """Whether a dialog can show the question. A dialog has only buttons, and room for a few lines."""
    short = len(question.text) <= _MOST_IN_A_DIALOG and question.text.count("\n") < 4
    return short and not (question.detail or question.multiple or question.free_text)


def _gist(text: str) -> str:
    start = text.partition("\n")[0][:_WIDEST]
    return text if start == text else f"{start} …"
