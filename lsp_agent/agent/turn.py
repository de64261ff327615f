"""One task in one conversation: its journal, its draft, and the proposal that it leaves however it ends."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, closing, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from lsp_agent.agent.calls.catalogue import Catalogue
from lsp_agent.agent.calls.gate import Gate
from lsp_agent.agent.calls.waiting import Waiting
from lsp_agent.agent.events import Checked, Frontend, Proposed, Result, Started
from lsp_agent.agent.meter import Meter
from lsp_agent.agent.summary import summarize
from lsp_agent.agent.task import Force
from lsp_agent.agent.weakened import weakened_tests
from lsp_agent.conversation.journal import Journal
from lsp_agent.conversation.records import Began, Charged, Ended, Moved, Status
from lsp_agent.errors import AgentError, ModelError, UsageError, explain
from lsp_agent.models.messages import Notice, Progress, Usage
from lsp_agent.permissions.decide import Policy
from lsp_agent.permissions.secrets import Secrets
from lsp_agent.process.job import Job
from lsp_agent.process.jobs import Jobs
from lsp_agent.settings.schema import may_hold_a_secret
from lsp_agent.text.lines import count_of, well_formed
from lsp_agent.workspace.proposals import Proposal
from lsp_agent.workspace.slices import reversal_to, texts_of, whole_change
from lsp_agent.workspace.verdict import Verdict
from lsp_agent.workspace.view import View

if TYPE_CHECKING:
    from lsp_agent.agent.session import Session

_OUT_OF_REACH = "is out of your reach: a job ends with the run of lsp-agent that began it. Start it again if need be."


class Turn:
    def __init__(
        self, session: "Session", journal: Journal, frontend: Frontend, title: str, *, scratch: bool = False
    ) -> None:
        """A `scratch` turn's draft is for its caller to take, and is never stored or applied."""
        if (folder := journal.history.folder) and Path(folder).is_dir():
            session = session.in_folder(Path(folder))
        elif folder:
            journal.append(Moved(None))
            session.conversation(journal.id).tell(f"The worktree is gone. The workspace is {session.workspace.root}.")
        self.session, self.journal, self.frontend, self.scratch = session, journal, frontend, scratch
        self.conversation = session.conversation(journal.id)
        self._take_over_news()
        self.meter = Meter(session.settings, frontend)
        self.parent: Turn | None = None  # for a subagent
        self.owner = self  # the turn whose draft this one edits
        self.owned: set[asyncio.Task[str]] = set()  # subagents, which end before it does
        self.read_only = False
        self.ended = False  # its front end may no longer listen
        self.aside = False  # the turn is a chat command, so a pending draft is left as it is
        self.applies_for_commands = False  # the user has said so for the rest of the task
        self.force: Force | None = None
        self.watched: list[Path] = []  # count as the task's files, should a command change them
        # What the model queued for when it stops. Each may give it something more to read.
        self.afterwards: list[Callable[[], Awaitable[str | None]]] = []
        earlier = None if scratch else session.proposals.find(journal.id)
        self.verdict = (earlier.verdict if earlier else None) or Verdict()
        self.title = earlier.title if earlier else title
        self.view = earlier.view(session.workspace) if earlier else View(session.workspace)
        self._applied = earlier.applied if earlier else ()

    @cached_property
    def gate(self) -> Gate:
        return Gate(self)

    @property
    def lead(self) -> "Turn":
        return self.parent.lead if self.parent else self

    @property
    def depth(self) -> int:
        return self.parent.depth + 1 if self.parent else 0

    @property
    def catalogue(self) -> Catalogue:
        return self.session.catalogue.promoted([self.force.tool]) if self.force else self.session.catalogue

    @property
    def planning(self) -> bool:
        stated = self.journal.history.planning
        return self.read_only or (self.session.settings.mode == "plan" if stated is None else stated)

    @property
    def policy(self) -> Policy:
        return self.session.policy(read_only=self.planning, approved=not self.planning)

    @property
    def applies_unasked(self) -> bool:
        return self.session.settings.mode in ("accept-edits", "bypass") and not (self.planning or self.aside)

    async def begin(self, title: str, said: str = "", model: str = "", verify: str | None = None) -> None:
        session = self.session
        title, said = [await session.resource(Secrets).mask(well_formed(text), prompt=True) for text in (title, said)]
        self.journal.answer_the_rest("Not run: the user went on without answering.")
        withheld = tuple(name for name in session.flags if may_hold_a_secret(session.settings, name))
        flags = {name: value for name, value in session.flags.items() if name not in withheld}
        self.journal.append(Began(title, said, model, flags, session.settings.context_turns, verify, withheld))

    async def wait_for_files(self) -> None:
        """Until tools can see the workspace. Only a subagent's worktree takes any time."""

    def charge(self, usage: Usage) -> None:
        """For what a tool or a subagent spent, which no reply in the journal shows."""
        self.meter.spend(usage)
        self.journal.append(Charged(usage))

    def own(self, agent: str, work: Coroutine[Any, Any, str]) -> "asyncio.Task[str]":
        self.owned.add(task := asyncio.create_task(work, name=agent))
        task.add_done_callback(self.owned.discard)
        return task

    async def wait_for_owned(self) -> None:
        """Until they have all ended, or there is news."""
        while self.owned and not self.conversation.inbox:
            self.frontend.emit(Progress(f"Waiting for {count_of(len(self.owned), 'agent')}"))
            news: asyncio.Task[Any] = asyncio.create_task(self.conversation.news.wait())
            try:
                await asyncio.wait([news, *self.owned], return_when=asyncio.FIRST_COMPLETED)
            finally:
                news.cancel()

    async def end_owned(self) -> None:
        """Stops the agents that are still in the background, and tells the user and the model."""
        stopped = sorted(task.get_name() for task in self.owned if not task.cancelling() and task.cancel())
        await asyncio.gather(*self.owned, return_exceptions=True)
        for agent in stopped:
            fate = f"The agent {agent} was stopped before it had finished, since the turn ended."
            self.frontend.emit(Notice(fate))
            self.conversation.tell(f"{fate} SendMessage sets it going again.")

    def move_to(self, folder: Path | None) -> None:
        """Goes on in a worktree, or in the user's workspace again, with an empty draft."""
        self.journal.append(Moved(str(folder) if folder else None))
        self.session = self.session.in_folder(folder) if folder else self.session.home
        self.view, self._applied = View(self.session.workspace), ()

    def whole(self) -> View:
        """All that the task has changed, whether or not a command needed it applied."""
        return whole_change(self.view, self._applied)

    def keep(self, verdict: Verdict | None = None) -> Proposal:
        """Stores the draft. With a verdict, it is on show for review."""
        proposal = replace(Proposal.of(self.journal.id, self.title, self.view.draft, verdict), applied=self._applied)
        if not self.scratch:
            self.session.proposals.save(proposal)
        return proposal

    async def check(self) -> bool:
        """Makes the verdict. False if there is nothing new to judge."""
        whole = self.whole()
        if not whole.files() or whole.revision() == self.verdict.revision:
            return False
        self.frontend.emit(Progress("Checking"))
        self.verdict = await self.session.checker.check(whole)
        self.frontend.emit(Checked(self.verdict))
        return True

    async def put_on_disk(self) -> None:
        """Applies the draft as a slice of the task, and has the task's files saved."""
        try:
            if self.view.files():
                await self.session.review.accept_claimed(self.keep(), more_to_come=True)
        finally:
            if stored := self.session.proposals.find(self.journal.id):
                self.view.draft, self._applied = stored.view(self.session.workspace).draft, stored.applied
        await self.session.review.save(list(self.whole().draft))

    @asynccontextmanager
    async def counting_changes(self) -> AsyncIterator[None]:
        """What a command does to the task's files is part of the task's change, and so of its verdict."""
        workspace = self.session.workspace
        paths = {*self.whole().draft, *self.watched} - workspace.buffers.keys()  # a buffer may change by typing
        before = await asyncio.to_thread(texts_of, workspace, paths) if paths else {}
        try:
            yield
        finally:
            if before and (back := await asyncio.to_thread(reversal_to, workspace, before)):
                self._applied = (*self._applied, back)

    async def carry_out(self, work: Callable[["Turn"], Awaitable[str]], title: str, prompt: str) -> Result:
        """`work` fills the draft, checks it, and returns the answer."""
        self.frontend.emit(Started(self.journal.id, well_formed(title), well_formed(prompt)))
        status: Status = "done"
        model_failed = False
        with closing(self.journal):
            try:
                text = await work(self)
            except Waiting as waiting:
                status, text = "waiting", waiting.question
            except asyncio.CancelledError:
                status, text = "cancelled", "Cancelled."
            except UsageError:
                raise
            except Exception as error:
                status, text, model_failed = "failed", explain(error), isinstance(error, ModelError)
            finally:
                await self.end_owned()
                self.ended = True
            result = await self._conclude(status, well_formed(text))
            with suppress(OSError):  # a full disk, which the result already names
                unread = tuple([await self.gate.outgoing(news) for news in self.conversation.lasting_news()])
                self.conversation.saved_news = unread
                running = {job.mark: await self.gate.outgoing(job.name) for job in self._jobs() if job.alive}
                cause = "" if result.status == "done" else result.text
                self.journal.append(Ended(result.status, cause, model_failed, unread, running))
                self.journal.sync()
        return result

    def _take_over_news(self) -> None:
        """From the last turn, which may have been in another process."""
        history, here = self.journal.history, {job.mark for job in self._jobs()}
        lost = (f"{name} {_OUT_OF_REACH}" for mark, name in history.running.items() if mark not in here)
        unread = () if history.unread == self.conversation.saved_news else history.unread
        for news in (*unread, *lost):
            if news not in self.conversation.inbox:
                self.conversation.tell(news)

    def _jobs(self) -> list[Job]:
        jobs = self.session.resource_if_made(Jobs)
        return jobs.of(self.journal.id) if jobs else []

    async def _conclude(self, status: Status, text: str) -> Result:
        whole = self.whole()
        verdict = self.verdict if self.verdict.revision == whole.revision() else Verdict()
        self.view.draft = self.view.files()
        proposal = self.keep(verdict)
        summary, weakened = summarize(proposal, self.session.workspace), weakened_tests(whole)
        if summary:
            self.frontend.emit(Proposed(proposal.id))
        if summary and proposal.files and not self.aside:
            self.session.proposals.note_offer(proposal)
        if summary and status == "done" and not self.aside:
            try:
                if self.session.settings.require_check:
                    _require_checked(verdict)
                if self.applies_unasked and proposal.files:
                    await self.session.review.accept_claimed(proposal)
                    summary = replace(summary, applied=True)
            except (AgentError, OSError) as error:
                status, text = "failed", explain(error)
        if status != "waiting" and not proposal.files:
            self._applied = ()
            self.keep()
        return Result(status, text, self.journal.id, summary, self.meter.usage, weakened)


def _require_checked(verdict: Verdict) -> None:
    if verdict.state == "unchecked" or verdict.has_gaps:
        raise AgentError(f"A check is required, but {'; '.join(verdict.unchecked) or 'the files changed under it'}.")
