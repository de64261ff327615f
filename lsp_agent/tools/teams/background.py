"""Waiting for, and stopping, what runs in the background: an agent by its name, or a job by its number."""

import asyncio
from typing import Annotated

import msgspec

from lsp_agent.agent.calls.tool import Effects, tool
from lsp_agent.agent.gate.context import AgentContext
from lsp_agent.agent.team.team import LEAD, name_of, team_of
from lsp_agent.errors import Refusal
from lsp_agent.tools.shell.follow import attend
from lsp_agent.tools.shell.launch import jobs_of


class Which(msgspec.Struct):
    task_id: str | int


class Waiting(Which):
    block_ms: Annotated[int, msgspec.Meta(ge=0, le=600_000)] = 0


@tool("TaskOutput", effects=lambda args: Effects(str(args.task_id), polls=args.block_ms > 0))
async def task_output(args: Waiting, context: AgentContext) -> str:
    """Gives a background agent's report or a background job's new output, after waiting up to block_ms for its end."""
    name, team = str(args.task_id), team_of(context)
    if name.isdecimal() and name not in team.stored.members:
        return await attend(context, jobs_of(context).find(context.conversation.id, int(name)), args.block_ms)
    team.member(name)
    if running := team.running.get(name):
        await asyncio.wait([running], timeout=args.block_ms / 1000)
    return f"{name} is still running." if running and not running.done() else team.member(name).report


@tool("TaskStop", effects=lambda args: Effects(str(args.task_id), alone=True))
async def task_stop(args: Which, context: AgentContext) -> str:
    """Stops a background agent, with those that it started, or a background job."""
    name, team = str(args.task_id), team_of(context)
    if name.isdecimal() and name not in team.stored.members:
        return await context.use("MonitorStop", {"id": int(name)})
    if name_of(context) != LEAD and team.member(name).parent != name_of(context):
        raise Refusal("You can only stop an agent that you started.")
    if not (running := team.running.get(team.member(name).name)):
        return f"{name} is not running."
    if not running.cancelling():  # a second time would cut short the keeping of its work
        running.cancel()
    await asyncio.wait([running])
    return f"{name} has stopped.{team.member(name).report.removeprefix('Stopped.')}"
