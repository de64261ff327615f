"""A workspace's settings, trust and saved rules."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec

from lsp_agent import log
from lsp_agent.agent.events import Frontend
from lsp_agent.agent.session.session import Session
from lsp_agent.conversation.history import History
from lsp_agent.errors import AgentError, ErrorKind, UsageError
from lsp_agent.models.messages import ToolSpec
from lsp_agent.models.providers import describe
from lsp_agent.service.setup_report import SetupEntry, setup_report
from lsp_agent.settings.saved_rules import save_rules, saved_rules
from lsp_agent.settings.trust import not_trusted, revoke_trust
from lsp_agent.tools.catalogue import built_in_tools


class Status(msgspec.Struct, frozen=True):
    """What a front end shows of the set-up."""

    root: str
    model: str | None
    mode: str
    trusted: bool
    problem: str | None  # why no task could run now, with its remedy
    problem_kind: ErrorKind | None
    log: str  # the log file
    bell_after: float  # the setting: after how many seconds a user who is away is called back
    context_used: int = 0  # about how many tokens the conversation's next request holds
    context_window: int = 0  # 0 until the conversation has asked a model


class Setup:
    """Reads and changes how one workspace is set up."""

    def __init__(self, session: Session) -> None:
        self._session, self._config, self._root = session, session.config, session.workspace.root

    @property
    def overrides(self) -> Mapping[str, Any]:
        """The settings that the user has changed since the start."""
        return self._config.overrides

    def reload(self) -> None:
        """Reads the settings again. Raises `UsageError` if one is wrong."""
        self._config.reload()

    async def reload_and_ask(self, frontend: Frontend) -> None:
        """Reloads, and asks once whether to trust a workspace whose settings need it. Every task begins with this."""
        await self._config.reload_and_ask(frontend)

    def override(self, **settings: Any) -> None:
        """Sets values for as long as this process runs. A wrong value changes nothing."""
        self._config.override(**settings)

    async def status(self, conversation: str | None = None) -> Status:
        """Reloads the settings, and reports on them and on a conversation's context."""
        session = self._session
        try:
            self._config.reload()
            found = await describe(session.settings)
            model, problem, kind = found.model, found.problem, found.problem_kind
        except AgentError as error:
            model, problem, kind = session.settings.model, str(error), error.kind
        history = History()
        with suppress(AgentError):  # a damaged journal is reported by whatever opens it
            history = session.store.history(conversation)
        mode, trusted = "plan" if history.planning else session.settings.mode, session.workspace.trusted
        return Status(
            str(self._root),
            model,
            mode,
            trusted,
            problem,
            kind,
            str(log.path()),
            session.settings.bell_after,
            history.tokens,
            history.window,
        )

    def trust_notice(self) -> str:
        """Says which of the workspace's settings are ignored for want of trust, if any are."""
        ignored = self._config.read().ignored
        return not_trusted(ignored) if ignored else ""

    def trust(self) -> str:
        """Trusts the workspace as it is now. Returns the settings that this lets take effect."""
        return self._config.trust().wanted

    def report(self) -> list[SetupEntry]:
        """Says what became of each file of instructions, skills, rules, hooks and MCP servers."""
        session = self._session
        return setup_report(session.workspace, self._config.read(), session.tools.everything.names)

    def revoke_trust(self) -> None:
        """Takes trust back."""
        revoke_trust(self._root)

    def saved_rules(self) -> list[str]:
        """Lists the rules that the user granted with "Always"."""
        return saved_rules(self._root)

    def forget_rule(self, rule: str) -> None:
        """Removes a saved rule."""
        rules = saved_rules(self._root)
        if rule not in rules:
            raise UsageError(f"`{rule}` is not saved here. `lsp-agent permissions saved` lists the rules.")
        save_rules(self._root, (each for each in rules if each != rule))

    def load_core_tools(self) -> None:
        """Imports the tools that every request describes, so that the first task need not."""
        catalogue = self._session.tools.offered
        for name in catalogue.core:
            _ = catalogue[name].spec


def built_in_tool_specs() -> list[ToolSpec]:
    """Describes every built-in tool, usable on this machine or not."""
    catalogue = built_in_tools()
    return [catalogue[name].spec for name in catalogue.names]
