"""Divides the workspace into projects, and tells which of them can depend on a change."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from lsp_agent.checks.project.files import Files
from lsp_agent.checks.specs import Language, Spec
from lsp_agent.workspace.ignores import Ignores
from lsp_agent.workspace.workspace import Workspace, repository_of

_DECLARED_NAME = re.compile(r"""^(?:\s*\{?\s*"?name"?\s*[:=]\s*["']|module )([^"'\s]+)""", re.MULTILINE)
_INCLUDE = re.compile(r'^\s*#\s*(?:include|import)\s*(?:[<"](?:[^">\n]*/)?([^">\n]+))?', re.MULTILINE)


class Project(msgspec.Struct):
    """The sources of one language that share their settings."""

    folder: Path
    files: set[Path] = set()
    _read: dict[tuple[str, ...], frozenset[Path]] = {}

    def read_by(self, spec: Spec) -> set[Path]:
        """Returns the files that a checker reads."""
        if spec.extensions not in self._read:
            self._read[spec.extensions] = frozenset(filter(spec.reads, self.files))
        return set(self._read[spec.extensions])


def whole_project(workspace: Workspace) -> Workspace:
    """Returns the workspace with its repository as its root, since a change in a subfolder can break the rest."""
    top = repository_of(workspace.root)
    if top is None or top == workspace.root or Path.home().resolve().is_relative_to(top):
        return workspace
    if Ignores(workspace, top, hidden=True).hides(workspace.root, is_folder=True):  # it is no part of that project
        return workspace
    return replace(workspace, root=top, origin=workspace.origin or workspace.root)


def divide(language: Language, workspace: Workspace, paths: Collection[Path]) -> list[Project]:
    """Gives each source among `paths` to the innermost project that holds it."""
    marked = {path.parent for path in paths if path.name in language.markers}
    if language.name == "python":  # in a package, setup.py is just a module
        marked -= {path.parent for path in paths if path.name == "__init__.py"}
    outer_markers = {spec.outer_marker for spec in language.specs}
    outer = {path.parent for path in paths if path.name in outer_markers}
    marked |= {folder for folder in outer if outer.isdisjoint(folder.parents)}
    projects: dict[Path, Project] = {}

    @cache
    def home(folder: Path) -> Path | None:
        if folder in marked or folder in workspace.roots:
            return folder
        return home(folder.parent) if folder != folder.parent else None

    for path in paths:
        if language.reads(path) and (folder := home(path.parent)):
            projects.setdefault(folder, Project(folder)).files.add(path)
    return list(projects.values())


def affected(language: Language, projects: list[Project], changed: Collection[Path], files: Files) -> list[Project]:
    """Returns the projects that hold a changed file, then those that name one of these, however indirectly."""
    sources = {path for path in changed if language.reads(path)}
    set_up = [path.parent for path in changed if path not in sources]  # the folders of settings and manifests
    found: list[Project] = []
    others: list[Project] = []
    for project in projects:
        is_changed = not project.files.isdisjoint(sources) or any(map(project.folder.is_relative_to, set_up))
        (found if is_changed else others).append(project)
    for project in found:  # it grows meanwhile
        if not others:
            break
        names = _names_of(language, project, sources, files)
        naming = re.compile(rf"(?<![\w-])(?:{'|'.join(map(re.escape, names))})(?![\w-])")
        for other in list(others):
            paths = files.containing([*_markers_of(language, other, files), *other.files], names)
            if any(naming.search(files.text(path) or "") for path in paths):
                others.remove(other)
                found.append(other)
    return found


def _markers_of(language: Language, project: Project, files: Files) -> Iterable[Path]:
    names = {*language.markers, *(spec.outer_marker for spec in language.specs if spec.outer_marker)}
    return filter(files.is_file, (project.folder / name for name in sorted(names)))


def _names_of(language: Language, project: Project, changed: set[Path], files: Files) -> set[str]:
    """What another project has to write in order to use this one: its name, its folder's, or a module's."""
    names = {project.folder.name}
    for manifest in _markers_of(language, project, files):
        names.update(_DECLARED_NAME.findall(files.text(manifest) or "")[:1])
    for path in project.files & changed or project.files:
        parts = path.relative_to(project.folder).with_suffix("").parts
        if language.name == "python":
            names.add(parts[parts[0] in ("src", "lib", "python") and len(parts) > 1])
        elif path in changed:
            names.add(path.parent.name if path.stem in ("index", "mod", "lib", "main") else path.stem)
    return set(filter(None, names))


def is_header(path: Path) -> bool:
    """Whether a file of C or C++ is a header."""
    return path.suffix.startswith(".h")


def includers(changed: Collection[Path], among: Collection[Path], files: Files) -> set[Path]:
    """Returns the files of C or C++ that are changed or include one that is, however indirectly."""
    return _reached_from(changed, _includers_by_name(among, files)).intersection(among)


def included_first(paths: Collection[Path], among: Collection[Path], files: Files) -> list[Path]:
    """Sorts files of C or C++ so that each comes before those that include it, however indirectly."""
    if len(paths) < 2:
        return list(paths)
    naming = _includers_by_name({*among, *paths}, files)
    naming.pop("", None)
    return sorted(paths, key=lambda path: -len(_reached_from([path], naming)))


def _reached_from(changed: Collection[Path], naming: dict[str, list[Path]]) -> set[Path]:
    found, todo = set(), [*changed, *naming[""]]  # a macro could name any file
    while todo:
        if (path := todo.pop()) not in found:
            found.add(path)
            todo += naming[path.name]
    return found


def included_headers(among: Collection[Path], files: Files) -> set[Path]:
    """Returns the headers that one of the sources includes. A compiler never sees those alone."""
    naming = _includers_by_name(among, files)
    headers = set(filter(is_header, among))
    found: set[Path] = set()
    while more := {path for path in headers - found if any(p not in headers or p in found for p in naming[path.name])}:
        found |= more
    return found


def _includers_by_name(among: Collection[Path], files: Files) -> dict[str, list[Path]]:
    naming = defaultdict(list)
    for path in among:
        for name in _INCLUDE.findall(files.text(path) or ""):
            naming[name].append(path)
    return naming
