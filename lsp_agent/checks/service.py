"""All that is asked of the servers besides a verdict."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from lsp_agent.checks.connection import ServerFailed
from lsp_agent.checks.diagnostics import Diagnostic, merged
from lsp_agent.checks.inquiry import Inquiry, Texts, mirrored, needs_mirror, shown_to
from lsp_agent.checks.judge import deadline
from lsp_agent.checks.launch import Launch
from lsp_agent.checks.mending import Mender
from lsp_agent.checks.notebooks import is_notebook
from lsp_agent.checks.pool import Pool, Running
from lsp_agent.checks.projects import Project, by_language, includers
from lsp_agent.checks.questions import Document
from lsp_agent.checks.specs import Spec
from lsp_agent.errors import AgentError
from lsp_agent.workspace.draft import FileDraft
from lsp_agent.workspace.view import Stage, View

T = TypeVar("T")
_SUGGESTING_SECONDS = 15


class Service:
    def __init__(self, pool: Pool, specs: Sequence[Spec], timeout: float) -> None:
        self._pool, self._specs, self._timeout = pool, specs, timeout
        self._workspace = pool.workspace

    async def warm(self, paths: Collection[Path]) -> None:
        async def nothing(running: Running) -> None:
            return

        async with self._pool.turn(self._specs):
            buffers = dict(self._workspace.buffers)
            for project, _ in await self._projects(paths, buffers):
                for launch in (await asyncio.to_thread(project.servers, self._workspace))[0]:
                    async with deadline(launch, self._timeout):
                        if launch.spec.lints or launch.spec.includes:
                            await self._pool.use(launch, nothing)
                        else:
                            on_disk = {path for path in project.files if path in buffers or path.exists()}
                            await Inquiry(self._pool, launch, on_disk, buffers).errors(buffers, whole=True)

    async def errors(self, texts: Texts, paths: Collection[Path]) -> list[Diagnostic]:
        """Raises `ServerFailed` if there is code under `paths` and no server can run for any of it."""
        found: list[Diagnostic] = []
        excuses = []
        async with self._pool.turn(self._specs):
            projects = await self._projects(paths, texts)
            for project, wanted in projects:
                launches, excuse = await asyncio.to_thread(project.servers, self._workspace)
                excuses += [excuse] * (not launches)
                own: list[Diagnostic] = []
                for launch in launches:
                    async with deadline(launch, self._timeout):
                        inquiry = Inquiry(self._pool, launch, wanted, dict(self._workspace.buffers))
                        errors = await inquiry.errors(texts, whole=wanted == project.files)
                    own = merged(own, [error for error in errors if error.path in wanted])
                found += own
        if excuses and len(excuses) == len(projects):
            raise ServerFailed(f"Nothing could be checked: {excuses[0]}.")
        return sorted(found)

    def knows(self, path: Path) -> bool:
        return bool(self._workspace.root_of(path)) and any(spec.reads(path) for spec in self._specs)

    async def ask(self, view: View, path: Path, work: Callable[[Document], Awaitable[T]], *, linter: bool = False) -> T:
        """Runs `work` with the file's checker, or with its linter."""
        async with self._pool.turn(self._specs):
            texts = {**view.overlay(), path: view.read(path)}
            launches, excuse = list[Launch](), "none is set up for it. Use Grep or CodebaseGraph"
            for project, _ in (await self._projects([path], texts))[:1]:
                launches, excuse = await asyncio.to_thread(project.servers, self._workspace, to_ask=True)
            if len(launches) <= linter:
                raise ServerFailed(f"No language server for {self._workspace.name(path)}: {excuse}.")
            launch = launches[linter]
            spec, shown = launch.spec, shown_to(launch.spec, texts)
            also: Collection[Path] = ()
            if spec.includes:  # with no index, it finds references in open files only
                headers = [file for file in project.files if file.suffix.startswith(".h")]
                also = await asyncio.to_thread(includers, [path, *headers], project.files, texts)

            async def here(running: Running) -> T:
                return await work(await Document(running.server, path, shown).opened(also))

            async with deadline(launch, self._timeout):
                if linter or not needs_mirror(spec, {p: texts[p] for p in view.files()}, self._workspace.buffers):
                    return await self._pool.use(launch, here)
                async with mirrored(self._pool, launch, texts) as (server, copy):
                    return await work(await Document(server, path, shown, copy).opened(also))

    async def safe_fixes(self, view: View, paths: Collection[Path]) -> None:
        errors = await self.errors(view.overlay(), paths)
        for path, linter in sorted({(error.path, error.source == "ruff") for error in errors}):
            with suppress(ServerFailed):  # the error is then left for the model
                await self._fix(view, path, linter)

    async def suggestions(self, path: Path, text: str, rows: Collection[int]) -> list[str]:
        """Changes of `text` that leave no error on `rows` and add none, the likeliest first."""
        if is_notebook(path):  # no server is asked more than its errors
            return []
        try:
            view = View(self._workspace, {path: FileDraft.between(path, self._workspace.read(path), text)})
            async with asyncio.timeout(_SUGGESTING_SECONDS):
                return await self.ask(view, path, lambda document: Mender(document, view).suggestions(rows))
        except (AgentError, OSError):  # a timeout too. The model can do without them
            return []

    async def _fix(self, view: View, path: Path, linter: bool) -> None:
        stage = Stage(self._workspace, dict(view.draft))
        old = stage.read(path)
        new = await self.ask(stage, path, lambda document: Mender(document, stage).safely_fixed(), linter=linter)
        if new != old:
            await view.edit(lambda stage: stage.rewrite(path, old, new))

    async def _projects(self, paths: Collection[Path], texts: Texts) -> list[tuple[Project, set[Path]]]:
        """The projects that have sources at or under `paths`, each with those sources."""
        result = []
        places = set(paths)
        folders = tuple(str(path / "_")[:-1] for path in paths)
        named = [*texts, *(path for path in paths if not path.is_dir())]
        for candidates in by_language(self._specs):
            for project in await self._pool.projects(candidates, list(filter(candidates[0].reads, named))):
                if wanted := {file for file in project.files if file in places or str(file).startswith(folders)}:
                    result.append((project, wanted))
        return result
