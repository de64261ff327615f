import os
import time
from typing import Annotated

import msgspec
from msgspec.structs import replace

from lsp_agent.agent.calls.tool import Context, Effects, tool
from lsp_agent.errors import Refusal
from lsp_agent.models.messages import Notice
from lsp_agent.tools.common import NoArguments
from lsp_agent.tools.schedules.jobs import Job, Store, next_time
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
async def cron_create(args: New, context: Context) -> str:
    """Schedules a prompt, which runs unattended in a new conversation. Its changes wait for the user's review."""
    session = context.session.home
    if len(_jobs(context)) >= _MOST:
        raise Refusal(f"This workspace has {_MOST} scheduled prompts already. Delete one first.")
    settings = replace(session.settings, allow=context.turn.policy.allow, model=context.conversation.model)
    job = Job(
        id=os.urandom(4).hex(),
        cron=args.cron,
        prompt=args.prompt,
        recurring=args.recurring,
        due=next_time(args.cron, time.time()),
        root=str(session.workspace.root),
        settings=msgspec.to_builtins(settings),
        trusted=session.workspace.trusted,
        standing=standing_rules(session.workspace.root),
    )

    def pass_on(text: str) -> None:
        context.frontend.emit(Notice(text))
        context.conversation.tell(as_message("a scheduled run", text))

    if not args.durable:
        session.resource(TransientJobs).add(job, pass_on)
        return f"{job}\nIt ends with this process."
    Store().put(job)
    return f"{job}\nIt runs while `lsp-agent cron daemon` does."


@tool("CronList", effects=lambda _: Effects())
async def cron_list(args: NoArguments, context: Context) -> str:
    """Lists this workspace's scheduled prompts."""
    return "\n".join(map(str, _jobs(context))) or "No prompt is scheduled."


@tool("CronDelete", effects=lambda args: Effects(args.id, acts=True))
async def cron_delete(args: Which, context: Context) -> str:
    """Deletes a scheduled prompt."""
    if args.id not in [job.id for job in _jobs(context)]:
        raise Refusal(f"There is no scheduled prompt {args.id} here. CronList lists them.")
    if not context.session.resource(TransientJobs).jobs.pop(args.id, None):
        Store().delete(args.id)
    return f"Deleted {args.id}."


def _jobs(context: Context) -> list[Job]:
    root = str(context.session.home.workspace.root)
    return [*(job for job in Store().all() if job.root == root), *context.session.resource(TransientJobs).jobs.values()]
