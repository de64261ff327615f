"""All that is asked of the checkers besides a verdict: the errors that exist now, their fixes, and questions."""

import asyncio
import logging
import re
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from lsp_agent.checks.advice import Rule
from lsp_agent.checks.backends.lsp.mending import Mender
from lsp_agent.checks.backends.lsp.questions import Document
from lsp_agent.checks.backends.runner import Runner, deadline
from lsp_agent.checks.diagnostics import CheckerFailed, Diagnostic, merged
from lsp_agent.checks.project.files import Files, folder_prefix
from lsp_agent.checks.project.plan import Job, Plan, plan_for
from lsp_agent.checks.project.projects import Project, affected, includers, is_header
from lsp_agent.checks.project.servers import server_for
from lsp_agent.checks.python.notebooks import is_notebook
from lsp_agent.checks.specs import Language
from lsp_agent.checks.unresolved import is_absent_dependency
from lsp_agent.errors import AgentError
from lsp_agent.workspace.draft import FileDraft
from lsp_agent.workspace.view import Stage, View
from lsp_agent.workspace.workspace import Workspace

T = TypeVar("T")
Work = Callable[[Document], Awaitable[T]]
_SUGGESTING_SECONDS = 15
_MOST_OPENED = 200
_VENDORED = re.compile(r"(?:^|/)(?:_?vendor(?:ed)?|third[-_]?party)/|\.min\.js$")
_log = logging.getLogger(__name__)


