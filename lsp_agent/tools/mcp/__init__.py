"""Tools from MCP servers, and tools that manage them."""

from lsp_agent.agent.gate.context import AgentContext
from lsp_agent.permissions.rules import MCP_PREFIX
from lsp_agent.settings.mcp import project_servers_files, user_servers_file

TOOLS = {
    "McpConfig": "mcp_config",
    "RefreshMcpTools": "refresh_mcp_tools",
    "ListMcpResources": "resources:list_mcp_resources",
    "ReadMcpResource": "resources:read_mcp_resource",
}


async def start(context: AgentContext) -> None:
    """Starts the MCP servers before a turn's first request. It imports nothing for a user who has none."""
    workspace = context.home
    listed = context.editor_has_mcp_servers or user_servers_file().exists()
    if workspace.trusted and not listed:
        listed = bool(project_servers_files(workspace.root, other_agents=context.settings.other_agents))
    had_servers = any(name.startswith(MCP_PREFIX) for name in context.all_tools.tools)
    if had_servers or listed:
        from lsp_agent.tools.mcp.hub import Hub

        await context.hosted(Hub).begin(context)
