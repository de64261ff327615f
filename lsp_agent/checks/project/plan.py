"""Chooses the checkers for each project: those that it uses itself, and stand-ins for what they leave out."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import msgspec

from lsp_agent.checks.diagnostics import CheckerFailed
from lsp_agent.checks.project import tsconfig
from lsp_agent.checks.project.files import Files
from lsp_agent.checks.project.imports import relative_imports
from lsp_agent.checks.project.launch import Launch, Untrusted, launch_of
from lsp_agent.checks.project.projects import Project
from lsp_agent.checks.project.usage import Usage, Usages
from lsp_agent.checks.specs import Language, Spec
from lsp_agent.process.environment import Environment, environment_of


class Job(msgspec.Struct):
    """One checker, and the files that it is to judge."""

    launch: Launch
    usage: Usage
    files: set[Path]
    stands_in: bool = False  # the project does not use it, so only what is certain counts
    reach: set[Path] | None = None  # those of its files in which a change can alter its answer, if that is known

    @property
    def spec(self) -> Spec:
        """The checker."""
        return self.launch.spec

    def rank(self) -> tuple[int, bool]:
        """Sorts the weightier checker first. Of two errors on one line, its own is the one that is shown."""
        return ("types", "lint", "format").index(self.spec.role or "types"), self.stands_in


class Missing(msgspec.Struct):
    """A checker that should judge some files, and cannot run."""

    spec: Spec
    files: set[Path]
    cause: str
    is_configured: bool  # the project itself asks for it


class Plan(msgspec.Struct):
    """How one language is checked."""

    language: Language
    jobs: list[Job] = []
    missing: list[Missing] = []
    out_of_scope: set[Path] = set()  # what a project's own type checker leaves out
    nested: set[Path] = set()  # the user's project, where an outer one's type checker leaves all of it out
    files: set[Path] = set()
    others: set[str] = set()  # checkers that the changed projects run, and that are not set up here

    def add(self, job: Job) -> None:
        """Adds a job. Projects that run the same program in the same place share one."""
        for other in self.jobs:
            if _place_of(other) == _place_of(job):
                other.files |= job.files
                return
        if job.files:
            self.jobs.append(job)


def _place_of(job: Job) -> tuple[object, ...]:
    launch = job.launch
    return launch.spec.name, launch.folder, launch.program.resolve(), launch.environment.python, job.stands_in


def plan_for(language: Language, projects: Iterable[Project], files: Files, changed: Collection[Path] = ()) -> Plan:
    """Plans the checks of `projects`, by their settings as `files` has them."""
    plan, usages = Plan(language), Usages(files)
    ordered = sorted(projects, key=lambda project: project.folder.parts)
    for project in ordered:
        home = project.folder
        if language.name == "python" and project.files.isdisjoint(changed):
            home = _outermost_alike(project, ordered, files)
        if not project.files.isdisjoint(changed):
            plan.others |= usages.others(language, project.folder)
        planner = _Planner(plan, project, home, files)
        planner.add_all({spec.name: usages.of(spec, project.folder) for spec in language.specs})
    return plan


def _outermost_alike(project: Project, projects: list[Project], files: Files) -> Path:
    """Where a stand-in's server runs. A Python project inside another, such as an example, shares the outer one's."""
    top = files.workspace.root_of(project.folder) or project.folder
    for outer in projects:
        is_inside = outer.folder in project.folder.parents and _shares_imports(project, outer, files)
        if is_inside and environment_of(outer.folder, top).python == environment_of(project.folder, top).python:
            return outer.folder
    return project.folder


def _shares_imports(inner: Project, outer: Project, files: Files) -> bool:
    """With a `src` folder, a project's own imports are found only from its own folder."""
    return files.is_file(outer.folder / "pyproject.toml") and not files.is_folder(inner.folder / "src")


