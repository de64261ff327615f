"""What a Python import that was already unresolved means for a verdict. It is common with no virtual environment."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lsp_agent.checks.diagnostics import UNFOLLOWED, Diagnostic
from lsp_agent.workspace.draft import Draft

_MODULE = re.compile(r'Cannot resolve imported module `(\w[\w.]*)`|Import "(\w[\w.]*)" could not be resolved')


def blind_spots(
    before: Sequence[Diagnostic], after: Sequence[Diagnostic], added: list[Diagnostic], files: Draft
) -> tuple[list[Diagnostic], dict[Path, str]]:
    """The errors that the draft is to blame for, and the files that could not be checked, each with its cause.

    One more import of a package that is not installed is no new fault. And a file whose import of a changed package
    leads nowhere would show no breakage.
    """
    missing = set(filter(None, map(_module, before)))
    excused = [error for error in added if _module(error) in missing]
    packages = {_package(path) for path in files if path.suffix in (".py", ".pyi")}
    changed = {module for module in missing if any(_holds(package, module) for package in packages)}
    blind = [error for error in after if _module(error) in changed]
    gaps = {error.path: f"`{_module(error)}` is not found, {UNFOLLOWED}" for error in (*excused, *blind)}
    return [error for error in added if error not in excused], gaps


def is_unresolved(item: Mapping[str, Any]) -> bool:
    return bool(_MODULE.match(item["message"]))


def _module(error: Diagnostic) -> str:
    found = _MODULE.match(error.message)
    return found[1] or found[2] if found else ""


def _package(path: Path) -> Path:
    """The outermost package that `path` is in, or else the module itself."""
    while (path.parent / "__init__.py").exists() and path.parent != path:
        path = path.parent
    return path


def _holds(package: Path, module: str) -> bool:
    parts = module.split(".")
    place = package.parent.joinpath(*parts)
    return parts[0] == package.stem and (place.is_dir() or place.with_suffix(".py").exists())
