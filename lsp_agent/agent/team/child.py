"""A subagent's turn, which can do nothing that its parent's cannot."""

from msgspec.structs import replace

from lsp_agent.agent.calls.catalogue import Catalogue
from lsp_agent.agent.events import Event, Frontend, ToolFinished, ToolOutput, ToolStarted
from lsp_agent.agent.instructions.profiles import Profile
from lsp_agent.agent.questions import Answer, Question
from lsp_agent.agent.team.isolation import Isolation
from lsp_agent.agent.team.team import Member
from lsp_agent.agent.turn.draft import TaskDraft
from lsp_agent.agent.turn.lifecycle import restore_messages
from lsp_agent.agent.turn.meter import SubagentMeter
from lsp_agent.agent.turn.subagents import Subagents
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.conversation.history import History
from lsp_agent.conversation.journal import Journal
from lsp_agent.models.messages import Notice, Retrying
from lsp_agent.permissions.decide import Policy
from lsp_agent.permissions.rules import covering_both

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


def child_turn(parent: Turn, member: Member, isolation: Isolation | None, journal: Journal) -> Turn:
    """Makes a subagent's turn. It edits its parent's draft, unless `isolation` gives it a worktree of its own."""
    session, frontend = parent.session, _Relay(parent.frontend, member.name)
    conversation = session.conversations.get(journal.id)
    conversation.agent = member.name
    draft = isolation.draft(journal.id, member.name, frontend) if isolation else parent.draft
    scope = _ChildScope(parent, member.profile, draft, journal.history)
    meter, subagents = SubagentMeter(parent.meter), Subagents(conversation, frontend)
    turn = Turn(session, journal, conversation, frontend, draft, scope, parent.grants, meter, subagents, parent)
    restore_messages(turn)
    return turn


class _ChildScope:
    """What the parent may do, less what the subagent's profile takes away."""

    force = None
    read_only = False
    can_wait = False

    def __init__(self, parent: Turn, profile: Profile, draft: TaskDraft, history: History) -> None:
        self._parent, self._profile, self._draft, self._history = parent, profile, draft, history
        self._inherited: Catalogue | None = None
        self._narrowed = parent.scope.catalogue

    @property
    def catalogue(self) -> Catalogue:
        if (inherited := self._parent.scope.catalogue) != self._inherited:  # servers come and go
            self._narrowed = inherited.narrowed(self._profile.tools, [*self._profile.disallowed_tools, *_LEADS_ONLY])
            self._inherited = inherited
        return self._narrowed

    @property
    def planning(self) -> bool:
        return self._profile.read_only or self._parent.scope.planning

    @property
    def policy(self) -> Policy:
        above = self._parent.scope.policy
        deny = (*above.deny, *self._profile.deny, *self._history.denied)
        policy = replace(above, mode="plan" if self.planning else above.mode, deny=deny)
        if not self._has_worktree:
            return policy
        own = self._draft.checkout.policy()
        source, copy = self._parent.view.workspace.root, self._draft.view.workspace.root
        ask, deny = (tuple(covering_both(rules, source, copy)) for rules in (policy.ask, policy.deny))
        return replace(policy, roots=own.roots, own_folders=own.own_folders, ask=ask, deny=deny)

    @property
    def applies_unasked(self) -> bool:
        if self._has_worktree:  # which holds none of the user's own files
            return not self.planning
        return self._parent.scope.applies_unasked

    @property
    def _has_worktree(self) -> bool:
        return self._draft is not self._parent.draft


class _Relay:
    """Shows the user a subagent's calls and questions under its name, but not its prose."""

    def __init__(self, frontend: Frontend, name: str) -> None:
        self._frontend, self._name = frontend, name

    def emit(self, event: Event) -> None:
        if isinstance(event, ToolStarted | ToolFinished):
            self._frontend.emit(replace(event, call=f"{self._name}:{event.call}", tool=f"{self._name}: {event.tool}"))
        elif isinstance(event, ToolOutput):
            self._frontend.emit(replace(event, call=f"{self._name}:{event.call}"))
        elif isinstance(event, Notice | Retrying):
            self._frontend.emit(Notice(f"{self._name}: {event.text}"))

    async def ask(self, question: Question) -> Answer:
        call = f"{self._name}:{question.call}" if question.call else ""
        text, short_text = (f"Agent {self._name}: {each}" for each in (question.text, question.short_text))
        reason = question.reason and f"Agent {self._name} asks. {question.reason}"
        return await self._frontend.ask(replace(question, text=text, short_text=short_text, reason=reason, call=call))
