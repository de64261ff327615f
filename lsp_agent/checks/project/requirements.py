"""Finds the installed packages whose versions a change to the project's dependencies rules out."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from lsp_agent.checks.kinds import lists_dependencies
from lsp_agent.checks.project.config import parsed, value_at
from lsp_agent.checks.project.files import Files
from lsp_agent.checks.project.lock_files import NPM_ENTRIES, locked_versions
from lsp_agent.process.environment import Environment, environment_of
from lsp_agent.workspace.draft import FileDraft

_PYTHON_LISTS = ("project.dependencies", "project.optional-dependencies", "dependency-groups")
_POETRY_LISTS = ("dependencies", "dev-dependencies")
_NPM_LISTS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_NPM_BOUND = re.compile(r"([<>]=?|[~^=]?)\s*v?(\d+(?:\.\d+){0,2})(?:\.[x*])*\s*")


class _Wanted(NamedTuple):
    name: str
    choices: frozenset[str]  # ranges of versions, as Python's packaging writes them


def outdated_installs(path: Path, file: FileDraft, top: Path, files: Files) -> Iterator[tuple[str, str]]:
    """Yields the name and version of each installed package that a manifest's or lock file's new entries rule out."""
    old = set(_wanted(path, file.base or ""))
    if new := [entry for entry in _wanted(path, file.text or "") if entry not in old]:
        from packaging.specifiers import SpecifierSet

        environment, from_npm = environment_of(path.parent, top), path.name in ("package.json", *NPM_ENTRIES)
        for name, choices in new:
            with suppress(ValueError):  # a version that cannot be compared
                version = _installed(name, environment, files, from_npm=from_npm)
                if version and not any(SpecifierSet(each).contains(version, prereleases=True) for each in choices):
                    yield name, version


def _wanted(path: Path, text: str) -> Iterator[_Wanted]:
    if path.name == "package.json":
        for name, versions in _entries(value_at(parsed(path.name, text), key) for key in _NPM_LISTS):
            yield _Wanted(name, frozenset(map(_npm_range, str(versions).split("||"))))
    elif path.name == "pyproject.toml":
        settings = parsed(path.name, text)
        yield from _python_requirements(_strings([value_at(settings, key) for key in _PYTHON_LISTS]))
        yield from _poetry_requirements(value_at(settings, "tool.poetry"))
    elif path.suffix == ".txt" and lists_dependencies(path):
        yield from _python_requirements(text.splitlines())
    else:
        for name, versions in locked_versions(path.name, text).items():
            yield _Wanted(name, frozenset(f"=={version}" for version in versions))


def _entries(tables: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    return (entry for table in tables if isinstance(table, dict) for entry in table.items())


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


def _python_requirements(lines: Iterable[str]) -> Iterator[_Wanted]:
    from packaging.requirements import Requirement

    for line in lines:
        with suppress(ValueError):  # a comment, an option or a path
            requirement = Requirement(re.split(r"\s(?:#|--|\\)", line)[0])
            if not requirement.marker or requirement.marker.evaluate():
                yield _Wanted(requirement.name, frozenset([str(requirement.specifier)]))


def _poetry_requirements(poetry: Any) -> Iterator[_Wanted]:
    """Poetry takes npm's ranges besides Python's. An entry for only some platforms or Pythons is skipped."""
    owners = [poetry, *(group for _, group in _entries([value_at(poetry, "group")]))]
    for name, entry in _entries(value_at(owner, key) for owner in owners for key in _POETRY_LISTS):
        is_general = isinstance(entry, dict) and entry.keys().isdisjoint(("markers", "platform", "python"))
        if isinstance(versions := entry.get("version") if is_general else entry, str):
            choices = (each.strip() for each in versions.split("||"))
            yield _Wanted(name, frozenset(each if re.match("[<>]|.=", each) else _npm_range(each) for each in choices))


def _npm_range(text: str) -> str:
    """Translates a range such as `^1.2`. Anything else, such as `workspace:*` or a tag, allows every version."""
    if _NPM_BOUND.sub("", text).strip():
        return ""
    bounds = []
    for sign, version in _NPM_BOUND.findall(text):
        parts = version.split(".")
        if sign in ("", "=", "~", "^"):
            first_above_zero = next((count for count, part in enumerate(parts, 1) if part != "0"), len(parts))
            fixed = {"^": first_above_zero, "~": 2}.get(sign, len(parts))
            bounds.append(f">={version},=={'.'.join(parts[:fixed])}.*")
        else:
            bounds.append(sign + version)
    return ",".join(bounds)


def _installed(name: str, environment: Environment, files: Files, *, from_npm: bool) -> str | None:
    if from_npm:
        places = (folder / below for folder in environment.node_modules for below in ("", ".pnpm/node_modules"))
        texts = (files.text(place / name / "package.json") for place in places)
        return next((str(value_at(parsed("package.json", text), "version") or "") for text in texts if text), None)
    from importlib.metadata import distributions

    return next(
        (each.version for each in distributions(name=name, path=list(map(str, environment.site_packages)))), None
    )
