"""The `[mcp]` table, and where the servers are listed."""

from pathlib import Path

from lsp_agent import storage
from lsp_agent.settings.kinds import Amount, Table


class McpSettings(Table, frozen=True, kw_only=True):
    start_timeout: Amount = 60
    call_timeout: Amount = 300
    # Each of these names servers.
    disabled: tuple[str, ...] = ()
    believe_read_only: tuple[str, ...] = ()
    unconfined: tuple[str, ...] = ()


def user_servers_file() -> Path:
    return storage.home("config") / "mcp.json"


def project_servers_file(root: Path) -> Path:
    return root / ".mcp.json"
