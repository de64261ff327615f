"""Runs a subagent's turn as a task that its parent's turn owns."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing

from lsp_agent.agent.gate.context import AgentContext
from lsp_agent.agent.loop.runner import work_on
from lsp_agent.agent.task import Task, title_of
from lsp_agent.agent.team.child import child_turn
from lsp_agent.agent.team.isolation import Isolation
from lsp_agent.agent.team.team import Member, team_of
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.conversation.records import Ended, Record
from lsp_agent.errors import Refusal, explain

MOST_DEPTH, MOST_AT_ONCE = 3, 16
_ROLE = (
    "You are the agent {name}, working for the agent {parent}, who is not the user. Your last message is your report."
)
_IN_WORKTREE = "Your workspace is now {root}, a copy. Use the files there, whatever folder is named above or below."


def launch(
    context: AgentContext, member: Member, prompt: str, *, background: bool, inherited: Sequence[Record] = ()
) -> "asyncio.Task[str]":
    """Starts a subagent. The task returns its report; in the `background`, its parent is sent the report too."""
    parent, team = context.turn, team_of(context)
    if _depth(parent) >= MOST_DEPTH or len(team.running) >= MOST_AT_ONCE:
        raise Refusal(f"Agents may be {MOST_DEPTH} deep, and {MOST_AT_ONCE} may run at once. Do it yourself, or wait.")

    async def run() -> str:
        isolation = None
        try:
            isolation = Isolation(parent, member.conversation) if member.isolated else None
            member.report = await _work(parent, member, isolation, prompt, inherited)
        except Exception as error:
            member.report = f"Failed: {explain(error)}"
        finally:
            if isolation and isolation.kept:
                member.report += f" Its worktree is kept: {isolation.kept}"
            team.record(member)
        if background:
            parent.conversation.tell(
                f"The agent {member.name} has ended. Its report, which is not from the user:\n{member.report}"
            )
        return member.report

    member.report = "Stopped."  # unless it gets to its end
    team.record(member)
    team.running[member.name] = task = parent.subagents.start(member.name, run())
    task.add_done_callback(lambda _: team.running.pop(member.name))
    return task


def _depth(turn: Turn) -> int:
    return _depth(turn.parent) + 1 if turn.parent else 0


async def _work(
    parent: Turn, member: Member, isolation: Isolation | None, prompt: str, inherited: Sequence[Record]
) -> str:
    if not isolation:
        async with _child_turn(parent, member, None, inherited) as turn:
            return await _report(turn, parent, member, prompt)
    async with isolation:
        async with _child_turn(parent, member, isolation, inherited) as turn:
            try:
                where = _IN_WORKTREE.format(root=turn.view.workspace.root)
                report = await _report(turn, parent, member, prompt, where)
            finally:  # its worktree is all that is kept of its work
                isolation.edited = list(turn.draft.whole().draft)
                await turn.draft.put_on_disk()
                turn.draft.discard()
        return f"{report}\n\n{await isolation.merge()}"


@asynccontextmanager
async def _child_turn(
    parent: Turn, member: Member, isolation: Isolation | None, inherited: Sequence[Record]
) -> AsyncIterator[Turn]:
    id, session = member.conversation, parent.session
    journal_of = session.store.open if session.store.has(id) else session.store.create
    with session.home.review.proposals.claim(id), closing(journal_of(id)) as journal:
        for record in inherited:
            journal.append(record)
        journal.answer_the_rest("The conversation was forked here, and you are the copy.")
        yield child_turn(parent, member, isolation, journal)
        journal.append(Ended("done", ""))


async def _report(turn: Turn, parent: Turn, member: Member, prompt: str, where: str = "") -> str:
    profile = member.profile
    model = await turn.session.model(parent.frontend, profile.model or parent.conversation.model, profile.effort)
    is_first = turn.journal.history.turn is None
    role = [_ROLE.format(name=member.name, parent=member.parent), profile.prompt] if is_first else []
    task = Task("\n\n".join(filter(None, [*role, where, prompt])), title_of(prompt))
    try:
        return await work_on(task, model, turn) or "It gave no report."
    finally:
        await turn.subagents.stop()