class CheckerService:
    """Asks the checkers for present errors, fixes and answers.

    `workspace` is the whole project, also where the user works in a subfolder.
    """

    def __init__(self, runner: Runner, workspace: Workspace, languages: Sequence[Language], timeout: float) -> None:
        self._runner, self._workspace, self._languages, self._timeout = runner, workspace, languages, timeout

    def knows(self, path: Path) -> bool:
        """Whether any checker reads such a file."""
        return bool(self._workspace.root_of(path)) and any(language.reads(path) for language in self._languages)

    async def warm(self, paths: Collection[Path]) -> None:
        """Has each checker that a change to `paths` needs look at the files as they are."""
        view = View(self._workspace)
        files = Files(self._workspace, view.overlay())

        def plan(language: Language) -> Plan:
            own = list(filter(language.reads, paths))
            projects = self._runner.sources.projects(language, [*own, *filter(language.reads, files.texts)])
            return plan_for(language, affected(language, projects, own, files), files, own)

        async def warm(job: Job, plan: Plan) -> None:
            job.files = set(filter(files.is_file, job.files & set(paths))) | (job.files - set(paths))
            async with deadline(job, self._timeout):
                work = self._runner.backend(job, plan).warm(view)
                await (_until(self._runner.base_is_unwanted, work) if job.spec.backend == "lsp" else work)

        async with self._runner.turn(self._workspace, self._languages):
            for language in (each for each in self._languages if any(map(each.reads, paths))):
                made = await asyncio.to_thread(plan, language)
                jobs = [job for job in made.jobs if job.spec.role != "format" and not job.files.isdisjoint(paths)]
                for outcome in await asyncio.gather(*(warm(job, made) for job in jobs), return_exceptions=True):
                    if outcome:
                        raise outcome

    async def errors(self, view: View, paths: Collection[Path]) -> list[Diagnostic]:
        """Returns the errors under `paths` that a verdict would count. Raises `CheckerFailed` if none can be sought."""
        view = Stage(self._workspace, view.draft)
        files, found = Files(self._workspace, view.overlay()), []
        async with self._runner.turn(self._workspace, self._languages):
            plans = await asyncio.to_thread(self._plans, paths, files)
            for plan, wanted in plans:
                found += await self._errors_by(plan, wanted, _left_alone(plan, wanted, paths, files), view, files)
        missing = [each for plan, _ in plans for each in plan.missing if each.spec.role != "format"]
        if missing and not any(job.spec.role != "format" for plan, _ in plans for job in plan.jobs):
            raise CheckerFailed(f"Nothing could be checked: {missing[0].cause}.")
        return sorted(found)

    async def survey(self, folder: Path) -> list[tuple[str, bool, str]]:
        """Returns each language in `folder`, whether it can be checked, and by what or why not. Nothing is started."""
        files = Files(self._workspace, {})
        async with self._runner.turn(self._workspace, self._languages):
            plans = [plan for plan, _ in await asyncio.to_thread(self._plans, [folder], files)]
        for language in self._languages:
            if language.name == "python" and all(plan.language != language for plan in plans):  # ours are always there
                plans.insert(0, plan_for(language, [Project(folder, {folder / "any.py"})], files))
        findings = []
        for plan in plans:
            jobs = sorted(plan.jobs, key=Job.rank)
            names = ", ".join(dict.fromkeys(job.spec.label for job in jobs))
            needed = [each for each in plan.missing if each.is_configured or each.spec.use == "always" or not jobs]
            text = "; ".join(filter(None, [names, *dict.fromkeys(each.cause for each in needed if each.files)]))
            findings.append((plan.language.name, any(job.spec.role != "format" for job in jobs), text))
        return findings

    async def ask(self, view: View, path: Path, work: Work[T], *, role: str = "types") -> T:
        """Runs `work` with the file's language server, or with that of its linter."""
        return (await self.ask_all(view, path, work, role=role))[0]

    async def ask_all(self, view: View, path: Path, work: Work[T], symbol: str = "", role: str = "types") -> list[T]:
        """Puts a question to as many servers as it takes to see every project that uses `symbol`."""
        view = Stage(self._workspace, view.draft)
        files = Files(self._workspace, {**view.overlay(), path: view.read(path)})
        language = next((each for each in self._languages if each.reads(path)), None)
        if language is None or not self._workspace.root_of(path):
            cause = "none is set up for it. Use Grep or CodebaseGraph"
            raise CheckerFailed(f"No language server for {self._workspace.name(path)}: {cause}.")
        answers: list[T] = []
        async with self._runner.turn(self._workspace, self._languages):
            projects = self._runner.sources.projects(language, list(filter(language.reads, files.texts)))
            for job, also in await asyncio.to_thread(_servers, language, projects, path, symbol, role, files):
                try:
                    async with deadline(job, self._timeout):
                        answers.append(await self._runner.server(job).ask(view, path, also, work))
                except CheckerFailed:
                    if not answers:
                        raise
        return answers

    async def safe_fixes(self, view: View, paths: Collection[Path]) -> None:
        """Puts the servers' own fixes for the errors in `paths` into the draft."""
        roles = {spec.label: spec.role for each in self._languages for spec in each.specs if spec.backend == "lsp"}
        errors = await self.errors(view, paths)
        for path, role in sorted({(error.path, roles.get(error.source) or "types") for error in errors}, reverse=True):
            with suppress(CheckerFailed):  # the error is then left for the model
                await self._fix(view, path, role, [error for error in errors if error.path == path])

    async def suggestions(self, path: Path, text: str, rows: Collection[int]) -> list[str]:
        """Returns changes of `text` that leave no error on `rows` and add none, the likeliest first."""
        if is_notebook(path):  # no server is asked more than its errors
            return []
        try:
            view = View(self._workspace, {path: FileDraft.between(path, self._workspace.read(path), text)})
            async with asyncio.timeout(_SUGGESTING_SECONDS):
                return await self.ask(view, path, lambda document: Mender(document, view).suggestions(rows))
        except (AgentError, OSError):  # a timeout too. The model can do without them
            return []

    async def _fix(self, view: View, path: Path, role: str, errors: list[Diagnostic]) -> None:
        stage = Stage(self._workspace, dict(view.draft))
        old = stage.read(path)
        # A linter may report more than the project asks for. A type checker may report the same in other words.
        codes = {error.code for error in errors} if role == "lint" else None
        new = await self.ask(stage, path, lambda document: Mender(document, stage).safely_fixed(codes), role=role)
        if new != old:
            await view.edit(lambda stage: stage.rewrite(path, old, new))

    async def _errors_by(
        self, plan: Plan, wanted: set[Path], left_alone: set[Path], view: View, files: Files
    ) -> list[Diagnostic]:
        found: list[Diagnostic] = []
        for job in sorted(plan.jobs, key=Job.rank):
            only_advises = job.stands_in and job.spec.backend == "lsp" and job.spec.role == "types"
            asked = job.files & wanted - (plan.out_of_scope if only_advises else set())
            if job.stands_in:
                asked -= left_alone
            if job.spec.role == "format" or not asked:
                continue
            if job.spec.backend != "command" or job.spec.role == "lint":  # a compiler needs all its files
                job.files = asked
            try:
                async with deadline(job, self._timeout):
                    errors = await self._runner.backend(job, plan).errors(view)
            except CheckerFailed as failure:
                if job.spec.role == "types":
                    raise
                _log.warning("%s", failure)
                continue
            found = merged(found, await asyncio.to_thread(_counted, errors, job, plan, wanted, files))
        return found

    def _plans(self, paths: Collection[Path], files: Files) -> list[tuple[Plan, set[Path]]]:
        """Plans each language that has sources at or under `paths`, and gives those sources with it."""
        places, folders = set(paths), tuple(map(folder_prefix, paths))
        named = [*files.texts, *(path for path in paths if not path.is_dir())]
        plans = []
        for language in self._languages:
            projects = self._runner.sources.projects(language, list(filter(language.reads, named)))
            wanted = {
                path for each in projects for path in each.files if path in places or str(path).startswith(folders)
            }
            if wanted:
                plans.append(
                    (plan_for(language, [p for p in projects if not p.files.isdisjoint(wanted)], files), wanted)
                )
        return plans


