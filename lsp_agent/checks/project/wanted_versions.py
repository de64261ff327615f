"""Reads the dependencies that a Python or JavaScript project asks for, with their versions."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from lsp_agent.checks.kinds import lists_dependencies
from lsp_agent.checks.project.config import parsed, value_at
from lsp_agent.checks.project.lock_files import locked_versions

_PYTHON_LISTS = ("project.dependencies", "project.optional-dependencies", "dependency-groups")
_POETRY_LISTS = ("dependencies", "dev-dependencies")
_PIPFILE_LISTS = ("packages", "dev-packages")
_NPM_LISTS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_NPM_OVERRIDES = ("overrides", "resolutions", "pnpm.overrides")
# A requirement with a version, such as `httpx>=1`, at the start of a line, a string or a value.
_BOUNDED_REQUIREMENT = re.compile(
    r"""(?:^\s*-?|["'=])\s*([A-Za-z][\w.-]*(?:\[[\w, -]*\])? ?(?:[<>]=?|[~!=]=) ?\d[^"'\n]*)""", re.M
)
_NPM_BOUND = re.compile(r"([<>]=?|[~^=]?)\s*v?(\d+(?:\.\d+){0,2})(?:\.[x*])*\s*")


class Dependency(NamedTuple):
    """A package, and the versions of it that would do."""

    name: str
    choices: frozenset[str]  # ranges of versions, as Python's packaging writes them


def dependencies_in(path: Path, text: str) -> Iterator[Dependency]:
    """Yields those of a manifest, a requirements file or a lock file. Any other file has none."""
    if path.name == "package.json":
        tables = (value_at(parsed(path.name, text), key) for key in (*_NPM_LISTS, *_NPM_OVERRIDES))
        for name, versions in _entries(tables):
            yield Dependency(name, frozenset(map(_npm_range, str(versions).split("||"))))
    elif path.name == "pyproject.toml":
        settings = parsed(path.name, text)
        yield from _python_requirements(_strings([value_at(settings, key) for key in _PYTHON_LISTS]))
        poetry = value_at(settings, "tool.poetry")
        owners = [poetry, *(group for _, group in _entries([value_at(poetry, "group")]))]
        yield from _table_requirements(value_at(owner, key) for owner in owners for key in _POETRY_LISTS)
    elif path.name == "Pipfile":
        yield from _table_requirements(value_at(parsed("Pipfile.toml", text), key) for key in _PIPFILE_LISTS)
    elif path.name in ("setup.py", "setup.cfg", "environment.yml", "environment.yaml"):
        text = re.sub(r"(?m)^(\s*- [\w.-]+)=(\d[\d.]*\d|\d).*", r"\1==\2.*", text)  # conda's way to write a prefix
        yield from _python_requirements(_BOUNDED_REQUIREMENT.findall(text))
    elif path.suffix == ".txt" and lists_dependencies(path):
        yield from _python_requirements(text.splitlines())
    else:
        for name, versions in locked_versions(path.name, text).items():
            yield Dependency(name, frozenset(f"=={version}" for version in versions))


def _entries(tables: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    return (entry for table in tables if isinstance(table, dict) for entry in table.items())


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


def _python_requirements(lines: Iterable[str]) -> Iterator[Dependency]:
    from packaging.requirements import Requirement

    for line in lines:
        with suppress(ValueError):  # a comment, an option or a path
            requirement = Requirement(re.split(r"\s(?:#|--|\\)", line)[0])
            if not requirement.marker or requirement.marker.evaluate():
                yield Dependency(requirement.name, frozenset([str(requirement.specifier)]))


def _table_requirements(tables: Iterable[Any]) -> Iterator[Dependency]:
    """Reads Poetry's or Pipenv's tables, less the entries for only some platforms. Poetry also takes npm's ranges."""
    for name, entry in _entries(tables):
        is_general = isinstance(entry, dict) and entry.keys() <= {"version", "extras", "optional", "source", "index"}
        if isinstance(versions := entry.get("version") if is_general else entry, str):
            choices = (each.strip() for each in versions.split("||"))
            yield Dependency(
                name, frozenset(each if re.match("[<>]|.=", each) else _npm_range(each) for each in choices)
            )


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
