"""The way in to the language servers. It is on the start-up path, so it imports them only once they are needed."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from lsp_agent.checks.backend import Change, OnProgress, Permit, silent
from lsp_agent.checks.diagnostics import Diagnostic
from lsp_agent.checks.specs import specs
from lsp_agent.errors import AgentError
from lsp_agent.settings.schema import Settings
from lsp_agent.shadow.manager import Shadows
from lsp_agent.workspace.verdict import Verdict
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import Workspace

if TYPE_CHECKING:
    from lsp_agent.checks.backends.tests.backend import TestBackend
    from lsp_agent.checks.pool import Pool
    from lsp_agent.checks.service import Service

_WARM_SECONDS = 60


class Checker:
    def __init__(self, workspace: Workspace, settings: Settings, shadows: Shadows | None = None) -> None:
        self.workspace = workspace
        self.settings = settings
        self.shadows = shadows or Shadows(workspace, settings.shadow)
        self.forwarded: dict[Path, list[Diagnostic]] = {}  # by the editor, from its own servers
        self._warming: set[asyncio.Task[None]] = set()
        self._warmed: set[object] = set()  # files, and their folders with their suffixes
        self._warm_until = 0.0

    def warm(self, paths: Iterable[Path]) -> None:
        """Starts what checking `paths` will need, while the model thinks. Asking again soon costs nothing."""

        async def start() -> None:
            with suppress(AgentError, OSError):  # the check itself will say so
                await self.service.warm(new)

        if time.monotonic() > self._warm_until:  # a server may have stopped since
            self._warmed, self._warm_until = set(), time.monotonic() + _WARM_SECONDS
        places = {path: (path.parent, path.suffix) for path in set(paths) - self._warmed}
        new = [path for path, place in places.items() if place not in self._warmed]
        self._warmed.update(places, places.values())
        if new and any(spec.reads(path) for spec in specs(self.settings.servers) for path in new):
            self._warming.add(task := asyncio.create_task(start()))
            task.add_done_callback(self._warming.discard)

    async def check(self, view: View, progress: OnProgress = silent, *, tests: bool = True) -> Verdict:
        """Judges the draft of `view`. Without `tests` it is quicker, and `add_tests` can follow."""
        from lsp_agent.checks.judge import Judge

        verdict = await Judge(self._pool, view, self.settings.check_timeout).verdict(specs(self.settings.servers))
        return await self.add_tests(view, verdict, progress) if tests else verdict

    async def add_tests(
        self, view: View, verdict: Verdict, progress: OnProgress = silent, permit: Permit | None = None
    ) -> Verdict:
        """Completes a verdict that was made without tests. None run while it has errors, which come first."""
        if verdict.added or self.settings.no_tests or not view.files():
            return verdict
        change = replace(Change.of(view, self.workspace, self.settings, progress), permit=permit)
        report = await self.tests.check(change)
        return verdict.concluded(report.gaps, report.tests)

    async def is_stale(self, view: View, verdict: Verdict | None) -> bool:
        """Whether the draft, or any file that the verdict read, has changed since it was made."""
        return verdict is None or verdict.revision != view.revision()

    def may_affect(self, view: View, verdict: Verdict | None, path: Path) -> bool:
        """Whether typing in `path` calls for a new verdict at once. It is quick enough for each keystroke."""
        return bool(self.workspace.root_of(path))

    @cached_property
    def tests(self) -> "TestBackend":
        """The backend that runs the project's tests."""
        from lsp_agent.checks.backends.tests.backend import TestBackend

        return TestBackend(lambda workspace: self.shadows.get("tests", workspace))

    async def errors(self, root: Path, paths: Iterable[Path] | None = None) -> list[Diagnostic]:
        """The errors that exist now in `paths`, which are files or folders. Raises `ServerFailed`."""
        return await self.errors_in(View(self.workspace), root, paths)

    async def errors_in(self, view: View, root: Path, paths: Iterable[Path] | None = None) -> list[Diagnostic]:
        return await self.service.errors(view.overlay(), [root] if paths is None else list(paths))

    async def safe_fixes(self, view: View, paths: Iterable[Path]) -> None:
        """Puts the servers' own fixes for the errors in `paths` into the draft."""
        await self.service.safe_fixes(view, list(paths))

    async def close(self) -> None:
        for task in self._warming:
            task.cancel()
        await asyncio.gather(*self._warming, return_exceptions=True)
        if "_pool" in vars(self):
            await self._pool.close()
        await self.shadows.drop("tests")

    @property
    def service(self) -> "Service":
        from lsp_agent.checks.service import Service

        return Service(self._pool, specs(self.settings.servers), self.settings.check_timeout)

    @cached_property
    def _pool(self) -> "Pool":
        from lsp_agent.checks.pool import Pool

        return Pool(self.workspace)
