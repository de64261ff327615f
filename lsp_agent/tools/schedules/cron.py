import os
import time
from typing import Annotated

import msgspec
from msgspec.structs import replace

from lsp_agent.agent.calls.tool import Effects, tool
from lsp_agent.agent.gate.context import AgentContext
from lsp_agent.errors import Refusal
from lsp_agent.models.messages import Notice
from lsp_agent.tools.common import NoArguments
from lsp_agent.tools.schedules.jobs import ScheduledPrompt, ScheduleStore, next_time
from lsp_agent.tools.schedules.unattended import TransientJobs, standing_rules
from lsp_agent.tools.teams.peers import as_message

_MOST = 50


class New(msgspec.Struct):
    cron: Annotated[str, msgspec.Meta(description="Five fields, in the user's local time")]
    prompt: Annotated[str, msgspec.Meta(min_length=1)]
    recurring: bool = True
    durable: Annotated[bool, msgspec.Meta(description="False ends it with this process")] = True


class Which(msgspec.Struct):
    id: str


def _creation(args: New) -> Effects:
    next_time(args.cron, time.time())  # refused before anyone is asked
    return Effects(f"{args.cron}{'' if args.recurring else ', once'}: {args.prompt}", acts=True)


@tool("CronCreate", effects=_creation)
async def cron_create(args: New, context: AgentContext) -> str:
    """Schedules a prompt, which runs unattended in a new conversation. Its changes wait for the user's review."""
    home = context.home
    if len(_jobs(context)) >= _MOST:
        raise Refusal(f"This workspace has {_MOST} scheduled prompts already. Delete one first.")
    settings = replace(context.settings, allow=context.gate.policy.allow, model=context.conversation.model)
    job = ScheduledPrompt(
        id=os.urandom(4).hex(),
        cron=args.cron,
        prompt=args.prompt,
        recurring=args.recurring,
        due=next_time(args.cron, time.time()),
        root=str(home.root),
        settings=msgspec.to_builtins(settings),
        trusted=home.trusted,
        standing=standing_rules(home.root),
    )

    def pass_on(text: str) -> None:
        context.frontend.emit(Notice(text))
        context.conversation.tell(as_message("a scheduled run", text))

    if not args.durable:
        context.resource(TransientJobs).add(job, context.built_in_tools, pass_on)
        return f"{job}\nIt ends with this process."
    ScheduleStore().put(job)
    return f"{job}\nIt runs while `lsp-agent cron daemon` does."


@tool("CronList", effects=lambda _: Effects())
async def cron_list(args: NoArguments, context: AgentContext) -> str:
    """Lists this workspace's scheduled prompts."""
    return "\n".join(map(str, _jobs(context))) or "No prompt is scheduled."


@tool("CronDelete", effects=lambda args: Effects(args.id, acts=True))
async def cron_delete(args: Which, context: AgentContext) -> str:
    """Deletes a scheduled prompt."""
    if args.id not in [job.id for job in _jobs(context)]:
        raise Refusal(f"There is no scheduled prompt {args.id} here. CronList lists them.")
    if not context.resource(TransientJobs).jobs.pop(args.id, None):
        ScheduleStore().delete(args.id)
    return f"Deleted {args.id}."


def _jobs(context: AgentContext) -> list[ScheduledPrompt]:
    root = str(context.home.root)
    return [*(job for job in ScheduleStore().all() if job.root == root), *context.resource(TransientJobs).jobs.values()]
