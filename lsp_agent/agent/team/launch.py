"""Runs a subagent's turn as a task that its parent's turn owns."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing

from lsp_agent.agent.loop import Loop
from lsp_agent.agent.task import Task, title_of
from lsp_agent.agent.team.child import ChildTurn
from lsp_agent.agent.team.isolation import Isolation
from lsp_agent.agent.team.team import Member, name_of, team_of
from lsp_agent.agent.turn import Turn
from lsp_agent.conversation.records import Ended, Record
from lsp_agent.errors import Refusal, explain

MOST_DEPTH, MOST_AT_ONCE = 3, 16
_ROLE = (
    "You are the agent {name}, working for the agent {parent}, who is not the user. Your last message is your report."
)
_IN_WORKTREE = "Your workspace is now {root}, a copy. Use the files there, whatever folder is named above or below."


def launch(
    parent: Turn, member: Member, prompt: str, *, background: bool, inherited: Sequence[Record] = ()
) -> "asyncio.Task[str]":
    """The task gives the member's report. In the `background`, the parent's conversation is told of it."""
    team = team_of(parent)
    if parent.depth >= MOST_DEPTH or len(team.running) >= MOST_AT_ONCE:
        raise Refusal(f"Agents may be {MOST_DEPTH} deep, and {MOST_AT_ONCE} may run at once. Do it yourself, or wait.")

    async def run() -> str:
        isolation = Isolation(parent, member.conversation) if member.isolated else None
        try:
            member.report = await _work(parent, member, isolation, prompt, inherited)
        except Exception as error:
            member.report = f"Failed: {explain(error)}"
        finally:
            if isolation and isolation.kept:
                member.report += f" Its worktree is kept: {isolation.kept}"
            team.turns.pop(member.name, None)
            team.record(member)
        if background:
            parent.conversation.tell(
                f"The agent {member.name} has ended. Its report, which is not from the user:\n{member.report}"
            )
        return member.report

    member.report = "Stopped."  # unless it gets to its end
    team.record(member)
    team.running[member.name] = task = parent.own(member.name, run())
    task.add_done_callback(lambda _: team.running.pop(member.name))
    return task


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
                isolation.edited = list(turn.whole().draft)
                await turn.put_on_disk()
                turn.session.proposals.path(member.conversation).unlink(missing_ok=True)
        return f"{report}\n\n{await isolation.merge()}"


@asynccontextmanager
async def _child_turn(
    parent: Turn, member: Member, isolation: Isolation | None, inherited: Sequence[Record]
) -> AsyncIterator[ChildTurn]:
    id, session = member.conversation, parent.session
    journal_of = session.store.open if session.store.has(id) else session.store.create
    with session.proposals.claim(id), closing(journal_of(id)) as journal:
        for record in inherited:
            journal.append(record)
        journal.answer_the_rest("The conversation was forked here, and you are the copy.")
        turn = team_of(parent).turns[member.name] = ChildTurn(parent, member, isolation, journal)
        yield turn
        journal.append(Ended("done", ""))


async def _report(turn: Turn, parent: Turn, member: Member, prompt: str, where: str = "") -> str:
    profile = member.profile
    model = await turn.session.model(parent.frontend, profile.model or parent.conversation.model, profile.effort)
    is_first = turn.journal.history.turn is None
    role = [_ROLE.format(name=member.name, parent=name_of(parent)), profile.prompt] if is_first else []
    task = Task("\n\n".join(filter(None, [*role, where, prompt])), title_of(prompt))
    try:
        return await Loop(task, model, turn).run() or "It gave no report."
    finally:
        await turn.end_owned()
