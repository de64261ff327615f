"""What an import that is not found means for a verdict. It is common where dependencies are not installed."""

import re
from collections.abc import Collection
from pathlib import Path

from lsp_agent.checks.backend import Change, Report
from lsp_agent.checks.diagnostics import Diagnostic
from lsp_agent.checks.project.dependencies import awaits_install
from lsp_agent.checks.project.files import Files
from lsp_agent.checks.project.plan import Job
from lsp_agent.checks.specs import Language, Spec
from lsp_agent.workspace.verdict import Gap

_REMEDY = "Install the project and its dependencies"


def missing_module(spec: Spec, error: Diagnostic) -> str:
    """Returns the name of the module that an error says is not found, if it says so."""
    found = re.match(spec.missing_import, error.message) if spec.missing_import else None
    return found[1] if found and found.groups() else ""


def is_absent_dependency(spec: Spec, error: Diagnostic, project: Collection[Path]) -> bool:
    """Whether an error is about an import from outside the project. Installing cures that, and no edit would."""
    if not (module := missing_module(spec, error)):
        return False
    top = module.partition(".")[0]
    return spec.language != "python" or not any(path.parent.name == top and path.stem == "__init__" for path in project)


def excuse_missing_imports(
    job: Job, language: Language, report: Report, added: list[Diagnostic], change: Change
) -> tuple[list[Diagnostic], list[Gap]]:
    """Returns the errors among `added` that only show a dependency to be absent, and the gaps that this leaves.

    One more import of a package that is not installed is no new fault. And a file whose import of a changed package
    leads nowhere would show no breakage.
    """
    spec = job.spec
    absent = {missing_module(spec, error) for error in report.before} - {""}
    files = Files(change.workspace, change.drafted)
    excused = [
        error
        for error in added
        if (module := missing_module(spec, error))
        and (module in absent or (awaits_install(module, error.path, language, files) and not _is_own(module, change)))
    ]
    own = {module for module in absent if _is_own(module, change)}
    blind = [error for error in report.after if missing_module(spec, error) in own]
    if spec.missing_import_cascades:
        unfollowed = [error for error in report.after if missing_module(spec, error) in absent or error in excused]
        affected = {error.path for error in unfollowed} & {*change.files, *(error.path for error in added)}
        excused = [error for error in added if error.path in affected]
        blind += [error for error in unfollowed if error.path in affected]
    causes = {e.path: module for e in reversed([*excused, *blind]) if (module := missing_module(spec, e))}
    gaps = [
        Gap("unresolved-import", f"`{module}` is not found, so its use went unchecked. {_REMEDY}", change.name(path))
        for path, module in causes.items()
    ]
    return excused, gaps


def _is_own(module: str, change: Change) -> bool:
    """Whether a Python module lies in a package that has changed."""
    parts = module.split(".")
    for path in change.files:
        if path.suffix in (".py", ".pyi") and (package := _outermost_package(path)).stem == parts[0]:
            place = package.parent.joinpath(*parts)
            if place.is_dir() or place.with_suffix(".py").exists():
                return True
    return False


def _outermost_package(path: Path) -> Path:
    while (path.parent / "__init__.py").exists() and path.parent != path:
        path = path.parent
    return path