async def _until(event: asyncio.Event, work: Awaitable[None]) -> None:
    """Runs `work`, and drops it once `event` is set."""
    working, waiting = asyncio.ensure_future(work), asyncio.ensure_future(event.wait())
    try:
        await asyncio.wait([working, waiting], return_when=asyncio.FIRST_COMPLETED)
    finally:
        working.cancel()
        waiting.cancel()
        await asyncio.wait([working])
    if not working.cancelled():
        working.result()


def _left_alone(plan: Plan, wanted: set[Path], paths: Collection[Path], files: Files) -> set[Path]:
    """The files that no stand-in is asked about: vendored ones, and those that the project does not check itself.

    Naming such a file, or a folder of nothing else, brings it back.
    """
    vendored = {path for path in wanted if _VENDORED.search(files.workspace.name(path))}
    alone = (wanted & plan.out_of_scope | vendored).difference(paths)
    for folder in filter(Path.is_dir, paths) if alone else ():
        prefix = folder_prefix(folder)
        if (inside := {path for path in wanted if str(path).startswith(prefix)}) <= alone:
            alone -= inside
    return alone


def _counted(errors: list[Diagnostic], job: Job, plan: Plan, wanted: set[Path], files: Files) -> list[Diagnostic]:
    rule = Rule(job, plan, files)
    own = [error for error in errors if error.path in wanted]
    absent = [error for error in own if is_absent_dependency(job.spec, error, plan.files)]
    unfollowed = {error.path for error in absent} if job.spec.missing_import_cascades else set()
    return [e for e in own if e not in absent and e.path not in unfollowed and rule.weight(e) == "error"]


def _servers(
    language: Language, projects: list[Project], path: Path, symbol: str, role: str, files: Files
) -> list[tuple[Job, Collection[Path]]]:
    """The servers to ask about `path`, each with the files that it must have read first."""
    own = next(project for project in projects if path in project.files)
    job = server_for(language, own, path, role, files)
    if job.spec.follows_includes:  # with no index, it finds references in open files only
        headers = [file for file in own.files if is_header(file)]
        return [(job, includers([path, *headers], own.files, files))]
    others = [project for project in projects if symbol and project is not own]
    users = [
        path
        for project in others
        for path in sorted(filter(job.spec.reads, project.files))
        if symbol in (files.text(path) or "")
    ]
    if job.spec.serves_all_projects or not users:  # it loads a project once one of its files is open
        return [(job, users[:_MOST_OPENED])]
    top = files.workspace.root_of(path) or own.folder
    if top == job.launch.folder or language.name != "python":  # Go's and Rust's tools know their own workspaces
        return [(job, ())]
    everything = {path for project in projects for path in project.files}
    return [(job, ()), (Job(job.launch._replace(folder=top), job.usage, everything), ())]
