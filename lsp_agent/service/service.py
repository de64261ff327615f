"""The one way into the core for one workspace."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lsp_agent import log
from lsp_agent.agent.calls.catalogue import Provided
from lsp_agent.agent.calls.tool import Tool
from lsp_agent.agent.session.live_settings import SettingsSource
from lsp_agent.agent.session.session import Session
from lsp_agent.service.admin.admin import Admin
from lsp_agent.service.conversations import Conversations
from lsp_agent.service.review import Reviews
from lsp_agent.service.setup import Setup
from lsp_agent.service.tasks import Tasks
from lsp_agent.settings.load import Configuration, load_configuration
from lsp_agent.settings.schema import Settings
from lsp_agent.tools.catalogue import built_in_tools
from lsp_agent.workspace.editor import Editor
from lsp_agent.workspace.workspace import Workspace

if TYPE_CHECKING:
    from lsp_agent.service.assist import Assist


class Service:
    """Gives a front end all that it can do in a workspace. Close it with `aclose`."""

    def __init__(
        self,
        workspace: Workspace,
        flags: Callable[[], Mapping[str, Any]] = dict,
        *,
        flags_from: str = "settings",
        trust: bool = False,
        editor: Editor | None = None,
        other_folders: Callable[[], Sequence[Path]] = tuple,
        tools: Sequence[Tool[Any]] = (),
        mcp_servers: Mapping[str, object] | None = None,
    ) -> None:
        """`flags` gives the front end's own settings, and `flags_from` names them in error messages.

        `trust` trusts the workspace for as long as this runs, and `tools` are offered beside the built-in ones.
        `mcp_servers` are the editor's, written as the entries of an `mcp.json`.
        """

        def load(overrides: Mapping[str, Any]) -> Configuration:
            return load_configuration(workspace.root, flags(), source=flags_from, trust=trust, later=overrides)

        log.start()
        source = SettingsSource(load, other_folders, mcp_servers=mcp_servers or {})
        self._session = session = Session(workspace, built_in_tools(), source, editor)
        self.workspace = workspace
        self.tasks = Tasks(session)
        self.review = Reviews(session)
        self.conversations = Conversations(session)
        self.setup = Setup(session)
        self.admin = Admin(session)
        if tools:
            from lsp_agent.tools.custom import require_own_names

            require_own_names(tools, built_in_tools())
            session.tools.provide("script", Provided({each.name: each for each in tools}))

    @property
    def settings(self) -> Settings:
        """The settings that are in force."""
        return self._session.settings

    @cached_property
    def assist(self) -> "Assist":
        """Completions and symbols. It is loaded on first use, since a headless run needs none."""
        from lsp_agent.service.assist import Assist

        return Assist(self._session)

    async def aclose(self) -> None:
        """Cancels the tasks that still run, and stops every program that was started."""
        await self.tasks.close()
        await self._session.aclose()
