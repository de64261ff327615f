"""One task in one conversation."""

from collections.abc import Awaitable, Callable

import msgspec

from lsp_agent.agent.calls.overflow import clamp
from lsp_agent.agent.calls.tool import DEFAULT_LIMIT
from lsp_agent.agent.events import Frontend
from lsp_agent.agent.session.session import Session
from lsp_agent.agent.turn.draft import TaskDraft
from lsp_agent.agent.turn.meter import Meter
from lsp_agent.agent.turn.scope import Grants, Scope
from lsp_agent.agent.turn.subagents import Subagents
from lsp_agent.conversation.journal import Journal
from lsp_agent.conversation.live import Conversation
from lsp_agent.conversation.records import Began, Denied
from lsp_agent.models.messages import UserMessage
from lsp_agent.permissions.secrets import Secrets
from lsp_agent.settings.schema import may_hold_a_secret
from lsp_agent.text.lines import well_formed
from lsp_agent.workspace.view import View

# Something that the model queued for when it stops. It may return more for the model to read.
QueuedStep = Callable[[], Awaitable[str | None]]


class Turn(msgspec.Struct, frozen=True, eq=False):
    """Groups the parts of one task. `lifecycle.py` makes the user's turns, and `team/child.py` a subagent's."""

    session: Session
    journal: Journal
    conversation: Conversation
    frontend: Frontend
    draft: TaskDraft
    scope: Scope
    grants: Grants
    meter: Meter
    subagents: Subagents
    parent: "Turn | None" = None  # for a subagent
    queue: list[QueuedStep] = []

    @property
    def view(self) -> View:
        """The files as this turn sees them."""
        return self.draft.view

    @property
    def lead(self) -> "Turn":
        """The turn that the user started: this one, or the one above all its parents."""
        return self.parent.lead if self.parent else self

    async def begin(
        self, title: str, said: str = "", model: str = "", verify: str | None = None, window: int = 0
    ) -> None:
        """Records the start of the turn, with what another process would need to go on with it."""
        settings, secrets = self.session.settings, self.session.resource(Secrets)
        title, said = [await secrets.mask(text) for text in (title, said)]
        self.journal.answer_the_rest("Not run: the user went on without answering.")
        flags = self.session.config.flags
        withheld = tuple(name for name in flags if may_hold_a_secret(settings, name))
        stored = {name: value for name, value in flags.items() if name not in withheld}
        self.journal.append(Began(title, said, model, stored, settings.context_turns, verify, withheld, window))

    def deny(self, rules: tuple[str, ...]) -> None:
        """Adds deny rules for the rest of the turn. They are stored, since another process may resume it."""
        if rules:
            self.journal.append(Denied(rules))
            self.session.config.denied_in_turns.setdefault(self.lead.journal.id, []).extend(rules)

    async def for_model(self, text: str, limit: int = DEFAULT_LIMIT) -> str:
        """Makes `text` valid Unicode, masks its secrets, and cuts it to `limit` characters."""
        masked = await self.session.resource(Secrets).mask(well_formed(text))
        return clamp(masked, limit, self.session.workspace.state / "overflow", self.journal.id)

    async def tell(self, text: str) -> None:
        """Adds a message for the model to the conversation."""
        self.journal.append(UserMessage(await self.for_model(text)))
