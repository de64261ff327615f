"""The `[servers.NAME]` tables, which add a language server or alter a built-in one."""

from typing import Any

from lsp_agent.settings.kinds import Table


class ServerSettings(Table, frozen=True, kw_only=True):
    """What is left out keeps its built-in value."""

    command: tuple[str, ...] = ()
    extensions: tuple[str, ...] = ()
    enabled: bool = True
    language: str = ""
    options: dict[str, Any] = {}
    settings: dict[str, Any] = {}
    runs_code: bool | None = None
