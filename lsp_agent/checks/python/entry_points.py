"""Finds the console scripts and other entry points whose target a change takes away. No checker reads those."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from lsp_agent.checks.diagnostics import Diagnostic
from lsp_agent.checks.project.config import parsed, value_at
from lsp_agent.checks.project.files import Files
from lsp_agent.checks.python.exports import may_define

_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
_TABLES = (
    "project.scripts",
    "project.gui-scripts",
    "project.entry-points",
    "tool.poetry.scripts",
    "tool.poetry.plugins",
)
_TARGET = re.compile(r"""= *["']?([\w.]+) *: *(\w+)""")


def broken_entry_points(changed: Collection[Path], before: Files, after: Files) -> list[Diagnostic]:
    """Returns an error for each entry point that leads nowhere after a change, unless it did so before."""
    errors = []
    folders = {folder for path in changed for folder in after.upward(path.parent)}
    for manifest in sorted(folder / name for folder in folders for name in _MANIFESTS):
        old = {(module, name) for _, module, name in _entry_points(manifest, before)}
        for row, module, name in _entry_points(manifest, after):
            was, now = (_source_of(module, manifest.parent, side) for side in (before, after))
            if not (was or now) or (now and may_define(after.text(now) or "", name)):
                continue
            if (module, name) not in old or (was and may_define(before.text(was) or "", name)):
                message = f"The entry point `{module}:{name}` does not exist"
                errors.append(Diagnostic(manifest, row, message, "tree-sitter", "entry-point"))
    return errors


def _entry_points(manifest: Path, files: Files) -> Iterator[tuple[int, str, str]]:
    """Yields the row, the module and the name of each entry point that a manifest declares."""
    text = files.text(manifest) or ""
    if manifest.suffix == ".toml":
        declared = str([value_at(parsed(manifest.name, text), table) for table in _TABLES])
    elif manifest.suffix == ".cfg":
        settings = parsed(manifest.name, text)
        declared = str(settings.get("options.entry_points")) if isinstance(settings, dict) else ""
    else:
        declared = text.partition("entry_points")[2]
    for row, line in enumerate(text.split("\n")):
        for target in _TARGET.finditer(line.partition("#")[0]):
            if target[0].lstrip("=\"' ") in declared:
                yield row, target[1], target[2]


def _source_of(module: str, project: Path, files: Files) -> Path | None:
    name = module.replace(".", "/")
    places = (project / f"{top}{name}{end}" for top in ("", "src/", "lib/") for end in ("/__init__.py", ".py"))
    return next(filter(files.is_file, places), None) if all(module.split(".")) else None
