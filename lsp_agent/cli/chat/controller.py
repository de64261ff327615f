"""Takes the user's lines to the core, one at a time, and is the front end that the core talks to."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from rich.rule import Rule
from rich.text import Text

from lsp_agent.agent.events import Event, Redraw, Result, Started, Steered, ToolFinished
from lsp_agent.agent.questions import Answer, Question
from lsp_agent.cli.chat import images, keys
from lsp_agent.cli.chat.asker import Asker
from lsp_agent.cli.chat.completer import OWN_COMMANDS, ChatCompleter
from lsp_agent.cli.chat.drops import Drops
from lsp_agent.cli.chat.feed import Feed
from lsp_agent.cli.chat.footer import greeting
from lsp_agent.cli.chat.history import InputHistory
from lsp_agent.cli.chat.panel import Panel
from lsp_agent.cli.chat.review import Reviewer
from lsp_agent.cli.chat.screen import Screen
from lsp_agent.cli.chat.state import ChatState
from lsp_agent.cli.display.markdown import Markdown
from lsp_agent.errors import AgentError, explain
from lsp_agent.service.requests.chat_line import ChatLine
from lsp_agent.service.requests.prompt import Prompt
from lsp_agent.service.service import Service
from lsp_agent.service.tasks import RunningTask
from lsp_agent.text.lines import well_formed

T = TypeVar("T")
_NEXT_MODE = {"default": "accept-edits", "accept-edits": "plan"}  # a stray key never reaches bypass
_TICK_SECONDS = 0.1
_SEEN_IN_FOOTER = ("EnterPlanMode", "ExitPlanMode", "EnterWorktree", "ExitWorktree")


class Controller:
    """Runs the terminal chat."""

    def __init__(
        self, service: Service, conversation: str | None, open_folder: Callable[[Path], Awaitable[Service]]
    ) -> None:
        self._state = state = ChatState(service, conversation)
        self._open_folder = open_folder
        self.screen = screen = Screen(lambda: state.service.settings)
        self.feed = Feed(screen.scrollback, lambda: state.service)
        self.asker = Asker(screen, self.feed)
        self.drops = Drops(lambda: state.service.workspace)
        self._panel = Panel(screen, state, self.feed, self.asker)
        self._work: asyncio.Task[Any] | None = None
        self._task: RunningTask | None = None
        self._queued = asyncio.Event()
        screen.input.history = self._history = InputHistory(service)
        screen.input.completer = ChatCompleter(lambda: state.service, lambda: not self.asker.menu)

    async def run(self) -> None:
        """Runs the chat until the user leaves."""
        state = self._state
        self.screen.scrollback.print(greeting(state.service.workspace.root))
        serving = asyncio.create_task(self._serve())
        try:
            with suppress(EOFError):  # the terminal has closed
                await self.screen.run(keys.key_bindings(self))
        finally:
            tasks = [task for task in (serving, self._work) if task]
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        if state.conversation and state.service.settings.save:
            resume = Text(f"To go on: lsp-agent chat --resume {state.conversation}", "dim")
            self.screen.scrollback.print(resume, soft_wrap=True)
        self.screen.flush()

    def emit(self, event: Event) -> None:
        """Draws an event of the running task."""
        state = self._state
        if isinstance(event, Started):
            state.turn = self._task
        if isinstance(event, Steered) and event.text in state.steering:
            state.steering.remove(event.text)
        if isinstance(event, ToolFinished) and event.tool in _SEEN_IN_FOOTER and state.turn:
            state.read_journal(state.turn.conversation)
        if isinstance(event, Redraw):
            self.screen.scrollback.print(Rule("Rewound", style="bright_black"))
            self._draw_conversation()
        self.feed.draw(event)

    async def ask(self, question: Question) -> Answer:
        """Puts a question of the running task to the user."""
        return await self.asker.ask(question)

    @property
    def busy(self) -> bool:
        """Whether there is something to cancel."""
        return self._work is not None

    def enter(self, line: str) -> None:
        """Takes a line that the user has sent. It steers the running turn if it can, and otherwise waits for it."""
        state, line = self._state, well_formed(line)
        self._history.unsaved.append(line)
        may_steer = not (state.service.tasks.is_command(line) or self.drops.attached_to(line))
        if line.strip() in ("/quit", "/exit"):
            self.leave()
        elif may_steer and state.turn and state.turn.steer(line):
            state.steering.append(line)
        else:
            state.queue.append(line)
            self._queued.set()

    def cancel(self) -> None:
        """Stops what is going on."""
        if self._work and not self._work.cancelling():
            self._work.cancel()

    def detach(self) -> None:
        """Sends the running command to the background."""
        if self._state.turn:
            self._state.turn.send_to_background()

    def next_mode(self) -> None:
        """Goes to the next mode."""
        state = self._state
        if state.turn:
            self.feed.note("The mode can change once this turn has ended.")
            return
        try:
            state.service.conversations.set_mode(state.conversation, _NEXT_MODE.get(state.mode, "default"))
            state.read_journal(state.conversation)
        except AgentError as error:
            self.feed.note(explain(error), "red")

    def leave(self) -> None:
        """Ends the chat."""
        if not self.screen.app.is_done:
            self.screen.app.exit()

    async def _serve(self) -> None:
        await self._attempt(self._arrive())
        while True:
            await self._save_history()
            self.screen.scrollback.changed()
            result = await self._attempt(self._submit(await self._next_line()))
            if result and result.proposal:
                self.feed.show(result.proposal)
                if result.status == "done" and not self._state.waiting:
                    await self._attempt(self._review(result.proposal.id))
                else:
                    self.feed.note("Not applied. /review comes back to it.")
                    self.screen.ring()

    async def _next_line(self) -> str:
        while not self._state.queue:
            self._queued.clear()
            await self._queued.wait()
        return self._state.queue.pop(0)

    async def _attempt(self, work: Coroutine[Any, Any, T]) -> T | None:
        """Runs `work` where Esc can cancel it. The chat outlives whatever goes wrong in it."""
        state = self._state
        self.feed.begin()
        self._work = task = asyncio.create_task(work)
        state.working = True
        while not (await asyncio.wait([task], timeout=_TICK_SECONDS))[0]:
            if not self.asker.menu:
                self.screen.scrollback.changed()
        self._work, state.working, state.turn = None, False, None
        if task.cancelling():  # what was typed ahead counted on this work
            self._give_back([*state.queue])
            state.queue.clear()
        if task.cancelled():
            self.feed.note("Cancelled.", "yellow")
        elif error := task.exception():
            self.feed.note(explain(error), "red")
        else:
            return task.result()
        return None

    async def _arrive(self) -> None:
        service = self._state.service
        self._draw_conversation()
        await service.setup.reload_and_ask(self)
        status = await service.setup.status()
        self._state.model = status.model or ""
        if status.problem:
            self.feed.note(status.problem, "yellow")

    async def _submit(self, line: str) -> Result | None:
        """Carries a line out. Returns the result if it has a change to review that the user has not put off."""
        state, files = self._state, self.drops.attached_to(line)
        service, conversation = state.service, state.conversation
        self.feed.said(line)
        await self._save_history()
        if line.strip() == "/review":
            await self._review()
            return None
        for file in files:
            images.show(self.screen.scrollback, file)
        earlier = service.review.find(conversation)
        put_off = service.review.summary(earlier) if earlier else None
        show_image = partial(images.show, self.screen.scrollback)
        result = await self._run(ChatLine(line, Prompt(line, files), self._move, show_image, conversation=conversation))
        is_for_review = result.proposal and not result.proposal.applied and result.proposal != put_off
        state.conversation = result.conversation or None
        state.read_journal(state.conversation)
        if state.service is not service:
            self.screen.scrollback.print(greeting(state.service.workspace.root))
            await self._arrive()
        elif not state.turn and state.conversation != conversation:
            self._draw_conversation()
        self.emit(result)
        if result.status == "failed" and result.error_kind and state.turn:
            self.feed.note("/retry tries again, and /model chooses another model.")
        if not state.queue and not is_for_review:  # a review rings with its question
            self.screen.ring()
        if line.strip() == "/help":
            own = "\n".join(f"- `{name}` {help}" for name, help in OWN_COMMANDS.items())
            self.screen.scrollback.print(Markdown(f"{own}\n\n**Keys**\n{keys.HELP}"))
        return result if is_for_review else None

    async def _run(self, request: ChatLine) -> Result:
        state = self._state
        self._task = state.service.tasks.start(request, self)
        result = await self._task.outcome  # cancelling the wait cancels the task, which still gives its result
        state.steering.clear()
        if result.status == "done" and state.turn:  # a line that came too late for its turn starts the next
            state.queue[:0] = result.unsent
        else:
            self._give_back(result.unsent)
        return result

    async def _move(self, folder: Path) -> None:
        self._state.service = await self._open_folder(folder)

    def _give_back(self, lines: Sequence[str]) -> None:
        box = self.screen.input
        box.text = "\n".join(filter(None, [box.text, *lines]))
        box.cursor_position = len(box.text)

    async def _save_history(self) -> None:
        try:
            await self._history.save(self._state.service)
        except (AgentError, OSError) as error:
            self.feed.note(f"The history was not saved: {explain(error)}", "yellow")

    async def _review(self, id: str | None = None) -> None:
        state = self._state
        reviewer = Reviewer(state.service.review, self.asker, self.feed)
        own = state.conversation if state.service.review.find(state.conversation) else None
        if words := await (reviewer.review(id) if id else reviewer.reopen(own)):
            self.enter(words)

    def _draw_conversation(self) -> None:
        state, id = self._state, self._state.conversation
        state.read_journal(id)
        self.feed.replay(state.service.conversations.transcript(id) if id else [], state.standing.spent)
