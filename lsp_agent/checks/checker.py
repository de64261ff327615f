"""The one way in to the checks. It is on the start-up path, so it imports their parts only once they are needed."""

import asyncio
import logging
import time
from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from lsp_agent.checks.backend import Change, OnProgress, Permit, silent
from lsp_agent.checks.diagnostics import Diagnostic
from lsp_agent.checks.specs import Language, languages
from lsp_agent.errors import AgentError
from lsp_agent.settings.schema import Settings
from lsp_agent.shadow.manager import Shadows
from lsp_agent.workspace.verdict import Inputs, Verdict
from lsp_agent.workspace.view import Stage, View
from lsp_agent.workspace.workspace import Workspace

if TYPE_CHECKING:
    from lsp_agent.checks.backends.runner import Runner
    from lsp_agent.checks.backends.tests.backend import TestBackend
    from lsp_agent.checks.formatting import Formatter
    from lsp_agent.checks.service import CheckerService

_WARM_SECONDS = 60
_log = logging.getLogger(__name__)


class Checker:
    """Judges the drafts of one workspace."""

    def __init__(self, workspace: Workspace, settings: Settings, shadows: Shadows | None = None) -> None:
        self.workspace = workspace
        self.settings = settings
        self.shadows = shadows or Shadows(workspace, settings.shadow)
        self.forwarded: dict[Path, list[Diagnostic]] = {}  # by the editor, from its own servers
        self._warming: set[asyncio.Task[None]] = set()
        self._warmed: set[object] = set()  # files, and their folders with their suffixes
        self._warm_until = 0.0
        self._stamps: Mapping[str, object] | None = None  # of the disk, at the last `changed_on_disk`
        self._known: tuple[object, list[Language]] | None = None  # with the tables that they were made from

    async def check(self, view: View, progress: OnProgress = silent, *, tests: bool = True) -> Verdict:
        """Judges the draft of `view`. Without `tests` it is quicker, and `add_tests` can follow."""
        from lsp_agent.checks.judge import Judge
        from lsp_agent.checks.reach import seems_narrow
        from lsp_agent.checks.staleness import inputs_now, with_ties

        change = self._change(view, progress)
        if not change.files:
            return Verdict(revision=view.revision())
        touched = self._languages_of(change.texts_changed, with_settings=True)
        is_narrow = await asyncio.to_thread(seems_narrow, change.files, touched) if self._warming else False
        if is_narrow and touched:
            self._runner.base_is_unwanted.set()
        async with self._runner.turn(change.workspace, self._languages if touched else ()):
            self._runner.base_is_unwanted.clear()
            inputs = await inputs_now(touched, self._runner.sources)
            verdict = await Judge(change, self._runner, self._formatter).verdict(touched)
            if touched:
                inputs = await asyncio.to_thread(with_ties, inputs, change, self._runner.sources)
        verdict = msgspec.structs.replace(verdict, revision=change.revision, inputs=inputs)
        return await self.add_tests(view, verdict, progress) if tests else verdict

    async def add_tests(
        self,
        view: View,
        verdict: Verdict,
        progress: OnProgress = silent,
        permit: Permit | None = None,
        *,
        defer: bool = False,
    ) -> Verdict:
        """Completes a verdict that was made without tests. None run while it has errors, which come first.

        With `defer` they do not run yet. If any would, the verdict `awaits_tests`, and a second call completes it.
        """
        if verdict.added or self.settings.no_tests or not view.files():
            return verdict.concluded() if verdict.awaits_tests else verdict
        change = replace(self._change(view, progress), permit=permit, defers_tests=defer)
        report = await self.tests.check(change)
        # Tests may read any file. If a source has changed meanwhile, the verdict stays stale.
        if report.tests and verdict.inputs and verdict.inputs == await self._inputs_now(verdict.inputs):
            inputs = await self._inputs_now(msgspec.structs.replace(verdict.inputs, everything=True))
            verdict = msgspec.structs.replace(verdict, inputs=inputs)
        built = {change.name(path) for path in report.build_scripts & change.texts_changed}
        gaps = tuple(gap for gap in verdict.gaps if not (gap.kind == "no-checker" and gap.path in built))
        return replace(verdict, gaps=gaps).concluded(report.gaps, report.tests)

    async def format(self, view: View) -> None:
        """Formats the draft with the project's formatters, in the files that they had formatted before."""
        from lsp_agent.checks.formatting import formatters_of

        for language in self._languages_of(view.draft):
            change = self._change(view)
            async with self._runner.turn(change.workspace, self._languages):
                jobs = await asyncio.to_thread(formatters_of, language, change, self._runner.sources)
            for job in jobs:
                change = self._change(view)
                if texts := await self._formatter.formatted(job, change, self._runner.sources.version):
                    await view.edit(partial(_rewrite, change, texts))

    async def is_stale(self, view: View, verdict: Verdict | None) -> bool:
        """Whether the draft, or any file that the verdict read, has changed since it was made."""
        if verdict is None or verdict.inputs is None or verdict.revision != view.revision():
            return True
        return verdict.inputs != await self._inputs_now(verdict.inputs)

    def may_affect(self, view: View, verdict: Verdict | None, path: Path) -> bool:
        """Whether a change to `path` calls for a new verdict at once. It is quick enough for each keystroke."""
        from lsp_agent.checks.staleness import may_affect

        if verdict is None or verdict.inputs is None:
            return bool(self.workspace.root_of(path))
        top = self._runner.sources.workspace  # as the last check had it, which saves looking for the repository
        if not (path in view.draft or self.workspace.root_of(path) or top.root_of(path)):
            return False
        return may_affect(view, verdict, self._read_by(verdict.inputs), path)

    async def changed_on_disk(self) -> list[Path]:
        """Returns the sources and settings that have changed on disk since the last call. The first gives none."""
        async with self._runner.turn(self._whole_project(), self._languages):
            before, now = self._stamps, self._runner.sources.stamps
        self._stamps = now
        if before is None or before is now:
            return []
        return [Path(name) for name in {name for name, _ in before.items() ^ now.items()}]

    def warm(self, paths: Iterable[Path]) -> None:
        """Checks the base for a change to `paths`, while the model thinks. Asking again soon costs nothing."""

        async def start() -> None:
            try:
                await self.service.warm(new)
            except (AgentError, OSError) as error:  # the check itself will say so
                _log.info("could not check ahead: %s", error)

        if time.monotonic() > self._warm_until:  # a server may have stopped since
            self._warmed, self._warm_until = set(), time.monotonic() + _WARM_SECONDS
        places = {path: (path.parent, path.suffix) for path in set(paths) - self._warmed}
        new = [path for path, place in places.items() if place not in self._warmed]
        self._warmed.update(places, places.values())
        if new and self._languages_of(new):
            self._warming.add(task := asyncio.create_task(start()))
            task.add_done_callback(self._warming.discard)

    async def errors(self, root: Path, paths: Iterable[Path] | None = None) -> list[Diagnostic]:
        """Returns the errors that exist now in `paths`, which are files or folders. Raises `CheckerFailed`."""
        return await self.errors_in(View(self.workspace), root, paths)

    async def errors_in(self, view: View, root: Path, paths: Iterable[Path] | None = None) -> list[Diagnostic]:
        """Returns the errors in `paths` as `view` has them. Raises `CheckerFailed`."""
        return await self.service.errors(view, [root] if paths is None else list(paths))

    async def safe_fixes(self, view: View, paths: Iterable[Path]) -> None:
        """Puts the servers' own fixes for the errors in `paths` into the draft."""
        await self.service.safe_fixes(view, list(paths))

    async def close(self) -> None:
        """Stops the servers, and removes the shadows that the checks used."""
        for task in self._warming:
            task.cancel()
        await asyncio.gather(*self._warming, return_exceptions=True)
        if "_runner" in vars(self):
            await self._runner.close()
        await asyncio.gather(*map(self.shadows.drop, ("tests", "checks", "servers")))

    @cached_property
    def tests(self) -> "TestBackend":
        """The backend that runs the project's tests."""
        from lsp_agent.checks.backends.tests.backend import TestBackend

        return TestBackend(lambda workspace: self.shadows.get("tests", workspace))

    @property
    def service(self) -> "CheckerService":
        """All that is asked of the checkers besides a verdict."""
        from lsp_agent.checks.service import CheckerService

        return CheckerService(self._runner, self._whole_project(), self._languages, self.settings.check_timeout)

    @property
    def _languages(self) -> list[Language]:
        if self._known is None or self._known[0] is not self.settings.servers:
            self._known = self.settings.servers, languages(self.settings.servers)
        return self._known[1]

    def _read_by(self, inputs: Inputs) -> list[Language]:
        return [language for language in self._languages if language.name in inputs.languages]

    async def _inputs_now(self, earlier: Inputs) -> Inputs:
        from lsp_agent.checks.staleness import inputs_now

        read = self._read_by(earlier)
        async with self._runner.turn(self._whole_project(), self._languages if read or earlier.everything else ()):
            now = await inputs_now(read, self._runner.sources, everything=earlier.everything)
        return msgspec.structs.replace(earlier, stamp=now.stamp)

    def _languages_of(self, paths: Iterable[Path], *, with_settings: bool = False) -> list[Language]:
        paths = list(paths)
        return [
            language
            for language in self._languages
            if any(language.reads(path) or (with_settings and language.is_supported_by(path)) for path in paths)
        ]

    def _change(self, view: View, progress: OnProgress = silent) -> Change:
        return Change.of(view, self._whole_project(), self.settings, progress)

    def _whole_project(self) -> Workspace:
        from lsp_agent.checks.project.projects import whole_project

        return whole_project(self.workspace)

    @cached_property
    def _runner(self) -> "Runner":
        from lsp_agent.checks.backends.runner import Runner

        return Runner(self.workspace, self.shadows)

    @cached_property
    def _formatter(self) -> "Formatter":
        from lsp_agent.checks.formatting import Formatter

        return Formatter()


def _rewrite(change: Change, texts: dict[Path, str], stage: Stage) -> None:
    """A file that the user has typed in meanwhile is left for the next time."""
    for path, text in texts.items():
        if stage.find(path) == change.files[path].text:
            stage.write(path, text)
