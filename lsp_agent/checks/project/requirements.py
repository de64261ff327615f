"""Finds the installed packages whose versions a change to the project's dependencies rules out."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from lsp_agent.checks.kinds import lists_dependencies
from lsp_agent.checks.project.config import parsed, value_at
from lsp_agent.checks.project.files import Files
from lsp_agent.process.environment import Environment, environment_of
from lsp_agent.workspace.draft import FileDraft

_PYTHON_LISTS = ("project.dependencies", "project.optional-dependencies", "dependency-groups")
_NPM_LISTS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_NPM_BOUND = re.compile(r"([<>]=?|[~^=]?)\s*v?(\d+(?:\.\d+){0,2})(?:\.[x*])*\s*")


def outdated_installs(path: Path, file: FileDraft, top: Path, files: Files) -> Iterator[tuple[str, str]]:
    """Yields the name and version of each installed package that a manifest's new entries rule out."""
    old = _wanted(path, file.base)
    if new := [entry for entry in _wanted(path, file.text) if entry not in old]:
        from packaging.specifiers import SpecifierSet

        environment = environment_of(path.parent, top)
        for name, choices in new:
            with suppress(ValueError):  # a version that cannot be compared
                version = _installed(name, environment, files, from_npm=path.suffix == ".json")
                if version and not any(SpecifierSet(each).contains(version, prereleases=True) for each in choices):
                    yield name, version


def _wanted(path: Path, text: str | None) -> list[tuple[str, list[str]]]:
    """Returns each dependency with its choices of versions, as Python's packaging writes them."""
    if path.name == "package.json":
        tables = (value_at(parsed(path.name, text or ""), key) for key in _NPM_LISTS)
        entries = (entry for table in tables if isinstance(table, dict) for entry in table.items())
        return [(name, [_npm_range(each) for each in str(versions).split("||")]) for name, versions in entries]
    if path.name == "pyproject.toml":
        lines = _strings([value_at(parsed(path.name, text or ""), key) for key in _PYTHON_LISTS])
        return list(_python_requirements(lines))
    is_a_list = path.suffix == ".txt" and lists_dependencies(path)
    return list(_python_requirements((text or "").splitlines())) if is_a_list else []


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


def _python_requirements(lines: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    from packaging.requirements import Requirement

    for line in lines:
        with suppress(ValueError):  # a comment, an option or a path
            requirement = Requirement(re.split(r"\s(?:#|--|\\)", line)[0])
            if not requirement.marker or requirement.marker.evaluate():
                yield requirement.name, [str(requirement.specifier)]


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
        texts = (files.text(folder / name / "package.json") for folder in environment.node_modules)
        return next((str(value_at(parsed("package.json", text), "version") or "") for text in texts if text), None)
    from importlib.metadata import distributions

    return next(
        (each.version for each in distributions(name=name, path=list(map(str, environment.site_packages)))), None
    )
