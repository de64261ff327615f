"""Chooses the language server that answers questions about a file. It need not be the one that judges it."""

from pathlib import Path

from lsp_agent.checks.diagnostics import CheckerFailed
from lsp_agent.checks.project.files import Files
from lsp_agent.checks.project.launch import Untrusted, launch_of
from lsp_agent.checks.project.plan import Job, at_the_top, plan_for
from lsp_agent.checks.project.projects import Project
from lsp_agent.checks.project.usage import Usage
from lsp_agent.checks.specs import Language


def server_for(language: Language, project: Project, path: Path, role: str, files: Files) -> Job:
    """Returns the project's own server, or else any that can run. Raises `CheckerFailed` if none can."""
    specs = [spec for spec in language.specs if spec.backend == "lsp" and spec.role == role and spec.reads(path)]
    for job in sorted(plan_for(language, [project], files, [path]).jobs, key=Job.rank):
        if job.spec in specs:
            return Job(job.launch, job.usage, set(filter(job.spec.reads, project.files)))
    failures = []
    for any_version in (False, True):
        for spec in sorted(specs, key=lambda spec: spec.use == "if-configured"):
            try:
                launch = launch_of(spec, project.folder, project.folder, files.workspace, any_version=any_version)
            except CheckerFailed as failure:
                failures.append(failure)
                continue
            launch = at_the_top(launch, files) if spec.serves_all_projects else launch
            return Job(launch, Usage(launch.folder), set(filter(spec.reads, project.files)))
    telling = [failure for failure in failures if isinstance(failure, Untrusted)] or failures
    cause = str(telling[0]) if telling else "none is set up for it. Use Grep or CodebaseGraph"
    raise CheckerFailed(f"No language server for {files.workspace.name(path)}: {cause}.")
