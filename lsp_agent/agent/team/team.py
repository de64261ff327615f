"""A lead conversation's subagents and their shared task list. Both are stored, so they outlive the process."""

import asyncio
from pathlib import Path
from typing import Literal
from weakref import WeakValueDictionary

import msgspec

from lsp_agent import storage
from lsp_agent.agent.gate.context import AgentContext
from lsp_agent.agent.instructions.profiles import Profile
from lsp_agent.errors import Refusal
from lsp_agent.workspace.workspace import Workspace

_VERSION = 1
LEAD = "lead"


class Member(msgspec.Struct):
    """One subagent."""

    name: str
    conversation: str
    profile: Profile
    parent: str = LEAD
    isolated: bool = False
    report: str = ""  # how its last turn ended


class Item(msgspec.Struct, rename="camel"):
    """One task on the shared list."""

    id: str
    subject: str
    description: str = ""
    status: Literal["pending", "in_progress", "completed"] = "pending"
    owner: str | None = None
    blocked_by: list[str] = []


class _Stored(msgspec.Struct):
    members: dict[str, Member] = {}
    items: dict[str, Item] = {}
    items_made: int = 0


class Team:
    """Holds a conversation's subagents and task list. Only the process that has claimed it changes them."""

    def __init__(self, lead: str, path: Path | None) -> None:
        self.lead = lead  # the id of the lead's conversation
        self._path = path
        self._stamp = 0
        self.stored = _Stored()
        self.running: dict[str, asyncio.Task[str]] = {}

    def member(self, name: str) -> Member:
        """Finds a subagent by name. Raises `Refusal`."""
        if name not in self.stored.members:
            raise Refusal(f"There is no agent `{name}`. The agents are: {', '.join(self.stored.members) or 'none'}.")
        return self.stored.members[name]

    def record(self, member: Member) -> None:
        """Adds or updates a subagent, and stores the team."""
        self.stored.members[member.name] = member
        self.save()

    def refresh(self) -> None:
        """Reads the stored team again if another process has changed it."""
        if self._path and self._path.exists() and self._path.stat().st_mtime_ns != self._stamp:
            self.stored, self._stamp = storage.load(self._path, _Stored, _VERSION), self._path.stat().st_mtime_ns

    def save(self) -> None:
        """Stores the team, unless its conversation is not saved."""
        if self._path:
            storage.write_private(self._path, storage.encode(self.stored, _VERSION))
            self._stamp = self._path.stat().st_mtime_ns


class _Teams:
    """A stored team stays in memory only while it is in use."""

    def __init__(self, workspace: Workspace) -> None:
        self._folder = workspace.state / "teams"
        self._by_lead: WeakValueDictionary[str, Team] = WeakValueDictionary()
        self._unsaved: list[Team] = []

    def led_by(self, id: str, *, save: bool) -> Team:
        if not (team := self._by_lead.get(id)):
            team = self._by_lead[id] = Team(id, self._folder / f"{id}.json" if save else None)
            if not save:
                self._unsaved.append(team)
        team.refresh()
        return team

    async def close(self) -> None:
        pass


def team_of(context: AgentContext) -> Team:
    """Returns the team that the calling agent is in."""
    turn = context.turn
    session = turn.session
    return session.resource(_Teams).led_by(turn.lead.journal.id, save=session.settings.save)


def name_of(context: AgentContext) -> str:
    """Returns the calling agent's name in its team."""
    return context.conversation.agent if context.turn.parent else LEAD


def lead_title(context: AgentContext) -> str:
    """Returns what the user's other conversations call this one."""
    journal = context.turn.lead.journal
    return journal.history.name or journal.id


def tell(context: AgentContext, conversation: str, text: str) -> None:
    """Leaves a message for the model of the lead's or a subagent's conversation."""
    context.turn.session.conversations.get(conversation).tell(text)
