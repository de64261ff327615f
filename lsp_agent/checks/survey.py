"""Which languages the workspace has, and what would check each."""

from lsp_agent.checks.checker import Checker
from lsp_agent.settings.schema import Settings
from lsp_agent.workspace.workspace import Workspace


async def survey(workspace: Workspace, settings: Settings) -> list[tuple[str, bool, str]]:
    """Returns each language, whether it can be checked, and by what or why not. No checker is started."""
    return await Checker(workspace, settings).service.survey(workspace.root)
