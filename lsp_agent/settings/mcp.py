"""The `[mcp]` table, and where the servers are listed."""

from pathlib import Path

from lsp_agent import storage
from lsp_agent.settings.kinds import Amount, Table
from lsp_agent.settings.places import places_of


class McpSettings(Table, frozen=True, kw_only=True):
    """Time limits, and exceptions for single servers."""

    start_timeout: Amount = 60
    call_timeout: Amount = 300
    # Each of these names servers.
    disabled: tuple[str, ...] = ()
    believe_read_only: tuple[str, ...] = ()
    unconfined: tuple[str, ...] = ()


def user_servers_file() -> Path:
    """Returns the path of the user's list of servers."""
    return storage.home("config") / "mcp.json"


def project_servers_file(root: Path) -> Path:
    """Returns the path of the workspace's list that we write to."""
    return root / ".mcp.json"


def project_servers_files(root: Path, *, other_agents: bool) -> list[Path]:
    """Lists the workspace's files of servers that exist. Where names clash, the first wins."""
    files = [file for place in places_of("mcp") for file in place.files(root)]
    return [file for file in files if other_agents or file == project_servers_file(root)]
