"""Finds the installed packages whose versions a change to the project's dependencies rules out."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lsp_agent.checks.project.config import parsed, value_at
from lsp_agent.checks.project.files import Files
from lsp_agent.checks.project.lock_files import NPM_ENTRIES, is_lock_file
from lsp_agent.checks.project.wanted_versions import dependencies_in
from lsp_agent.process.environment import Environment, environment_of
from lsp_agent.workspace.draft import FileDraft


def outdated_installs(path: Path, file: FileDraft, top: Path, files: Files) -> Iterator[tuple[str, str]]:
    """Yields the name and version of each installed package that a manifest's or lock file's new entries rule out."""
    old = set(dependencies_in(path, file.base or ""))
    if new := [entry for entry in dependencies_in(path, file.text or "") if entry not in old]:
        from packaging.specifiers import SpecifierSet

        # A lock file describes the environment beside it, and not that of a project around it.
        environment = environment_of(path.parent, path.parent if is_lock_file(path.name) else top)
        from_npm = path.name in ("package.json", *NPM_ENTRIES)
        for name, choices in new:
            with suppress(ValueError):  # a version that cannot be compared
                version = _npm_version(name, environment, files) if from_npm else _python_version(name, environment)
                if version and not any(SpecifierSet(each).contains(version, prereleases=True) for each in choices):
                    yield name, version


def _npm_version(name: str, environment: Environment, files: Files) -> str | None:
    """Returns a package's installed version. An alias, or a link to the project's own package, is another package."""
    for folder in (top / below / name for top in environment.node_modules for below in ("", ".pnpm/node_modules")):
        manifest = parsed("package.json", files.text(folder / "package.json") or "{}")
        if value_at(manifest, "name") == name and "node_modules" in folder.resolve().parts:
            return str(value_at(manifest, "version") or "")
    return None


def _python_version(name: str, environment: Environment) -> str | None:
    from importlib.metadata import distributions

    folders = list(map(str, environment.site_packages))
    return next((each.version for each in distributions(name=name, path=folders)), None)
