"""Every built-in tool. Each family's `TOOLS` maps a tool's name to its module, or to `module:function`."""

from lsp_agent import storage
from lsp_agent.agent.calls.catalogue import Catalogue
from lsp_agent.agent.gate.context import AgentContext
from lsp_agent.tools import code, codemode, desktop, files, flow, lsp, mcp, media, pages, schedules, shell, teams, web
from lsp_agent.tools.common import SHELL

_FAMILIES = (files, lsp, code, shell, flow, desktop, web, mcp, codemode, teams, schedules, pages, media)

# Only these are described in the first request. The others are named there, and cost nothing until they are used.
_CORE = ("Read", "Write", "Edit", "Grep", "Glob", SHELL, "LSP", "CodebaseGraph", "ToolSearch")

SHORT_NAMES = {"sh": SHELL, "py": "Python", "pyuv": "Python", "clip": "Clipboard", "html": "Html", "cmd": "Command"}
_ALIASES = {"FileRead": "Read", "FileWrite": "Write", "FileEdit": "Edit", "apply_patch": "ApplyPatch", **SHORT_NAMES}


def built_in_tools() -> Catalogue:
    """Lists every built-in tool, without importing any."""
    places = {
        name: f"{family.__name__}.{place if ':' in place else f'{place}:{place}'}"
        for family in _FAMILIES
        for name, place in family.TOOLS.items()
    }
    places["ToolSearch"] = "lsp_agent.tools.tool_search:tool_search"
    core = [name for name in _CORE if name in places]
    return Catalogue(
        places, core, _ALIASES, "lsp_agent.tools.shell.bash:run_command", (_users_tools, mcp.start, teams.start)
    )


async def _users_tools(context: AgentContext) -> None:
    """Provides the user's own tools and saved functions. It imports nothing for a user who has none."""
    workspace = context.home  # a worktree's own files were never trusted
    homes = [storage.home("config")]
    if workspace.trusted:
        homes.append(workspace.root / ".lsp-agent")
    if folders := [home / "tools" for home in homes if (home / "tools").is_dir()]:
        from lsp_agent.tools.custom import provide_custom_tools

        await provide_custom_tools(context, folders, built_in_tools())
    if (workspace.state / "functions.json").exists():
        from lsp_agent.tools.flow.functions import provide_functions

        provide_functions(context)
