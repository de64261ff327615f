"""Which languages the workspace has, and what would check each. No server is started."""

from lsp_agent.checks.pool import Pool
from lsp_agent.checks.projects import Project, by_language
from lsp_agent.checks.specs import specs
from lsp_agent.settings.schema import Settings
from lsp_agent.workspace.workspace import Workspace


async def survey(workspace: Workspace, settings: Settings) -> list[tuple[str, bool, str]]:
    """Each language, whether it can be checked, and by what or why not. Python is always among them."""
    pool, known = Pool(workspace), specs(settings.servers)
    findings = []
    async with pool.turn(known):
        for candidates in by_language(known):
            language = candidates[0].language
            always = [Project(workspace.root, candidates)] * (language == "python")
            for project in await pool.projects(candidates) or always:
                launches, excuse = project.servers(workspace)
                names = ", ".join(launch.spec.name for launch in launches)
                findings.append((language, bool(launches), "; ".join(filter(None, [names, excuse]))))
    return list(dict.fromkeys(findings))