class _Planner:
    """Adds one project's jobs to a plan."""

    def __init__(self, plan: Plan, project: Project, home: Path, files: Files) -> None:
        self._plan, self._project, self._home, self._files = plan, project, home, files
        plan.files |= project.files

    def add_all(self, usages: dict[str, Usage | None]) -> None:
        specs = self._plan.language.specs
        if outer := [spec.name for spec in specs if self._is_another_projects(spec, usages[spec.name])]:
            usages = usages | dict.fromkeys(outer)
            self._plan.nested |= self._project.files
        chosen = _chosen(specs, usages)
        in_scope: set[Path] = set()  # of a type checker that the project uses
        type_checked: set[Path] = set()  # by one that can run
        for group in _groups(chosen):
            usage = usages[group[0].name]
            wanted = self._files_of(group[0], usage)
            job = self._first_that_runs(group, usages, wanted)
            if group[0].role == "types":
                in_scope |= wanted
                type_checked |= job.files if job else set()
            if job:
                self._plan.add(job)
        if any(spec.role == "types" and usages[spec.name] for spec in chosen):
            self._plan.out_of_scope |= self._project.files - in_scope
        for spec in specs:
            if spec.use == "stand-in" and spec not in chosen:
                # A linter always stands in, since the project's own may not look for faults at all.
                covered = type_checked if spec.role == "types" else set()
                self._stand_in(spec, self._files_of(spec, None) - covered)

    def _is_another_projects(self, spec: Spec, usage: Usage | None) -> bool:
        """Whether a type checker belongs to an outer project, and reads nothing of the one that the user works in."""
        folder, origin = self._project.folder, self._files.workspace.origin
        if not (usage and spec.role == "types" and origin and origin.is_relative_to(folder)):
            return False
        return usage.folder != folder and not self._files_of(spec, usage)

    def _stand_in(self, spec: Spec, wanted: set[Path]) -> None:
        if spec.scope == "tsconfig":
            wanted = {path for path in wanted if not tsconfig.opts_out(path, self._files.text(path) or "")}
        if not wanted:
            return
        try:
            launch = self._launch(spec, self._home, any_version=spec.language == "python")
        except CheckerFailed as failure:
            self._plan.missing.append(Missing(spec, wanted, str(failure), is_configured=False))
            return
        self._plan.add(Job(launch, Usage(launch.folder), wanted, stands_in=True))

    def _first_that_runs(self, group: list[Spec], usages: dict[str, Usage | None], wanted: set[Path]) -> Job | None:
        failures = []
        for spec in group:
            usage = usages[spec.name] or Usage(self._project.folder)
            # A checker that every project has runs in each project, wherever its settings are.
            folder = self._project.folder if spec.use == "always" else usage.folder
            try:
                return Job(self._launch(spec, folder), usage, set(wanted))
            except CheckerFailed as failure:
                failures.append(failure)
        telling = next((failure for failure in failures if isinstance(failure, Untrusted)), failures[0])
        self._plan.missing.append(Missing(group[0], wanted, str(telling), group[0].use != "always"))
        return None

    def _launch(self, spec: Spec, folder: Path, *, any_version: bool = False) -> Launch:
        workspace = self._files.workspace
        launch = launch_of(spec, folder, self._project.folder, workspace, any_version=any_version)
        return at_the_top(launch, self._files) if spec.serves_all_projects else launch

    def _files_of(self, spec: Spec, usage: Usage | None) -> set[Path]:
        own = self._project.read_by(spec)
        if usage is None:
            return own
        inside = set(filter(usage.scope, own))
        return _with_imported(inside, own - inside, self._files) if spec.scope == "tsconfig" else inside


def at_the_top(launch: Launch, files: Files) -> Launch:
    """Moves a server that serves all projects to the top of the workspace, where they share it."""
    top = files.workspace.root_of(launch.folder) or launch.folder
    shared = tuple(folder for folder in launch.environment.node_modules if folder.parent == top)
    return launch._replace(folder=top, environment=Environment(None, shared))


def _chosen(specs: Iterable[Spec], usages: dict[str, Usage | None]) -> list[Spec]:
    """The checkers that the project uses."""
    chosen = [spec for spec in specs if spec.use == "always" or usages[spec.name]]
    replaced = {group for spec in chosen for group in spec.replaces}
    chosen = [spec for spec in chosen if spec.group not in replaced]

    def is_invoked(spec: Spec) -> bool:
        return bool((usage := usages[spec.name]) and usage.is_invoked)

    # Beside a type checker that CI runs, the settings of another are only for editors.
    if any(spec.role == "types" and is_invoked(spec) for spec in chosen):
        for_editors = [
            s for s in chosen if s.role == "types" and s.invoked_as and s.use != "always" and not is_invoked(s)
        ]
        return [spec for spec in chosen if spec not in for_editors]
    return chosen


def _groups(specs: list[Spec]) -> Iterator[list[Spec]]:
    for name in dict.fromkeys(spec.group for spec in specs):
        yield [spec for spec in specs if spec.group == name]


def _with_imported(inside: set[Path], outside: set[Path], files: Files) -> set[Path]:
    """`tsc` also checks whatever the files of its config import."""
    outside = {path for path in outside if not tsconfig.opts_out(path, files.text(path) or "")}
    found, todo = set(inside), list(inside)
    while todo and outside:
        imported = outside.intersection(relative_imports(todo.pop(), files))
        outside -= imported
        found |= imported
        todo += imported
    return found
