import asyncio
import itertools
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from lsp_agent.agent.calls.tool import Effects, tool
from lsp_agent.agent.gate.context import AgentContext
from lsp_agent.agent.instructions.profiles import Profile, find_profile
from lsp_agent.agent.task import title_of
from lsp_agent.agent.team.launch import launch
from lsp_agent.agent.team.team import LEAD, Member, name_of, team_of
from lsp_agent.conversation.history import History
from lsp_agent.conversation.records import Record
from lsp_agent.errors import Refusal
from lsp_agent.models.messages import AssistantMessage, Usage
from lsp_agent.settings.schema import Reasoning


class Arguments(msgspec.Struct):
    prompt: Annotated[str, msgspec.Meta(min_length=1)]
    name: Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9][\w-]{0,39}$")] | None = None
    subagent_type: Annotated[str, msgspec.Meta(description="A profile; explore only reads; fork sees all this")] = ""
    model: Annotated[str, msgspec.Meta(description="PROVIDER/ID")] = ""
    effort: Reasoning | None = None
    allowed_tools: list[str] | None = None
    background: bool = False
    run_in_background: bool = False
    isolation: Literal["worktree"] | None = None


@tool("Agent", effects=lambda args: Effects(title_of(args.prompt)))
async def agent(args: Arguments, context: AgentContext) -> str:
    """Gives a task to a subagent, which sees only your prompt and returns a report. Several in one reply run together.
    It edits your draft; with isolation, a git worktree of its own, which is merged when it ends. In the background,
    its report comes as a message. SendMessage reaches it later by its name."""
    team = team_of(context)
    profile = _profile(args, context)
    if profile.model and profile.model.partition("/")[0] != context.conversation.model.partition("/")[0]:
        await context.permit(Effects(f"on {profile.model}", acts=True))  # the project's text would go somewhere new
    taken = {LEAD, *team.stored.members}
    name = args.name or next(name for number in itertools.count(1) if (name := f"agent-{number}") not in taken)
    if name in taken:
        raise Refusal(f"The name `{name}` is taken. Choose another, or reach that agent with SendMessage.")
    member = Member(name, f"{team.lead}_{name}", profile, name_of(context), args.isolation is not None)
    background = args.background or args.run_in_background
    inherited = _transcript(context.history) if args.subagent_type.casefold() == "fork" else []
    running = launch(context, member, args.prompt, background=background, inherited=inherited)
    if background:
        return f"The agent {name} has started."
    try:
        await asyncio.wait([running])  # unlike awaiting it, this lets the lead stop it without stopping us
    finally:
        if not running.cancelling():
            running.cancel()
    return f"The agent {name} reports:\n{member.report}"


def _transcript(history: History) -> list[Record]:
    """Copies a conversation for a fork, without its cost, which the parent has counted."""
    messages = [replace(m, usage=Usage()) if isinstance(m, AssistantMessage) else m for m in history.messages]
    return [*filter(None, [history.prefix]), *messages]


def _profile(args: Arguments, context: AgentContext) -> Profile:
    profile = find_profile(args.subagent_type or "general-purpose", context.home.root)
    tools = profile.tools
    if args.allowed_tools is not None:
        meant = context.catalogue.meant
        tools = tuple(meant(args.allowed_tools) if tools is None else meant(args.allowed_tools) & meant(tools))
    return replace(profile, model=args.model or profile.model, effort=args.effort or profile.effort, tools=tools)
