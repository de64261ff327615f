"""Asks one server about one project, before and after a draft."""

import asyncio
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

from lsp_agent.checks import reports
from lsp_agent.checks.diagnostics import Answer, Diagnostic, errors_of
from lsp_agent.checks.launch import Launch
from lsp_agent.checks.mirror import Mirror, mirror
from lsp_agent.checks.pool import Pool, Running
from lsp_agent.checks.projects import includers
from lsp_agent.checks.server import LanguageServer, text_on_disk
from lsp_agent.checks.specs import Spec
from lsp_agent.checks.unresolved import is_unresolved
from lsp_agent.checks.users import skipped_by_ty, users_of

Texts = Mapping[Path, str | None]


class Inquiry:
    def __init__(self, pool: Pool, launch: Launch, files: Collection[Path], buffers: Mapping[Path, str]) -> None:
        self._buffers = buffers
        self._pool, self._launch, self._spec, self._files = pool, launch, launch.spec, set(files)

    async def errors(self, texts: Texts, *, whole: bool) -> list[Diagnostic]:
        """The errors with `texts` in place of what is on disk. A `whole` project's are kept for the next verdict."""
        if self._spec.asked_by == "cargo":
            return (await self._build(texts, remember=texts == self._buffers)).errors
        if not self._spec.lints and self._needs_mirror(texts):
            return (await self._in_mirror(texts, ())).errors

        async def work(running: Running) -> list[Diagnostic]:
            if whole:
                return errors_of(self._spec, await self._remembered(running, texts))
            return errors_of(
                self._spec, await reports.of_files(running.server, shown_to(self._spec, texts), self._present(texts))
            )

        return await self._pool.use(self._launch, work)

    async def compare(self, base: Texts, drafted: Texts, changed: Collection[Path]) -> tuple[Answer, Answer]:
        if self._spec.asked_by == "cargo":
            return await self._build(base, remember=True), await self._build(drafted, remember=False)
        if self._spec.lints:
            self._files.intersection_update(changed)
        elif self._spec.includes and not any(map(self._spec.is_set_by, changed)):
            self._files = await asyncio.to_thread(includers, changed, self._files, drafted)
        own = [path for path in changed if path in self._files]
        if not self._spec.lints and any(self._needs_mirror({p: side[p] for p in changed}) for side in (drafted, base)):
            return await self._in_mirror(base, own, prove=False), await self._in_mirror(drafted, own)

        async def work(running: Running) -> tuple[Answer, Answer]:
            shown = shown_to(self._spec, base)
            before = await self._remembered(running, self._buffers, without=own)
            # Opening a file can make a server look at it for the first time, so both sides have it open.
            before = {**before, **await reports.of_files(running.server, shown, [p for p in own if p in shown])}
            after, unseen = await self._ask(running.server, shown_to(self._spec, drafted), self._present(drafted), own)
            if self._spec.spoiled_by and self._spec.spoiled_by in str(after):
                running.spoiled = True
            # Most files are as they were, and need no comparing. An import that leads nowhere bears on the verdict.
            differing = {path for path, items in after.items() if items != before.get(path, [])}.union(changed)
            differing.update(path for path, items in after.items() if any(map(is_unresolved, items)))
            old, new = ({path: side[path] for path in differing if path in side} for side in (before, after))
            return Answer(errors_of(self._spec, old), self._present(base) - before.keys()), Answer(
                errors_of(self._spec, new), unseen
            )

        return await self._pool.use(self._launch, work)

    async def overlooked(self, names: list[str]) -> dict[Path, str]:
        """The files that use one of `names`, and that the server passes in silence whatever they hold."""

        async def work(running: Running) -> dict[Path, str]:
            unproven = self._files - running.proven.difference(self._buffers)
            users = await asyncio.to_thread(users_of, names, unproven, self._buffers)
            saved = await asyncio.to_thread(lambda: {path: text_on_disk(path) or "" for path in users})
            texts = shown_to(self._spec, {**saved, **self._buffers})
            missed = await reports.overlooked(running.server, texts, users.keys() & texts.keys())
            if self._spec.name == "ty":
                missed += await asyncio.to_thread(skipped_by_ty, self._pool.workspace, saved)
            running.proven.update(users.keys() - missed - self._buffers.keys())
            return {path: users[path] for path in missed}

        return await self._pool.use(self._launch, work)

    async def _build(self, texts: Texts, *, remember: bool) -> Answer:
        from lsp_agent.checks.cargo import cargo_check

        pool, folder = self._pool, self._launch.folder
        own = {path: text for path, text in texts.items() if self._spec.reads(path) or self._spec.is_set_by(path)}
        question = self._launch, pool.stamps, {path: text for path, text in own.items() if text != text_on_disk(path)}
        if (known := pool.builds.get(folder)) and known[0] == question:
            return known[1]
        answer = await cargo_check(pool, self._launch, self._present(texts), texts)
        if remember:
            pool.builds[folder] = question, answer
        return answer

    async def _remembered(self, running: Running, texts: Texts, without: Collection[Path] = ()) -> reports.Reports:
        shown = shown_to(self._spec, texts)
        files = self._present(texts) - {path for path in without if str(path) not in self._pool.stamps}
        if self._spec.lints:
            return await reports.of_files(running.server, shown, files.difference(without))
        if not running.base or running.base[0] != (shown, files):
            running.base = (shown, files), await reports.of_project(running.server, shown, files)
        return running.base[1]

    async def _ask(
        self, server: LanguageServer, texts: Mapping[Path, str], files: set[Path], own: list[Path], prove: bool = True
    ) -> tuple[reports.Reports, set[Path]]:
        own = [path for path in own if path in texts]
        found = await reports.of_project(server, texts, files)
        if self._spec.asked_by == "workspace":
            found |= await reports.of_files(server, texts, own)
        overlooked = await reports.overlooked(server, texts, own) if prove and not self._spec.lints else ()
        return found, (files - found.keys()).union(overlooked)

    async def _in_mirror(self, texts: Texts, own: Collection[Path], prove: bool = True) -> Answer:
        async with mirrored(self._pool, self._launch, texts) as (server, copy):
            shown = {copy.place(path): text for path, text in shown_to(self._spec, texts).items()}
            files = set(map(copy.place, self._present(texts)))
            found, unseen = await self._ask(server, shown, files, list(map(copy.place, own)), prove)

        def original(place: Path) -> Path:
            return copy.original(place, self._launch.folder.anchor)

        errors = [
            error._replace(
                path=original(error.path),
                message=error.message.replace(str(copy.top), ""),
                related=tuple(note._replace(path=original(note.path)) for note in error.related),
            )
            for error in errors_of(self._spec, found)
        ]
        return Answer(errors, set(map(original, unseen)))

    def _present(self, texts: Texts) -> set[Path]:
        return self._files - {path for path, text in texts.items() if text is None}

    def _needs_mirror(self, texts: Texts) -> bool:
        return needs_mirror(self._spec, texts, self._buffers)


