"""Takes the user's lines to the core, one at a time, and is the front end that the core talks to."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from rich.text import Text

from lsp_agent.agent.events import Event, Question, Result, Started, ToolFinished
from lsp_agent.agent.session import Session
from lsp_agent.agent.summary import summarize
from lsp_agent.agent.task import Task, title_of
from lsp_agent.cli.chat import images, keys
from lsp_agent.cli.chat.asker import Asker
from lsp_agent.cli.chat.completer import OWN_COMMANDS, ChatCompleter
from lsp_agent.cli.chat.drops import Drops
from lsp_agent.cli.chat.feed import Feed
from lsp_agent.cli.chat.footer import greeting
from lsp_agent.cli.chat.history import InputHistory
from lsp_agent.cli.chat.outbox import Outbox
from lsp_agent.cli.chat.panel import Panel
from lsp_agent.cli.chat.review import Reviewer
from lsp_agent.cli.chat.screen import Screen
from lsp_agent.cli.display.markdown import Markdown
from lsp_agent.conversation.usage import spent_in
from lsp_agent.errors import AgentError, explain
from lsp_agent.models.messages import Attachment
from lsp_agent.models.providers import describe
from lsp_agent.service.chat.chat import Chat
from lsp_agent.service.chat.setting_commands import set_mode
from lsp_agent.service.chat.transcript import replay
from lsp_agent.text.lines import well_formed

T = TypeVar("T")
_NEXT_MODE = {"default": "accept-edits", "accept-edits": "plan"}  # a stray key never reaches bypass
_TICK_SECONDS = 0.1
_SEEN_IN_FOOTER = ("EnterPlanMode", "ExitPlanMode", "EnterWorktree", "ExitWorktree")


class _ChatWithImages(Chat):
    frontend: "Controller"

    async def add(self, title: str, text: str, attachments: Sequence[Attachment] = ()) -> Result:
        for attachment in attachments:
            images.show(self.frontend.screen.paper, attachment.data)
        return await super().add(title, text, attachments)


class Controller:
    def __init__(
        self, session: Session, conversation: str | None, open_folder: Callable[[Path], Awaitable[Session]]
    ) -> None:
        self._chat = _ChatWithImages(session, self, conversation, open_folder)
        self.screen = screen = Screen()
        self.feed = Feed(screen.paper, lambda: self._chat.session)
        self.asker = Asker(screen, self.feed)
        self.drops = Drops(lambda: self._chat.session.workspace)
        self._outbox = Outbox()
        self._panel = Panel(screen, self._chat, self.feed, self.asker, self._outbox)
        self._work: asyncio.Task[Any] | None = None
        screen.input.history = self._history = InputHistory(session)
        screen.input.completer = ChatCompleter(self._chat, lambda: not self.asker.menu)

    async def run(self) -> None:
        self.screen.paper.print(greeting(self._chat.session))
        serving = asyncio.create_task(self._serve())
        try:
            with suppress(EOFError):  # the terminal has closed
                await self.screen.run(keys.key_bindings(self))
        finally:
            tasks = [task for task in (serving, self._work) if task]
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        if self._chat.conversation and self._chat.session.settings.save:
            resume = Text(f"To go on: lsp-agent chat --resume {self._chat.conversation}", "dim")
            self.screen.paper.print(resume, soft_wrap=True)
        self.screen.flush()

    def emit(self, event: Event) -> None:
        if isinstance(event, Started) and not self._outbox.turn:
            self._outbox.turn = self._chat.session.conversation(event.conversation)
        if isinstance(event, ToolFinished) and event.tool in _SEEN_IN_FOOTER and self._outbox.turn:
            self._panel.read_journal(self._outbox.turn.id)
        self._show_steering()
        self.feed.draw(event)

    async def ask(self, question: Question) -> str | None:
        return await self.asker.ask(question)

    @property
    def busy(self) -> bool:
        return self._work is not None

    def enter(self, line: str) -> None:
        self._history.unsaved.append(line := well_formed(line))
        if line.strip() in ("/quit", "/exit"):
            self.leave()
        else:
            is_command = line.lstrip().startswith(("/", "!"))
            self._outbox.send(line, may_steer=not (is_command or self.drops.attached_to(line)))

    def cancel(self) -> None:
        if self._work and not self._work.cancelling():
            self._work.cancel()

    def detach(self) -> None:
        if self._outbox.turn:
            self._outbox.turn.detach.set()

    def next_mode(self) -> None:
        if self._outbox.turn:
            self.feed.note("The mode can change once this turn has ended.")
            return
        try:
            set_mode(self._chat, _NEXT_MODE.get(self._panel.mode, "default"))
            self._panel.read_journal(self._chat.conversation)
        except AgentError as error:
            self.feed.note(explain(error), "red")

    def leave(self) -> None:
        if not self.screen.app.is_done:
            self.screen.app.exit()

    async def _serve(self) -> None:
        await self._attempt(self._arrive())
        while True:
            await self._save_history()
            self.screen.paper.changed()
            result = await self._attempt(self._submit(await self._outbox.next()))
            if result and result.proposal:
                self.feed.show(result.proposal)
                if result.status == "done" and not self._outbox.waiting:
                    await self._attempt(self._review(result.proposal.id))
                else:
                    self.feed.note("Not applied. /review comes back to it.")

    async def _attempt(self, work: Coroutine[Any, Any, T]) -> T | None:
        """Runs `work` where Esc can cancel it. The chat outlives whatever goes wrong in it."""
        self.feed.begin()
        self._work = task = asyncio.create_task(work)
        self._panel.working = True
        while not (await asyncio.wait([task], timeout=_TICK_SECONDS))[0]:
            if not self.asker.menu:
                self.screen.paper.changed()
        self._work, self._panel.working = None, False
        self._show_steering()
        self._outbox.end_turn()
        if task.cancelling():  # what was typed ahead counted on this work
            box = self.screen.input
            box.text = "\n".join(filter(None, [*self._outbox.take_back(), box.text]))
            box.cursor_position = len(box.text)
        if task.cancelled():
            self.feed.note("Cancelled.", "yellow")
        elif error := task.exception():
            self.feed.note(explain(error), "red")
        else:
            return task.result()
        return None

    async def _arrive(self) -> None:
        session = self._chat.session
        self._draw_conversation()
        await session.prepare(self)
        found = await describe(session.settings)
        self._panel.model = found.model or ""
        if found.problem:
            self.feed.note(found.problem, "yellow")

    async def _submit(self, line: str) -> Result | None:
        """Returns the result if it has a change to review, which the user has not put off already."""
        chat, files = self._chat, self.drops.attached_to(line)
        session, conversation = chat.session, chat.conversation
        self.feed.said(line)
        await self._save_history()
        if line.strip() == "/review":
            await self._review()
            return None
        for file in files:
            images.show(self.screen.paper, file)
        if not line.lstrip().startswith("/"):  # a command may be the way to mend the settings
            await session.prepare(self)
        earlier = session.proposals.find(conversation) if conversation else None
        put_off = summarize(earlier, session.workspace) if earlier else None
        result = await chat.submit(line, Task(line, title_of(line), said=line, attachments=files))
        chat.conversation = result.conversation or None
        self._panel.read_journal(chat.conversation)
        if chat.session is not session:
            self.screen.paper.print(greeting(chat.session))
            await self._arrive()
        elif not self._outbox.turn and chat.conversation != conversation:
            self._draw_conversation()
        self.emit(result)
        if line.strip() == "/help":
            own = "\n".join(f"- `{name}` {help}" for name, help in OWN_COMMANDS.items())
            self.screen.paper.print(Markdown(f"{own}\n\n**Keys**\n{keys.HELP}"))
        return result if result.proposal and not result.proposal.applied and result.proposal != put_off else None

    async def _save_history(self) -> None:
        try:
            await self._history.save(self._chat.session)
        except (AgentError, OSError) as error:
            self.feed.note(f"The history was not saved: {explain(error)}", "yellow")

    async def _review(self, proposal: str | None = None) -> None:
        reviewer = Reviewer(self._chat.session, self.asker, self.feed)
        if words := await (reviewer.review(proposal) if proposal else reviewer.reopen(self._chat.own_proposal())):
            self.enter(words)

    def _draw_conversation(self) -> None:
        session, id = self._chat.session, self._chat.conversation
        records = session.records(id) if id else []
        self._panel.read_journal(id)
        self.feed.replay(replay(id or "", records, session.catalogue), spent_in(records))

    def _show_steering(self) -> None:
        """A line is drawn where the model got it."""
        for line in self._outbox.take_told():
            self.feed.said(line)
