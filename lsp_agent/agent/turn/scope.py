"""What a turn may do: its tools, its permissions, and the rules that the user has granted it."""

import asyncio
from collections.abc import Iterable
from typing import Protocol

import msgspec

from lsp_agent.agent.calls.catalogue import Catalogue
from lsp_agent.agent.session.session import Session
from lsp_agent.agent.task import Force
from lsp_agent.agent.turn.draft import TaskDraft
from lsp_agent.conversation.history import History
from lsp_agent.permissions.decide import Policy


class Scope(Protocol):
    """Says what a turn may do now. The answers can change during a turn, as when a plan is approved."""

    @property
    def catalogue(self) -> Catalogue:
        """The tools that the model may call."""

    @property
    def force(self) -> Force | None:
        """The tool that the model must start with."""

    @property
    def planning(self) -> bool:
        """Whether it may only read."""

    @property
    def read_only(self) -> bool:
        """Whether it may only read, and no approved plan can change that."""

    @property
    def policy(self) -> Policy:
        """The permissions for its calls."""

    @property
    def applies_unasked(self) -> bool:
        """Whether its draft is applied without a review."""

    @property
    def can_wait(self) -> bool:
        """Whether it can be suspended on a question that nobody is there to answer."""


class TaskScope(msgspec.Struct, frozen=True):
    """The scope of a task that the user started. It follows the settings and the conversation's plan mode."""

    session: Session
    history: History
    draft: TaskDraft
    read_only: bool = False
    force: Force | None = None
    can_wait: bool = True

    @property
    def catalogue(self) -> Catalogue:
        offered = self.session.tools.offered
        return offered.promoted([self.force.tool]) if self.force else offered

    @property
    def planning(self) -> bool:
        if self.read_only:
            return True
        stated = self.history.planning
        return self.session.settings.mode == "plan" if stated is None else stated

    @property
    def policy(self) -> Policy:
        mode = self.session.settings.mode
        if self.planning:
            mode = "plan"
        elif mode == "plan":
            mode = "default"  # an approved plan ends plan mode
        return self.draft.checkout.policy(mode, self.history.denied)

    @property
    def applies_unasked(self) -> bool:
        return self.session.settings.mode in ("accept-edits", "bypass") and not self.planning


class Grants:
    """The allow rules that the user has granted a task. One user answers for a task and all its subagents."""

    def __init__(self, rules: Iterable[str]) -> None:
        self.rules = list(rules)
        self.asking = asyncio.Lock()  # one question at a time
