"""Recognises a test that fails only because a listed dependency is not installed, such as one that the change adds."""

import re
from pathlib import Path

from lsp_agent.checks.backends.tests.project import Project
from lsp_agent.checks.backends.tests.reports import Outcome
from lsp_agent.checks.backends.tests.suites import Suite
from lsp_agent.checks.project.dependencies import awaits_install
from lsp_agent.checks.project.files import Files
from lsp_agent.checks.specs import languages

# By the checkers' name for the language. Python names a dotted module only if it has found the package.
_NOT_FOUND = {
    "python": re.compile(r"No module named '(\w+)'"),
    "typescript": re.compile(
        r"""(?:Cannot find (?:module|package) ["']|Failed to resolve import ["']"""
        r"""|Validation Error:\s+(?:Preset|Module|Test environment) )([@\w][^"'\s]*)"""  # named in Jest's settings
    ),
}


def uninstalled_package(failure: Outcome, project: Project, suite: Suite) -> str:
    """Returns the dependency that a failure lacks, or nothing if it has another cause."""
    change = project.change
    for name, pattern in _NOT_FOUND.items():
        if (found := pattern.search(failure.message)) and not (name == "python" and _is_own(found[1], project)):
            language = next(each for each in languages({}) if each.name == name)
            files = Files(change.workspace, change.drafted)
            importers = [suite.folder / (failure.file or "_"), *filter(language.reads, change.files)]
            if any(awaits_install(found[1], path, language, files) for path in importers):
                return found[1]
    return ""


def _is_own(module: str, project: Project) -> bool:
    """Whether the project has or had such a module. Manifests list those too, under `packages`."""
    names = (*project.names, *map(project.change.name, project.change.files))
    return any(module in Path(name).with_suffix("").parts for name in names if name.endswith(".py"))
