"""The MonitorList and MonitorStop tools."""

import msgspec

from lsp_agent.agent.calls.tool import SHELL_LIMIT, Context, Effects, tool
from lsp_agent.process.job import Job
from lsp_agent.tools.common import NoArguments
from lsp_agent.tools.shell.follow import ending, new_output, with_state
from lsp_agent.tools.shell.launch import jobs_of


class Which(msgspec.Struct):
    id: int


@tool("MonitorList", effects=lambda _: Effects(polls=True), limit=SHELL_LIMIT)
async def monitor_list(args: NoArguments, context: Context) -> str:
    """Lists this conversation's monitors, background commands and terminal sessions."""
    return "\n".join(map(_describe, jobs_of(context).of(context.conversation.id))) or "There are no jobs."


@tool("MonitorStop", effects=lambda args: Effects(f"job {args.id}"), limit=SHELL_LIMIT)
async def monitor_stop(args: Which, context: Context) -> str:
    """Ends a monitor, background command or terminal session, with all that it started."""
    job = jobs_of(context).find(context.conversation.id, args.id)
    await job.stop()
    return with_state(new_output(context, job), ending(job))


def _describe(job: Job) -> str:
    state = "Running." if job.status is None else ending(job)
    if job.status is not None and job.alive:
        state += " What it started still runs."
    return f"{job.name}: {state} Output: {job.output.log.path} "
