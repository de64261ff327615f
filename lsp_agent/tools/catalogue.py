"""Every built-in tool. Each family's `TOOLS` maps a tool's name to its module, or to `module:function`."""

import sys

from lsp_agent import storage
from lsp_agent.agent.calls.catalogue import Catalogue
from lsp_agent.agent.turn import Turn
from lsp_agent.tools import code, codemode, desktop, files, flow, lsp, mcp, media, pages, schedules, shell, teams, web

_FAMILIES = (files, lsp, code, shell, flow, desktop, web, mcp, codemode, teams, schedules, pages, media)
SHELL = "PowerShell" if sys.platform == "win32" else "Bash"

# Only these are described in the first request. The others are named there, and cost nothing until they are used.
_CORE = ("Read", "Write", "Edit", "Grep", "Glob", SHELL, "LSP", "CodebaseGraph", "ToolSearch")

SHORT_NAMES = {"sh": SHELL, "py": "Python", "pyuv": "Python", "clip": "Clipboard", "html": "Html", "cmd": "Command"}
_ALIASES = {"FileRead": "Read", "FileWrite": "Write", "FileEdit": "Edit", "apply_patch": "ApplyPatch", **SHORT_NAMES}


def built_in_tools() -> Catalogue:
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


async def _users_tools(turn: Turn) -> None:
    """Imports nothing for a user who has none."""
    workspace = turn.session.home.workspace  # a worktree's own files were never trusted
    homes = [storage.home("config"), *[workspace.root / ".lsp-agent"] * workspace.trusted]
    if folders := [home / "tools" for home in homes if (home / "tools").is_dir()]:
        from lsp_agent.tools.custom import provide_custom_tools

        await provide_custom_tools(turn, folders)
    if (workspace.state / "functions.json").exists():
        from lsp_agent.tools.flow.functions import provide_functions

        provide_functions(turn.session)
