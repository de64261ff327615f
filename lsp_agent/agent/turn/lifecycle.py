"""Starts a turn and ends it. However it ends, it leaves a proposal and a closed journal."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from lsp_agent import storage
from lsp_agent.agent.calls.waiting import Waiting
from lsp_agent.agent.events import Attached, Frontend, Proposed, Result, Started
from lsp_agent.agent.session.checkout import Checkout
from lsp_agent.agent.session.session import Session
from lsp_agent.agent.summary import summarize
from lsp_agent.agent.task import Task
from lsp_agent.agent.turn.draft import ScratchDraft, TaskDraft
from lsp_agent.agent.turn.meter import Meter
from lsp_agent.agent.turn.recorder import Recorder
from lsp_agent.agent.turn.scope import Grants, TaskScope
from lsp_agent.agent.turn.subagents import Subagents
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.agent.weakened import weakened_tests
from lsp_agent.conversation.journal import Journal
from lsp_agent.conversation.records import Ended, Moved, Opened, Status
from lsp_agent.errors import AgentError, ModelError, UsageError, explain
from lsp_agent.permissions.secrets import Secrets
from lsp_agent.process.job import Job
from lsp_agent.process.jobs import Jobs
from lsp_agent.workspace.proposals import Proposal
from lsp_agent.workspace.verdict import Verdict

Work = Callable[[Turn], Awaitable[str]]  # fills the draft, checks it, and returns the answer
Deliver = Callable[[Turn, Proposal, Status], Awaitable[bool]]  # returns whether it applied the proposal

_OUT_OF_REACH = "is out of your reach: a job ends with the run of lsp-agent that began it. Start it again if need be."


async def offer_or_apply(turn: Turn, proposal: Proposal, status: Status) -> bool:
    """Offers a turn's proposal for review, or applies it where the turn succeeded and the mode says so."""
    review = turn.draft.checkout.review
    if proposal.files:
        review.proposals.note_offer(proposal)
    if status != "done":
        return False
    verdict = proposal.verdict or Verdict()
    if turn.session.settings.require_check and (verdict.state == "unchecked" or verdict.has_gaps):
        raise AgentError(
            f"A check is required, but {'; '.join(verdict.unchecked) or 'the files changed while it ran'}."
        )
    if not (turn.scope.applies_unasked and proposal.files):
        return False
    await review.accept_claimed(proposal)
    turn.draft.checkout.shadows.drop_soon(proposal.id)
    return True


async def leave_pending(turn: Turn, proposal: Proposal, status: Status) -> bool:
    """Leaves a pending proposal as it is, as a chat command should."""
    return False


async def take_turn(
    session: Session, task: Task, frontend: Frontend, work: Work, deliver: Deliver = offer_or_apply
) -> Result:
    """Claims the task's conversation, runs `work` as its next turn, and returns how that ended."""
    if session.settings.sandbox:
        from lsp_agent.shadow.confinement.sandbox import require_sandbox

        require_sandbox(session.workspace)
    id, review = task.conversation or storage.new_id(), session.home.review
    await review.recover()
    with review.proposals.claim(id):
        journal = session.store.open(id) if task.conversation else session.store.create(id)
        with closing(journal):
            recorder = Recorder(frontend, journal, session.resource(Secrets).mask_known)
            turn = _open_turn(session, task, journal, recorder)
            try:
                outcome = await _attempt(turn, task, work)
                result = await _conclude(turn, outcome, deliver)
            except Exception as error:
                recorder.end(Result("failed", explain(error), id))
                raise
            finally:
                session.config.denied_in_turns.pop(id, None)
            recorder.end(result)
            with suppress(OSError):  # a full disk, which the result already names
                await _record_end(turn, result, outcome)
    session.conversations.keep(turn.conversation)  # many others may have begun during a long turn
    return result


def scratch_turn(
    session: Session, task: Task, journal: Journal, frontend: Frontend, meter: Meter | None = None
) -> Turn:
    """Makes a turn whose draft is never stored or applied. It starts from the conversation's pending draft."""
    conversation = session.conversations.get(journal.id)
    draft = ScratchDraft(checkout_for(session, journal), _pending(session, journal.id, task.title), frontend)
    scope = TaskScope(session, journal.history, draft, task.read_only, task.force, can_wait=False)
    meter = meter or Meter(session.settings, journal, frontend)
    grants, subagents = Grants(task.allow), Subagents(conversation, frontend)
    return Turn(session, journal, conversation, frontend, draft, scope, grants, meter, subagents)


