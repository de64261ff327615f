"""A subagent's turn, which can do nothing that its parent's cannot."""

from dataclasses import replace

from msgspec.structs import replace as changed

from lsp_agent.agent.calls.catalogue import Catalogue
from lsp_agent.agent.events import Event, Frontend, Question, ToolFinished, ToolOutput, ToolStarted
from lsp_agent.agent.meter import Meter
from lsp_agent.agent.team.isolation import Isolation
from lsp_agent.agent.team.team import Member
from lsp_agent.agent.team.worktree import CopiedView, denying_in_both
from lsp_agent.agent.turn import Turn
from lsp_agent.conversation.journal import Journal
from lsp_agent.models.messages import Notice, Retrying, Usage
from lsp_agent.permissions.decide import Policy

# These are about the user's own conversation.
_LEADS_ONLY = (
    "EnterPlanMode",
    "ExitPlanMode",
    "EnterWorktree",
    "ExitWorktree",
    "Command",
    "ScheduleWakeup",
    "CronCreate",
    "SaveFunction",
)


class ChildTurn(Turn):
    """It edits its parent's draft, unless `isolation` gives it a worktree of its own."""

    def __init__(self, parent: Turn, member: Member, isolation: Isolation | None, journal: Journal) -> None:
        session = isolation.session if isolation else parent.session
        super().__init__(session, journal, _Relay(parent.frontend, member.name), member.name)
        self.parent, self._above, self._profile = parent, parent, member.profile
        self.meter = _LeadsMeter(parent.lead)
        self.conversation.agent = member.name
        self._inherited: Catalogue | None = None
        self._isolation = isolation
        if isolation:
            self.view = CopiedView(session.workspace, parent.view)
        else:
            self.owner, self.view = parent.owner, parent.view

    async def wait_for_files(self) -> None:
        if self._isolation:
            await self._isolation.ready()

    @property
    def catalogue(self) -> Catalogue:
        if (inherited := self._above.catalogue) != self._inherited:  # servers come and go
            self._narrowed = inherited.narrowed(self._profile.tools, [*self._profile.disallowed_tools, *_LEADS_ONLY])
            self._inherited = inherited
        return self._narrowed

    @property
    def planning(self) -> bool:
        return self._profile.read_only or self._above.planning

    @property
    def policy(self) -> Policy:
        above = self._above.policy
        policy = replace(above, mode="plan" if self.planning else above.mode, deny=(*above.deny, *self._profile.deny))
        if self.owner is not self:
            return policy
        own = self.session.policy(read_only=True)
        deny = denying_in_both(policy.deny, self._above.view.workspace.root, self.view.workspace.root)
        return replace(policy, roots=own.roots, own_folders=own.own_folders, deny=tuple(deny))

    @property
    def applies_unasked(self) -> bool:
        """Asked only of a turn with a worktree, which holds none of the user's own files."""
        return not self.planning


class _LeadsMeter(Meter):
    """A subagent's requests count toward the lead's limits, and their cost stands in the lead's journal."""

    def __init__(self, lead: Turn) -> None:
        super().__init__(lead.session.settings, lead.frontend)
        self._lead = lead

    def start_step(self) -> None:
        self._lead.meter.start_step()

    def spend(self, usage: Usage) -> None:
        self._lead.charge(usage)


class _Relay:
    """The user sees a subagent's calls and questions under its name, but not its prose."""

    def __init__(self, frontend: Frontend, name: str) -> None:
        self._frontend, self._name = frontend, name

    def emit(self, event: Event) -> None:
        if isinstance(event, ToolStarted | ToolFinished):
            self._frontend.emit(changed(event, call=f"{self._name}:{event.call}", tool=f"{self._name}: {event.tool}"))
        elif isinstance(event, ToolOutput):
            self._frontend.emit(changed(event, call=f"{self._name}:{event.call}"))
        elif isinstance(event, Notice | Retrying):
            self._frontend.emit(Notice(f"{self._name}: {event.text}"))

    async def ask(self, question: Question) -> str | None:
        return await self._frontend.ask(replace(question, text=f"Agent {self._name}: {question.text}"))
