"""What a task has spent, and the one place where its limits are checked."""

from lsp_agent.agent.events import Frontend, Spent
from lsp_agent.conversation.journal import Journal
from lsp_agent.conversation.records import Charged
from lsp_agent.conversation.usage import total
from lsp_agent.errors import AgentError
from lsp_agent.models.messages import Notice, Usage
from lsp_agent.settings.schema import Settings


class LimitReached(AgentError):
    """The task has used up its steps or its budget."""


class Meter:
    """Counts the requests and the cost of a task, with those of its tools and subagents."""

    def __init__(self, settings: Settings, journal: Journal, frontend: Frontend) -> None:
        self._settings, self._journal, self._frontend = settings, journal, frontend
        self._steps = 0
        self._warned = False
        self._earlier = Usage()
        self.usage = Usage()

    def resume_from(self, requests: list[Usage]) -> None:
        """Counts what a turn spent before it was suspended toward its limits."""
        self._steps, self._earlier = len(requests), total(requests)

    def start_step(self) -> None:
        """Counts a request that is about to be made. Raises `LimitReached` if there may be no more."""
        most, cost = self._settings.max_cost, total([self._earlier, self.usage]).cost
        if self._steps >= self._settings.max_steps:
            raise LimitReached(f"Stopped after {self._steps} steps. Resume the conversation, or raise `max_steps`.")
        if most is not None and cost is not None and cost >= most:
            raise LimitReached(f"Stopped after spending ${cost:.4f}. Resume the conversation, or raise `max_cost`.")
        self._steps += 1

    def charge(self, usage: Usage) -> None:
        """Counts and records a cost that no reply in the task's journal shows, such as a tool's."""
        self.spend(usage)
        self._journal.append(Charged(usage))

    def spend(self, usage: Usage) -> None:
        """Counts a request whose reply stands in the journal."""
        if self._settings.max_cost is not None and usage.cost is None and not self._warned:
            self._warned = True
            self._frontend.emit(Notice("This model's price is not known, so only `max_steps` limits the run."))
        self.usage = total([self.usage, usage])
        self._frontend.emit(Spent(usage, self.usage))


class SubagentMeter(Meter):
    """Counts a subagent's requests toward the limits of the task, and records their cost in the task's journal."""

    def __init__(self, parent: Meter) -> None:
        super().__init__(parent._settings, parent._journal, parent._frontend)
        self._parent = parent

    def start_step(self) -> None:
        self._parent.start_step()

    def spend(self, usage: Usage) -> None:
        self._parent.charge(usage)

    def charge(self, usage: Usage) -> None:
        self._parent.charge(usage)