def checkout_for(session: Session, journal: Journal) -> Checkout:
    """Finds where a conversation works. If its worktree is gone, it goes back to the user's workspace."""
    folder = journal.history.folder
    if folder and Path(folder).is_dir():
        return session.worktree(Path(folder))
    if folder:
        journal.append(Moved(None))
        session.conversations.get(journal.id).tell(f"The worktree is gone. The workspace is {session.workspace.root}.")
    return session.home


def restore_messages(turn: Turn) -> None:
    """Takes over the messages that the last turn left unread. That turn may have run in another process."""
    history, conversation = turn.journal.history, turn.conversation
    here = {job.mark for job in _jobs(turn)}
    lost_jobs = [f"{name} {_OUT_OF_REACH}" for mark, name in history.running.items() if mark not in here]
    unread = () if history.unread == conversation.saved_inbox else history.unread
    for message in (*unread, *lost_jobs):
        if message not in conversation.inbox:
            conversation.tell(message)


class _Outcome(msgspec.Struct, frozen=True):
    status: Status
    text: str
    error: Exception | None = None


def _open_turn(session: Session, task: Task, journal: Journal, frontend: Frontend) -> Turn:
    conversation = session.conversations.get(journal.id)
    title = task.title if session.store.is_saved(journal.id) else "An unsaved conversation"
    draft = TaskDraft(checkout_for(session, journal), _pending(session, journal.id, title), frontend)
    scope = TaskScope(session, journal.history, draft, task.read_only, task.force)
    grants = Grants([*journal.history.rules, *task.allow])
    meter, subagents = Meter(session.settings, journal, frontend), Subagents(conversation, frontend)
    turn = Turn(session, journal, conversation, frontend, draft, scope, grants, meter, subagents)
    restore_messages(turn)
    return turn


def _pending(session: Session, id: str, title: str) -> Proposal:
    return session.home.review.proposals.find(id) or Proposal(id, title, {})


async def _start(turn: Turn, task: Task) -> None:
    """Notes what a rewind needs to come back to this point, and announces the turn."""
    await turn.session.resource(Secrets).refresh()  # before the first event, which holds the prompt, is stored
    now, draft = time.time_ns(), turn.draft.whole().files()
    if draft:
        turn.draft.checkout.review.proposals.save_snapshot(Proposal.of(turn.draft.id, turn.draft.title, draft), now)
    turn.journal.append(Opened(now, bool(draft)))
    turn.deny(task.deny)
    attached = tuple(Attached(each.name, str(each) if isinstance(each, Path) else "") for each in task.attachments)
    turn.frontend.emit(Started(turn.journal.id, task.title, task.said, attached))


async def _attempt(turn: Turn, task: Task, work: Work) -> _Outcome:
    turn.conversation.is_running = True
    try:
        await _start(turn, task)
        return _Outcome("done", await work(turn))
    except Waiting as waiting:
        return _Outcome("waiting", waiting.question)
    except asyncio.CancelledError:
        return _Outcome("cancelled", "Cancelled.")
    except UsageError:
        raise
    except Exception as error:
        return _Outcome("failed", explain(error), error)
    finally:
        await turn.subagents.stop()
        turn.conversation.is_running = False


async def _conclude(turn: Turn, outcome: _Outcome, deliver: Deliver) -> Result:
    """Stores the draft as a proposal, and delivers it."""
    draft, whole = turn.draft, turn.draft.whole()
    verdict = draft.verdict if draft.verdict.revision == whole.revision() else Verdict()
    proposal = draft.save(verdict)
    summary, weakened = summarize(proposal, draft.view.workspace), weakened_tests(whole)
    if summary:
        turn.frontend.emit(Proposed(proposal.id))
        try:
            if await deliver(turn, proposal, outcome.status):
                summary = replace(summary, applied=True)
        except (AgentError, OSError) as error:
            outcome = _Outcome("failed", explain(error), error)
    if outcome.status != "waiting" and not proposal.files:
        draft.discard()
    kind = outcome.error.kind if isinstance(outcome.error, AgentError) else None
    return Result(outcome.status, outcome.text, turn.journal.id, summary, turn.meter.usage, weakened, kind)


async def _record_end(turn: Turn, result: Result, outcome: _Outcome) -> None:
    unread = tuple([await turn.for_model(message) for message in turn.conversation.inbox])
    turn.conversation.saved_inbox = unread
    running = {job.mark: await turn.for_model(job.name) for job in _jobs(turn) if job.alive}
    cause = "" if result.status == "done" else result.text
    turn.journal.append(Ended(result.status, cause, isinstance(outcome.error, ModelError), unread, running))
    turn.journal.sync()


def _jobs(turn: Turn) -> list[Job]:
    jobs = turn.session.home.resources.find(Jobs)
    return jobs.of(turn.journal.id) if jobs else []
