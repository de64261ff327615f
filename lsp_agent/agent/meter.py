"""What a task has spent, and the one place where its limits are checked."""

from lsp_agent.agent.events import Frontend, Spent
from lsp_agent.conversation.usage import total
from lsp_agent.errors import AgentError
from lsp_agent.models.messages import Notice, Usage
from lsp_agent.settings.schema import Settings


class LimitReached(AgentError):
    pass


class Meter:
    def __init__(self, settings: Settings, frontend: Frontend) -> None:
        self._settings, self._frontend = settings, frontend
        self._steps = 0
        self._warned = False
        self._earlier = Usage()
        self.usage = Usage()

    def go_on_from(self, requests: list[Usage]) -> None:
        """What a turn spent before it was put away counts toward its limits."""
        self._steps, self._earlier = len(requests), total(requests)

    def start_step(self) -> None:
        most, cost = self._settings.max_cost, total([self._earlier, self.usage]).cost
        if self._steps >= self._settings.max_steps:
            raise LimitReached(f"Stopped after {self._steps} steps. Resume the conversation, or raise `max_steps`.")
        if most is not None and cost is not None and cost >= most:
            raise LimitReached(f"Stopped after spending ${cost:.4f}. Resume the conversation, or raise `max_cost`.")
        self._steps += 1

    def spend(self, usage: Usage) -> None:
        if self._settings.max_cost is not None and usage.cost is None and not self._warned:
            self._warned = True
            self._frontend.emit(Notice("This model's price is not known, so only `max_steps` limits the run."))
        self.usage = total([self.usage, usage])
        self._frontend.emit(Spent(usage, self.usage))
