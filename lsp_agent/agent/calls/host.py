"""What a source of tools that outlives a call, such as the MCP servers, sees of its session."""

from collections.abc import Callable, Mapping
from typing import Protocol

from lsp_agent.agent.calls.catalogue import Toolset
from lsp_agent.agent.resources import R
from lsp_agent.settings.load import Configuration
from lsp_agent.settings.schema import Settings
from lsp_agent.workspace.workspace import Workspace


class HostSettings(Protocol):
    """Where the session's settings come from."""

    editor_mcp_servers: Mapping[str, object]

    def read(self) -> Configuration:
        """Reads the settings as they are now, without putting them in force."""


class Host(Protocol):
    """The part of a session that a source of tools may use."""

    tools: Toolset

    @property
    def config(self) -> HostSettings:
        """Where its settings come from."""

    @property
    def workspace(self) -> Workspace:
        """The user's workspace."""

    @property
    def settings(self) -> Settings:
        """The settings that are in force."""

    def resource(self, kind: Callable[[Workspace], R]) -> R:
        """Returns the session's one `kind(workspace)`."""

    def hosted(self, kind: Callable[["Host"], R]) -> R:
        """Returns the session's one `kind(host)`."""
