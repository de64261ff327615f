"""Divides the workspace into projects, and chooses the servers for each."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from lsp_agent.checks.connection import ServerFailed
from lsp_agent.checks.launch import Launch, Untrusted, is_chosen, launch_of
from lsp_agent.checks.server import text_on_disk
from lsp_agent.checks.specs import Spec
from lsp_agent.workspace.workspace import Workspace


@dataclass
class Project:
    """The sources of one language that share their settings."""

    folder: Path
    candidates: Sequence[Spec]
    files: set[Path] = field(default_factory=set)

    def servers(self, workspace: Workspace, *, to_ask: bool = False) -> tuple[list[Launch], str]:
        """The checker, then any linters; and why a better checker cannot run. Empty if none can."""
        launches: list[Launch] = []
        failures: list[ServerFailed] = []
        for spec in self.candidates:
            if to_ask and spec.asked_by == "cargo":  # it judges, but answers no questions
                continue
            if bool(spec.lints) == bool(launches) and is_chosen(spec, self.folder, workspace):
                try:
                    launches.append(launch_of(spec, self.folder, workspace))
                except ServerFailed as failure:
                    if not launches and (spec.chosen_by or spec.name != "tsc" or isinstance(failure, Untrusted)):
                        failures.append(failure)
        telling = [failure for failure in failures if isinstance(failure, Untrusted)] or failures
        return launches, str(telling[0]) if telling else "" if launches else "no checker for it"


def by_language(specs: Iterable[Spec]) -> list[list[Spec]]:
    languages = defaultdict(list)
    for spec in specs:
        languages[spec.language].append(spec)
    return list(languages.values())


def divide(candidates: Sequence[Spec], workspace: Workspace, paths: Collection[Path]) -> list[Project]:
    """Each source among `paths` goes to the innermost project that holds it."""
    spec = candidates[0]
    marked = {path.parent for path in paths if path.name in spec.markers}
    if spec.language == "python":  # there, setup.py is just a module
        marked -= {path.parent for path in paths if path.name == "__init__.py"}
    outer = {path.parent for path in paths if path.name == spec.outer_marker}
    marked |= {folder for folder in outer if outer.isdisjoint(folder.parents)}
    projects: dict[Path, Project] = {}

    @cache
    def home(folder: Path) -> Path | None:
        if folder in marked or folder in workspace.roots:
            return folder
        return home(folder.parent) if folder != folder.parent else None

    for path in paths:
        if spec.reads(path) and (folder := home(path.parent)):
            projects.setdefault(folder, Project(folder, candidates)).files.add(path)
    return list(projects.values())


def includers(changed: Collection[Path], files: Collection[Path], texts: Mapping[Path, str | None]) -> set[Path]:
    """Those of `files` that are changed or include one that is, however indirectly."""
    naming = defaultdict(list)
    for path in files:
        text = texts.get(path) or text_on_disk(path) or ""
        for name in re.findall(r'^\s*#\s*(?:include|import)\s*(?:[<"](?:[^">\n]*/)?([^">\n]+))?', text, re.MULTILINE):
            naming[name].append(path)
    found, todo = set(), [*changed, *naming[""]]  # a macro could name any file
    while todo:
        if (path := todo.pop()) not in found:
            found.add(path)
            todo += naming[path.name]
    return found.intersection(files)
