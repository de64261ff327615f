"""A language server as a checker."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from contextlib import aclosing, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from lsp_agent.checks.backend import Change, Report
from lsp_agent.checks.backends.lsp import reports
from lsp_agent.checks.backends.lsp.messages import errors_of
from lsp_agent.checks.backends.lsp.pool import Pool, Running, is_read_at_start
from lsp_agent.checks.backends.lsp.questions import Document
from lsp_agent.checks.backends.lsp.server import LanguageServer
from lsp_agent.checks.diagnostics import Diagnostic
from lsp_agent.checks.project.files import Files, Texts
from lsp_agent.checks.project.plan import Job
from lsp_agent.checks.project.projects import included_first, included_headers, includers
from lsp_agent.checks.python.silence import skipped_by_ty
from lsp_agent.workspace.view import View

if TYPE_CHECKING:  # it is slow to import, and many checks need none
    from lsp_agent.shadow.shadow import Shadow

T = TypeVar("T")
GetShadow = Callable[[], Awaitable["Shadow"]]
_MOST_INCLUDERS = 3


class ServerBackend:
    """Shows a server the draft in memory. Where that will not do, a new server runs in a shadow."""

    def __init__(self, job: Job, pool: Pool, shadow: GetShadow, shadow_turn: asyncio.Lock) -> None:
        self._launch, self._spec, self._files = job.launch, job.spec, set(job.files)
        self._pool, self._shadow, self._shadow_turn = pool, shadow, shadow_turn
        self._is_linter = job.spec.role == "lint"
        self._reach = job.reach
        self._headers: set[Path] = set()  # those that are checked through the files that include them
        self._order: list[Path] = []  # in which to open those that differ from the disk

    async def check(self, change: Change) -> Report:
        changed = change.texts_changed
        if self._is_linter:
            self._files &= changed
        elif self._spec.follows_includes:
            await asyncio.to_thread(self._narrow_to_includers, changed, Files(change.workspace, change.drafted))
        own = [path for path in changed if path in self._files]
        if await asyncio.to_thread(self._needs_shadow, change.after, change.drafted, change.base):
            before, after = await self._compare_in_shadow(change, own)
        elif self._reach is not None:
            self._files = self._reach
            before, after = await self._pool.use(self._launch, lambda running: self._compare_few(running, change, own))
        else:
            before, after = await self._pool.use(self._launch, lambda running: self._compare(running, change, own))
        unseen = self._present(change.drafted) - after.keys()
        # Most files are as they were, and need no comparing. An import that leads nowhere bears on the verdict.
        differing = {path for path, items in after.items() if items and items != before.get(path, [])} | changed
        differing.update(path for path, items in before.items() if items and not after.get(path))
        old, new = ({path: side[path] for path in differing if path in side} for side in (before, after))
        if self._spec.missing_import:
            missing = re.compile(self._spec.missing_import)
            for path in after.keys() - differing:
                if unresolved := [item for item in after[path] if missing.match(item["message"])]:
                    old[path] = new[path] = unresolved
        unseen_before = self._present(change.base) - before.keys()
        return Report(errors_of(self._spec, old), errors_of(self._spec, new), unseen, unseen_before)

    async def errors(self, view: View) -> list[Diagnostic]:
        texts = view.overlay()
        if self._spec.follows_includes:
            await asyncio.to_thread(self._set_headers_apart, Files(view.workspace, texts))
        if self._needs_shadow(view, texts):
            async with self._in_shadow(view) as server:
                return errors_of(self._spec, await self._ask(server, texts, []))
        found = await self._pool.use(self._launch, lambda running: self._remembered(running, texts))
        return errors_of(self._spec, found)

    async def warm(self, view: View) -> None:
        async def only_start(running: Running) -> None:
            return

        if self._is_linter or self._spec.follows_includes:  # what they are asked depends on the change
            await self._pool.use(self._launch, only_start)
        else:
            await self.errors(view)

    async def ask(self, view: View, path: Path, also: Collection[Path], work: Callable[[Document], Awaitable[T]]) -> T:
        """Runs `work` on the file at `path`, once the server has also read the files in `also`."""
        texts, files = {**view.overlay(), path: view.read(path)}, Files(view.workspace, {})
        shown = self._shown({**{each: files.text(each) for each in also}, **texts})

        async def with_server(server: LanguageServer) -> T:
            return await work(await Document(server, path, shown).opened(also))

        return await self._with_server(view, texts, with_server)

    async def messages_with(self, view: View, path: Path, text: str) -> str:
        """Returns the compiler's messages if `path` held `text`. A header is compiled in some files that include it."""
        texts, asked = {**view.overlay(), path: text}, [path]
        if self._spec.follows_includes:
            await asyncio.to_thread(self._narrow_to_includers, {path}, Files(view.workspace, texts))
            asked = sorted(self._files, key=lambda each: (each.stem != path.stem, each))[:_MOST_INCLUDERS]
        found = await self._with_server(view, texts, lambda server: reports.of_files(server, self._shown(texts), asked))
        return "\n".join(item["message"] for items in found.values() for item in items)

    async def _with_server(self, view: View, texts: Texts, work: Callable[[LanguageServer], Awaitable[T]]) -> T:
        if not self._needs_shadow(view, texts):
            return await self._pool.use(self._launch, lambda running: work(running.server))
        async with self._in_shadow(view) as server:
            return await work(server)

    async def overlooked(self, paths: Collection[Path], files: Files) -> set[Path]:
        """Returns those of `paths` that the server passes in silence, whatever they hold."""
        if self._spec.follows_includes or not self._spec.canary:  # a compiler skips nothing in silence
            return set()
        buffers = files.workspace.buffers

        async def work(running: Running) -> set[Path]:
            saved = {path: files.text(path) or "" for path in paths if path in buffers or path not in running.proven}
            missed = await reports.overlooked(running.server, self._shown({**buffers, **saved}), saved)
            if self._spec.name == "ty":
                missed += await asyncio.to_thread(skipped_by_ty, files.workspace, saved)
            running.proven.update(saved.keys() - missed - buffers.keys())
            return set(missed)

        return await self._pool.use(self._launch, work)

    def _narrow_to_includers(self, changed: set[Path], files: Files) -> None:
        if not any(is_read_at_start(self._spec, path) for path in changed):
            self._files = includers(changed, self._files, files)
        self._set_headers_apart(files)

    def _set_headers_apart(self, files: Files) -> None:
        # clangd compiles a file as soon as it is opened, and reads from the disk whatever is not open by then.
        self._order = included_first(list(filter(self._spec.reads, files.texts)), self._files, files)
        self._headers = included_headers(self._files, files)
        self._files -= self._headers

    async def _compare(
        self, running: Running, change: Change, own: list[Path]
    ) -> tuple[reports.Reports, reports.Reports]:
        before = await self._before(running, change, own)
        after = await self._ask(running.server, change.drafted, own)
        if self._spec.restart_after and self._spec.restart_after in str(after):
            running.needs_restart = True
        return before, after

    async def _before(self, running: Running, change: Change, own: list[Path]) -> reports.Reports:
        unchanged = {path: text for path, text in change.base.items() if text != change.workspace.buffers.get(path)}
        live = Files(change.workspace, change.workspace.buffers)
        is_as_saved = all(text == live.text(path) for path, text in unchanged.items())
        new = {path: None for path in own if change.base[path] is None}
        texts = {**change.workspace.buffers, **new} if is_as_saved else change.base
        before = {} if self._is_linter else await self._remembered(running, texts)
        # Opening a file can make a server look at it for the first time, so both sides have it open.
        return before | await self._opened_base(
            running, change, [path for path in own if change.base[path] is not None]
        )

    async def _opened_base(self, running: Running, change: Change, paths: Collection[Path]) -> reports.Reports:
        question = self._shown(change.base), sorted(paths)
        if not running.opened_base or running.opened_base[0] != question:
            running.opened_base = question, await reports.of_files(running.server, *question)
        return running.opened_base[1]

    async def _compare_few(
        self, running: Running, change: Change, own: list[Path]
    ) -> tuple[reports.Reports, reports.Reports]:
        """Asks about each file by itself, so that the server need not check the rest of the project."""
        before = await self._opened_base(running, change, self._present(change.base))
        shown = self._shown(change.drafted)
        after = await reports.of_files(running.server, shown, self._present(change.drafted))
        return before, await self._proven(running.server, shown, own, after)

    async def _compare_in_shadow(self, change: Change, own: list[Path]) -> tuple[reports.Reports, reports.Reports]:
        # A copy lacks some ignored files, so there the two sides are alike only if both are in it.
        if (await self._shadow()).kind == "overlay" and not self._needs_shadow(change.before, change.base):
            before = await self._pool.use(self._launch, lambda running: self._before(running, change, own))
        else:
            async with self._in_shadow(change.before) as server:
                before = await self._ask(server, change.base, own, prove=False)
        async with self._in_shadow(change.after) as server:
            return before, await self._ask(server, change.drafted, own)

    async def _remembered(self, running: Running, texts: Texts) -> reports.Reports:
        question = self._shown(texts), self._present(texts)
        if self._is_linter:
            return await reports.of_files(running.server, *question)
        if not running.base or running.base[0] != question:
            running.base = question, await reports.of_project(running.server, *question)
        return running.base[1]

    async def _ask(self, server: LanguageServer, texts: Texts, own: list[Path], prove: bool = True) -> reports.Reports:
        """Leaves out the changed files in `own` unless the server proves that it looks at them."""
        shown = self._shown(texts)
        own = [path for path in own if path in shown]
        found = await reports.of_project(server, shown, self._present(texts))
        if self._spec.diagnostics == "workspace":
            found |= await reports.of_files(server, shown, own)
        return await self._proven(server, shown, own, found) if prove and not self._is_linter else found

    async def _proven(
        self, server: LanguageServer, shown: Mapping[Path, str], own: list[Path], found: reports.Reports
    ) -> reports.Reports:
        # In a file that has errors it has shown as much, and it may have stopped listing more.
        silent = [path for path in own if path in shown and not self._has_error(found, path)]
        missed = await reports.overlooked(server, shown, silent)
        return {path: items for path, items in found.items() if path not in missed}

    def _has_error(self, found: reports.Reports, path: Path) -> bool:
        return bool(errors_of(self._spec, {path: found.get(path, ())}))

    @asynccontextmanager
    async def _in_shadow(self, view: View) -> AsyncIterator[LanguageServer]:
        shadow, present = await self._shadow(), self._present(view.overlay())
        server = LanguageServer(
            self._launch, [path for path in self._pool.always_open(self._launch) if path in present]
        )
        async with self._shadow_turn, shadow.showing(view):
            await server.start(shadow)
            async with aclosing(server.connection):
                yield server

    def _needs_shadow(self, view: View, *sides: Texts) -> bool:
        """No server can be told that a file is gone, or be shown its settings, and some find imports only on disk."""
        disk = Files(view.workspace, view.workspace.buffers)
        for texts in sides:
            for path in view.draft.keys() & texts.keys():
                text = texts[path]
                if is_read_at_start(self._spec, path) and text != disk.text(path):
                    return True
                if self._is_linter or not self._spec.reads(path) or (text is not None) == path.exists():
                    continue
                if text is None or not (
                    self._spec.sees_new_files or self._is_unused(path, Files(view.workspace, texts))
                ):
                    return True
        return False

    def _is_unused(self, new: Path, files: Files) -> bool:
        """Whether no other file could import a new one, as with most new tests."""
        if new.stem == "__init__" or not new.parent.is_dir():
            return False
        return not files.containing((self._files | self._headers) - {new}, [new.stem])

    def _present(self, texts: Texts) -> set[Path]:
        return self._files - {path for path, text in texts.items() if text is None}

    def _shown(self, texts: Texts) -> Mapping[Path, str]:
        paths = (path for path in dict.fromkeys([*self._order, *texts]) if self._spec.reads(path))
        return {path: text for path in paths if (text := texts.get(path)) is not None}