@asynccontextmanager
async def mirrored(pool: Pool, launch: Launch, texts: Texts) -> AsyncIterator[tuple[LanguageServer, Mirror]]:
    """A server of its own, in a copy of the workspace that has `texts` on disk."""
    spec, workspace = launch.spec, pool.workspace
    inside = {path: text for path, text in texts.items() if workspace.root_of(path)}
    async with mirror(workspace.roots, pool.sources(spec), inside, launch.venv) as copy:
        server = LanguageServer(
            launch._replace(
                folder=copy.place(launch.folder),
                venv=launch.venv and copy.place(launch.venv),
                untrusted=(*launch.untrusted, *map(copy.place, launch.untrusted)),
            ),
            list(map(copy.place, pool.unfound(launch))),
        )
        await server.start()
        async with aclosing(server.connection):
            yield server, copy


def needs_mirror(spec: Spec, texts: Texts, buffers: Mapping[Path, str]) -> bool:
    """No server can be told that a file is gone, or be shown its settings, and some resolve imports on disk."""
    for path, text in texts.items():
        if spec.is_set_by(path) and text != buffers.get(path):
            return True
        if spec.reads(path) and (path.exists() if text is None else not (spec.sees_new_files or path.exists())):
            return True
    return False


def shown_to(spec: Spec, texts: Texts) -> dict[Path, str]:
    return {path: text for path, text in texts.items() if text is not None and spec.reads(path)}
