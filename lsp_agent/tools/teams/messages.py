from typing import Annotated

import msgspec

from lsp_agent.agent.calls.tool import Effects, tool
from lsp_agent.agent.gate.context import AgentContext
from lsp_agent.agent.team.launch import launch
from lsp_agent.agent.team.team import LEAD, lead_title, name_of, team_of, tell
from lsp_agent.errors import Refusal
from lsp_agent.tools.common import NoArguments
from lsp_agent.tools.teams.peers import Peers, as_message


class Message(msgspec.Struct):
    to: str
    message: Annotated[str, msgspec.Meta(min_length=1, max_length=100_000)]


@tool("ListPeers", effects=lambda _: Effects())
async def list_peers(args: NoArguments, context: AgentContext) -> str:
    """Lists whom SendMessage can reach: the lead, the other agents, and the user's other live named conversations."""
    team, me = team_of(context), name_of(context)
    names = [name for name in (LEAD, *team.stored.members) if name != me]
    lines = [f"{name}: {'running' if name == LEAD or name in team.running else 'idle'}" for name in names]
    others = context.resource(Peers).others(team.lead)
    return "\n".join(lines + [f"{p.name}: conversation {p.id}, in {p.root}" for p in others]) or "There is nobody else."


@tool("SendMessage", effects=lambda args: Effects(f"{args.to}: {args.message}", alone=True))
async def send_message(args: Message, context: AgentContext) -> str:
    """Sends a message to the lead, another agent or another conversation. An idle agent of yours takes it up as a new
    task, and its report comes back as a message."""
    team, me = team_of(context), name_of(context)
    text = as_message(f"the agent {me}", args.message)
    if args.to == me:
        raise Refusal("That is you.")
    if args.to == LEAD:
        tell(context, team.lead, text)
    elif member := team.stored.members.get(args.to):
        if args.to not in team.running and member.parent == me:
            launch(context, member, text, background=True)
            return f"{args.to} has taken it up. Its report will come as a message."
        tell(context, member.conversation, text)
        return (
            "Sent." if args.to in team.running else f"{args.to} is idle, and will read it when it is next given work."
        )
    else:
        peers = context.resource(Peers)
        peer = peers.find(args.to, team.lead)
        await context.permit(Effects(f"{peer.name}: {args.message}", acts=True))  # it may be allowed more than we are
        peers.send(peer, f"the conversation {lead_title(context)}", args.message)
    return "Sent."
