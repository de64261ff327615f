"""Puts a loop together for a task, and runs it."""

from contextlib import aclosing
from functools import partial

from msgspec.structs import replace

from lsp_agent.agent.events import Frontend, Result
from lsp_agent.agent.gate.gate import Gate
from lsp_agent.agent.loop.loop import Loop, Reviewer, Style
from lsp_agent.agent.loop.reviewers import Checks, Verification
from lsp_agent.agent.loop.styles import OpenTask, QuickAction
from lsp_agent.agent.prompting.briefing import brief
from lsp_agent.agent.session.session import Session
from lsp_agent.agent.task import Task
from lsp_agent.agent.turn.lifecycle import take_turn
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.conversation.history import History
from lsp_agent.conversation.records import Answered, Began, Renamed
from lsp_agent.errors import UsageError
from lsp_agent.models.guests import Guest, find_guest, is_guest
from lsp_agent.models.messages import Model
from lsp_agent.permissions.rules import exact_rule
from lsp_agent.settings.schema import Settings
from lsp_agent.workspace.verdict import Verdict


async def run_task(session: Session, task: Task, frontend: Frontend) -> Result:
    """Has the model or the guest do a task, as the next turn of its conversation."""
    name = session.settings.quick_model if task.quick else None
    if (chosen := name or session.settings.model) and is_guest(chosen):
        from lsp_agent.agent.guests.admission import admit

        guest = find_guest(session.settings, chosen)
        await admit(session, guest, task, frontend)
        return await take_turn(session, task, frontend, partial(_work_with_guest, task, guest))
    model = await session.model(frontend, name)
    return await take_turn(session, task, frontend, partial(work_on, task, model))


async def resume_task(session: Session, id: str, call: str, answer: str, frontend: Frontend) -> Result:
    """Goes on with a turn that was suspended on a question about `call`."""
    history = History(session.store.records(id))
    began = history.turn or Began("")
    for name in began.withheld:
        if getattr(session.settings, name) == getattr(Settings(), name):
            raise UsageError(
                f"The setting `{name}` may hold a secret, so that run did not store it. Set it again, then answer."
            )
    task = Task("", began.title, id, verify=began.verify, deny=history.denied)
    model = await session.model(frontend, began.model)

    async def work(turn: Turn) -> str:
        journal = turn.journal
        if not journal.history.waiting or journal.history.waiting.call_id != call:
            raise UsageError(f"Conversation {id} has been answered already.")
        gate = Gate(turn)
        await _gather_tools(task, model, turn)
        journal.append(Answered(call, answer))
        journal.sync()
        turn.meter.resume_from(journal.history.spending)
        loop = await _loop_for(task, model, turn, gate, _verification(task, turn, gate))
        async with aclosing(gate.runner):
            await loop.run_calls(journal.history.unanswered())
            return await loop.run()

    return await take_turn(session, task, frontend, work)


async def work_on(task: Task, model: Model, turn: Turn) -> str:
    """Runs a task in a turn, and returns the model's answer. The draft and its verdict are the turn's."""
    checkout, gate = turn.draft.checkout, Gate(turn)
    if task.quick:
        checkout.checker.warm([task.quick.path])
    if task.for_small_model and model.reads_slowly:
        task = await task.for_small_model(checkout.checker)
    task = await _with_whole_prompt(task, turn, gate)
    verification = _verification(task, turn, gate)
    loop = await _loop_for(task, model, turn, gate, verification)
    await prepare_request(task, model, turn, verification)
    if not turn.parent:  # a subagent's worktree is soon gone, so only a query is worth indexing it for
        checkout.index.refresh_soon()
    async with aclosing(gate.runner):
        return await loop.run()


async def _work_with_guest(task: Task, guest: Guest, turn: Turn) -> str:
    """Does the same as `work_on`, with another agent in place of our loop."""
    from lsp_agent.agent.guests.briefing import brief_guest
    from lsp_agent.agent.guests.worker import Worker
    from lsp_agent.agent.loop.guest_work import run_guest

    gate, turn.conversation.model = Gate(turn), guest.name
    worker = Worker(turn, gate, guest, await turn.draft.checkout.shadows.get(turn.draft.id))
    task = await _with_whole_prompt(task, turn, gate)
    verification = _verification(task, turn, gate)
    reviewers = _reviewers_for(task, turn, gate, verification)
    if task.name:
        turn.journal.append(Renamed(task.name))
    failure = await verification.objection() if verification else None
    await brief_guest(task, turn, guest.name, failure or "")
    quick = _style_for(task, turn, gate) if task.quick else None
    async with aclosing(gate.runner):
        return await run_guest(turn, worker, quick, reviewers)


async def prepare_request(task: Task, model: Model, turn: Turn, verification: Verification | None = None) -> None:
    """Writes all of the turn's first request to its journal."""
    if task.name:
        turn.journal.append(Renamed(task.name))
    await _gather_tools(task, model, turn)
    if task.force and not turn.scope.catalogue.find(task.force.tool):
        raise UsageError(f"There is no tool `{task.force.tool}` in this task to force.")
    failure = await verification.objection() if verification else None
    await brief(task, turn, model, failure or "")


async def _with_whole_prompt(task: Task, turn: Turn, gate: Gate) -> Task:
    """Runs the hooks for a prompt, and the inline commands in it."""

    async def run(command: str) -> str:
        return (await gate.invoke("Bash", {"command": command}, parent="prompt")).text

    added = "" if task.quick or turn.parent else await gate.hooks.before_task(task.said or task.prompt)
    prompt = await task.template.with_outputs(run) if task.template else task.prompt
    return replace(task, prompt=f"{prompt}\n\n{added}" if added else prompt)


async def _gather_tools(task: Task, model: Model, turn: Turn) -> None:
    turn.conversation.model, turn.conversation.in_loop = model.name, task.repeats
    if not task.quick:
        for provide in turn.scope.catalogue.providers:
            await provide(Gate(turn).context())


def _verification(task: Task, turn: Turn, gate: Gate) -> Verification | None:
    if not task.verify:
        return None
    turn.grants.rules.append(exact_rule("Bash", task.verify))  # the model may run it too
    return Verification(turn, gate, task.verify)


async def _loop_for(task: Task, model: Model, turn: Turn, gate: Gate, verification: Verification | None) -> Loop:
    return Loop(turn, model, gate, _style_for(task, turn, gate), _reviewers_for(task, turn, gate, verification))


def _reviewers_for(task: Task, turn: Turn, gate: Gate, verification: Verification | None) -> list[Reviewer]:
    # Commands in the background and the hooks come first, so that what they change is checked.
    reviewers: list[Reviewer] = [gate.runner] if task.quick or turn.parent else [gate.runner, gate.hooks]
    if task.takes_over:
        from lsp_agent.agent.loop.takeover import Takeover

        reviewers.append(Takeover(turn))
    # A subagent that edits its parent's draft leaves the checking to the parent, since that draft is not finished.
    if not (turn.parent and turn.parent.draft is turn.draft):
        turn.draft.verdict = Verdict()  # the files around the draft may have changed since it was last judged
        reviewers.append(Checks(turn, task))
    if verification:
        reviewers.append(verification)
    return reviewers


def _style_for(task: Task, turn: Turn, gate: Gate) -> Style:
    if task.quick:
        return QuickAction(turn, gate, task.quick, task.reading or task.quick.after)
    return OpenTask(turn)
