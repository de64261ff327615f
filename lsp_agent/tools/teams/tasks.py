"""The task list that a lead and its agents share. Nothing here waits, so no two can claim one task."""

from graphlib import CycleError, TopologicalSorter
from typing import Literal

import msgspec
from msgspec.structs import replace

from lsp_agent.agent.calls.tool import Effects, tool
from lsp_agent.agent.gate.context import AgentContext
from lsp_agent.agent.team.team import LEAD, Item, Team, name_of, team_of
from lsp_agent.errors import Refusal
from lsp_agent.tools.common import NoArguments

Id = str | int


class New(msgspec.Struct):
    subject: str
    description: str = ""


class Which(msgspec.Struct, rename="camel"):
    task_id: Id


class Update(Which, rename="camel"):
    status: Literal["pending", "in_progress", "completed", "deleted"] | None = None
    owner: str | None = None
    subject: str | None = None
    description: str | None = None
    blocks: list[Id] = []
    blocked_by: list[Id] = []
    add_blocks: list[Id] = []
    add_blocked_by: list[Id] = []


@tool("TaskCreate", effects=lambda args: Effects(args.subject, alone=True))
async def task_create(args: New, context: AgentContext) -> str:
    """Adds a task to the list that you share with the other agents."""
    team = team_of(context)
    team.stored.items_made += 1
    id = str(team.stored.items_made)
    team.stored.items[id] = Item(id, args.subject, args.description)
    team.save()
    return f"Made task {id}."


@tool("TaskList", effects=lambda _: Effects())
async def task_list(args: NoArguments, context: AgentContext) -> str:
    """Lists the shared tasks, with their status, owner and what blocks them."""
    team = team_of(context)
    return "\n".join(_line(team, item) for item in team.stored.items.values()) or "There are no tasks."


@tool("TaskGet", effects=lambda args: Effects(str(args.task_id)))
async def task_get(args: Which, context: AgentContext) -> str:
    """Gives one shared task in full."""
    team = team_of(context)
    item = _item(team, args.task_id)
    blocks = [other.id for other in team.stored.items.values() if item.id in other.blocked_by]
    lines = [_line(team, item), f"It blocks {', '.join(blocks)}." if blocks else "", item.description]
    return "\n".join(filter(None, lines))


@tool("TaskUpdate", effects=lambda args: Effects(str(args.task_id), alone=True))
async def task_update(args: Update, context: AgentContext) -> str:
    """Changes a shared task. Setting it in_progress claims it for you, unless it is another's or is blocked. An empty
    owner gives it up. blocks and blockedBy add dependencies."""
    team = team_of(context)
    item = _item(team, args.task_id)
    owner = _new_owner(item, args, name_of(context), lead=name_of(context) == LEAD)
    edges = {id: list(other.blocked_by) for id, other in team.stored.items.items()}
    edges[item.id] += (_item(team, id).id for id in args.blocked_by + args.add_blocked_by)
    for id in args.blocks + args.add_blocks:
        edges[_item(team, id).id].append(item.id)
    try:
        TopologicalSorter(edges).prepare()
    except CycleError as cycle:
        raise Refusal(f"That would make a cycle: {' blocks '.join(cycle.args[1])}. Nothing was changed.") from None
    if args.status == "in_progress" and (waits := _unfinished(team, edges[item.id])):
        raise Refusal(f"Task {item.id} is blocked by {', '.join(waits)}. Nothing was changed.")
    if args.status == "deleted":
        del team.stored.items[item.id]
    else:
        given = {"status": args.status, "subject": args.subject, "description": args.description}
        team.stored.items[item.id] = replace(item, owner=owner, **{key: v for key, v in given.items() if v is not None})
    for id, each in team.stored.items.items():
        each.blocked_by = [other for other in dict.fromkeys(edges[id]) if other in team.stored.items]
    team.save()
    return _line(team, team.stored.items[item.id]) if item.id in team.stored.items else f"Deleted task {item.id}."


def _new_owner(item: Item, args: Update, me: str, *, lead: bool) -> str | None:
    """Returns a task's owner after an update.

    Its owner or the lead may give a task up. Nobody may take it from another.
    """
    wanted = item.owner
    if args.owner is not None:
        wanted = args.owner
    elif args.status == "in_progress" and not (lead and item.owner):
        wanted = me
    may_release = (lead and not wanted) or item.owner == me
    if item.owner and not may_release and (wanted != item.owner or (args.status and not lead)):
        raise Refusal(f"Task {item.id} belongs to {item.owner}. Take another.")
    return wanted or None


def _item(team: Team, id: Id) -> Item:
    if (key := str(id).removeprefix("#")) not in team.stored.items:
        raise Refusal(f"There is no task {id}. TaskList lists them.")
    return team.stored.items[key]


def _unfinished(team: Team, ids: list[str]) -> list[str]:
    return [id for id in ids if team.stored.items[id].status != "completed"]


def _line(team: Team, item: Item) -> str:
    waits = _unfinished(team, item.blocked_by)
    notes: list[str] = [item.status]
    if item.owner:
        notes.append(f"owner {item.owner}")
    if waits:
        notes.append(f"blocked by {', '.join(waits)}")
    return f"{item.id}. {item.subject} [{'; '.join(notes)}]"
