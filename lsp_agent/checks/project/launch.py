"""Finds a checker's program, and the environment that the project needs it to have."""

import importlib
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lsp_agent import storage
from lsp_agent.checks.diagnostics import CheckerFailed
from lsp_agent.checks.project.c_headers import header_variables
from lsp_agent.checks.project.files import text_on_disk
from lsp_agent.checks.specs import Spec
from lsp_agent.process.children import child_environment, find_program
from lsp_agent.process.environment import Environment, environment_of
from lsp_agent.process.programs import program_at
from lsp_agent.workspace.workspace import Workspace

_BUNDLED = ("ty", "ruff")


class Untrusted(CheckerFailed):
    """The checker is installed, but may not start here."""


class Launch(NamedTuple):
    """All that a checker is started from. If any of it changes, a running server has to start anew."""

    spec: Spec
    folder: Path
    program: Path
    environment: Environment
    untrusted: tuple[Path, ...]
    is_bundled: bool = False  # it came with lsp-agent, so the project may use another version

    @property
    def trusted(self) -> bool:
        """Whether the folder that it runs in is trusted."""
        return not _is_under(self.folder, self.untrusted)

    @property
    def cache(self) -> Path:
        """A folder of ours, in which this checker may keep its work on this project."""
        return storage.home("cache") / "checkers" / f"{self.spec.group}-{storage.digest(self.folder, self.program)}"

    def installed(self) -> tuple[int, ...]:
        """Returns when the project's dependencies last changed."""
        folders = (*self.environment.site_packages, *self.environment.node_modules)
        return tuple(folder.stat().st_mtime_ns for folder in folders if folder.is_dir())

    def filled(self, word: str) -> str:
        """Returns a word of its command line with `{cache}` filled in."""
        return word.replace("{cache}", str(storage.private_folder(self.cache))) if "{cache}" in word else word

    def command(self) -> list[str]:
        """Returns its command line. A word with `{python}` is left out where the project has no interpreter."""
        python = self.environment.find("python")
        words = [word for word in self.spec.command[1:] if python or "{python}" not in word]
        return [str(self.program), *(self.filled(word).replace("{python}", str(python)) for word in words)]

    def variables(self) -> dict[str, str]:
        """Its environment variables. A checker runs programs of its own, so PATH leaves out what we would not run."""
        folders = [each for each in os.get_exec_path() if os.path.isabs(each)]
        path = [each for each in folders if not (self.untrusted and _is_under(Path(each).resolve(), self.untrusted))]
        variables = {**child_environment(), "PATH": os.pathsep.join(path), "NO_COLOR": "1"}
        if self.environment.python:
            variables.pop("VIRTUAL_ENV", None)
        if self.trusted:
            variables = self.environment.activated(variables)
        if self.spec.follows_includes:
            variables = header_variables(self.program) | variables
        own = {name: self.filled(value) for name, value in self.spec.env.items()}
        return {**variables, **self.environment.variables(), **own}


def launch_of(spec: Spec, folder: Path, project: Path, workspace: Workspace, *, any_version: bool = False) -> Launch:
    """Finds how to run a checker in `folder`, for `project`. Raises `CheckerFailed` if it cannot run.

    The project's own copy is the only one that will do if it has one, unless `any_version` will.
    """
    untrusted, name = workspace.untrusted_roots, spec.command[0]
    environment = environment_of(project, workspace.root_of(project) or project)
    if spec.language != "python":
        environment = Environment(None, environment.node_modules)
    if spec.backend == "built-in":
        return Launch(spec, folder, Path(), environment, untrusted)
    is_trusted = not _is_under(folder, untrusted)
    found = _candidates(spec, folder, environment, any_version)
    allowed = [path for path in found if not _is_untrusted(path, untrusted)]
    if name in _BUNDLED and spec.package == name:
        # Ours is as good as one on PATH. The project's own is better, if it may run and its version matters.
        own = [path for path in allowed if is_trusted and not any_version and path == environment.find(name)]
        return Launch(spec, folder, _kept_apart(own[0]) if own else _bundled(name), environment, untrusted, not own)
    if not found:
        raise CheckerFailed(f"{spec.label} is not installed")
    if not allowed or (spec.runs_code and not is_trusted):
        raise Untrusted(f"{spec.label} can run this project's code; `lsp-agent trust` would allow it")
    return Launch(spec, folder, allowed[0], environment, untrusted)


def _candidates(spec: Spec, folder: Path, environment: Environment, any_version: bool) -> list[Path]:
    """The copies of the program, the project's own first."""
    name = spec.command[0]
    if os.path.dirname(name):
        return [found for found in [program_at(folder / os.path.expanduser(name))] if found]
    own = [found for found in [environment.find(name)] if found]
    if not spec.package or spec.package in _BUNDLED:
        return own + [found for found in [find_program(name)] if found]
    on_path = (program_at(Path(each, name)) for each in os.get_exec_path() if os.path.isabs(each))
    found = own + [each for each in on_path if each]
    versions = [_major_version(program, spec.package) for program in found]
    first, last = spec.versions
    wanted = None if any_version else versions[0] if own else _declared_version(spec.package, folder)
    return [
        program
        for program, version in zip(found, versions, strict=True)
        if first <= version <= last and wanted in (None, version)
    ]


def _declared_version(package: str, folder: Path) -> int | None:
    """The major version that the project asks for, where it has not installed the package."""
    asked = re.compile(rf'"{re.escape(package)}"\s*:\s*"[~^]?(\d+)')
    for place in (folder, *folder.parents):
        if found := asked.search(text_on_disk(place / "package.json") or ""):
            return int(found[1])
        if (place / ".git").exists():
            break
    return None


def _major_version(program: Path, package: str) -> int:
    """Of the npm package that a program belongs to. It is a link into the package, or a script beside it."""
    above = program.parent
    places = (program.resolve().parent.parent, above.parent / package, above / "node_modules" / package)
    for manifest in (place / "package.json" for place in places):
        if manifest.is_file() and (version := re.search(rb'"version"\s*:\s*"(\d+)', manifest.read_bytes())):
            return int(version[1])
    return 0


def _is_untrusted(program: Path, untrusted: Sequence[Path]) -> bool:
    places = (program, program.parent.resolve(), program.resolve())
    return any(_is_under(place, untrusted) for place in places)


def _is_under(path: Path, roots: Sequence[Path]) -> bool:
    return any(path.is_relative_to(root) for root in roots)


def _bundled(name: str) -> Path:
    return _kept_apart(Path(getattr(importlib.import_module(name), f"find_{name}_bin")()))


def _kept_apart(program: Path) -> Path:
    """ty resolves imports in the environment that holds its binary too, and ours has our own packages."""
    if program.stem != "ty":
        return program
    status = program.stat()
    apart = storage.home("cache") / "ty" / storage.digest(program, status.st_mtime_ns, status.st_size) / program.name
    if not apart.exists():
        partial = storage.private_folder(apart.parent) / storage.new_id()
        try:
            os.link(program, partial)
        except OSError:
            shutil.copy(program, partial)
        try:
            partial.replace(apart)
        except PermissionError:  # on Windows, another process has made it meanwhile, and runs it
            if not apart.exists():
                raise
    return apart
