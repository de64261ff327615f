"""A session's settings, which are read again for each task so that a correction needs no restart."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from lsp_agent.agent.events import Frontend
from lsp_agent.agent.questions import Question
from lsp_agent.errors import UsageError
from lsp_agent.models.messages import Notice
from lsp_agent.settings.load import Configuration
from lsp_agent.settings.saved_rules import save_rules, saved_rules
from lsp_agent.settings.schema import Settings
from lsp_agent.settings.trust import grant_trust, not_trusted
from lsp_agent.workspace.workspace import Workspace


class SettingsSource(msgspec.Struct, frozen=True):
    """Says where a session's settings come from."""

    load: Callable[[Mapping[str, Any]], Configuration]  # takes what the user has set since the start
    other_folders: Callable[[], Sequence[Path]] = tuple  # that the editor has open beside the workspace
    saved_rules: Callable[[Path], list[str]] = saved_rules  # that the user granted with "Always"
    mcp_servers: Mapping[str, object] = {}  # the editor's, as the entries of an `mcp.json`


class LiveSettings:
    """Holds the settings that are in force, and what the user has changed since the start."""

    def __init__(
        self, workspace: Workspace, source: SettingsSource, on_change: Callable[[Configuration, Sequence[Path]], None]
    ) -> None:
        """`on_change` gets new settings and their roots before they take effect, and may refuse them by raising."""
        self._workspace, self._source, self._on_change = workspace, source, on_change
        self._declined = ""  # the workspace's settings that the user did not trust
        self._reported: set[str] = set()  # the faults in files that the user has been told of
        self.current = Settings()
        self.flags: dict[str, Any] = {}  # what the command line or the editor set
        self.overrides: dict[str, Any] = {}  # what the user has set since, above all else
        self.saved_rules: list[str] = []
        self.denied_in_turns: dict[str, list[str]] = {}  # the skills' rules in each running turn, by conversation
        self.editor_mcp_servers = source.mcp_servers

    def read(self) -> Configuration:
        """Reads the settings as they are now, without putting them in force."""
        return self._source.load(self.overrides)

    def reload(self) -> Configuration:
        """Reads the settings, and puts them in force."""
        configuration = self.read()
        self._use(configuration)
        return configuration

    def override(self, **settings: Any) -> None:
        """Sets values for as long as this process runs. A wrong value changes nothing."""
        self._use(self._source.load(self.overrides | settings))
        self.overrides |= settings

    def save_rules(self, granted: Sequence[str]) -> None:
        """Adds allow rules that hold in this workspace from now on."""
        self.saved_rules = [*saved_rules(self._workspace.root), *granted]
        save_rules(self._workspace.root, self.saved_rules)

    def trust(self) -> Configuration:
        """Trusts the workspace with the settings that it has now, and returns those."""
        configuration = self.read()
        grant_trust(self._workspace.root, configuration.requested)
        return configuration

    async def reload_and_ask(self, frontend: Frontend) -> None:
        """Reloads, and asks once whether to trust a workspace whose settings need it."""
        configuration = self.reload()
        await self._report_broken_files(configuration, frontend)
        wanted = configuration.ignored
        if wanted in ("", self._declined):
            return
        question = Question(f"Trust {self._workspace.root}? It sets {wanted}.", optional=True, kind="trust")
        if (await frontend.ask(question)).agrees:
            grant_trust(self._workspace.root, configuration.requested)  # what the user was shown, not a later edit
            self.reload()
        else:
            self._declined = wanted
            frontend.emit(Notice(not_trusted(wanted)))

    async def _report_broken_files(self, configuration: Configuration, frontend: Frontend) -> None:
        """Names each of another agent's files that is skipped, and asks first if it may deny something."""
        for file in configuration.imported:
            if not (file.problem or file.may_deny):
                continue
            unknown_parts = f"has parts that lsp-agent does not understand: {'; '.join(file.not_understood)}"
            fault = f"{file.path} {file.problem or unknown_parts}"
            if fault in self._reported:
                continue
            if file.may_deny:
                question = Question(f"{fault}. It may deny something that would now be allowed. Go on?", kind="trust")
                if not (await frontend.ask(question)).agrees:
                    raise UsageError(f"{fault}. It may hold a deny rule, so correct it, or set `other_agents = false`.")
            else:
                frontend.emit(Notice(f"{fault}. It is skipped."))
            self._reported.add(fault)

    def _use(self, configuration: Configuration) -> None:
        settings, workspace = configuration.settings, self._workspace
        added = [workspace.resolve(name) for name in settings.add_dir]
        for folder in added:
            if not folder.is_dir():
                raise UsageError(f"The setting `add_dir` is wrong: {folder} is not a folder.")
        self._on_change(configuration, (workspace.root, *added))
        self.current, self.flags = settings, dict(configuration.flags)
        self.saved_rules = self._source.saved_rules(workspace.root)
        workspace.other_roots = (*self._source.other_folders(), *added)
        workspace.trusted = configuration.trusted
