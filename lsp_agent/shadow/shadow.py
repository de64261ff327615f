"""One shadow, and the way into it for a program."""

import asyncio
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, AnyStr

from lsp_agent.process import children
from lsp_agent.process.invocation import Invocation
from lsp_agent.shadow.confinement.sandbox import Sandbox
from lsp_agent.shadow.errors import OverLimit
from lsp_agent.shadow.installs import copied_installs
from lsp_agent.shadow.running import Finished, run_attached, run_to_end
from lsp_agent.shadow.state import ShadowState
from lsp_agent.shadow.visit import Doubt, Visit
from lsp_agent.text.raw import change_raw, decode_raw
from lsp_agent.workspace.view import View


class Shadow(ShadowState):
    """A private copy of the workspace, in which programs run.

    Callers use the real paths: commands, their variables and their output are mapped.
    """

    def place(self, path: Path) -> Path:
        """Returns the path by which a program in the shadow reaches `path`."""
        return self._files.place(path)

    def original(self, place: Path) -> Path:
        """Returns the real path for one that a program in the shadow gave."""
        return Path(self._files.to_real(str(place)))

    def to_shadow(self, text: str) -> str:
        """Returns a script, or input for a program, with the real paths in it changed to the shadow's."""
        return self._files.to_shadow(text)

    def to_real(self, output: AnyStr) -> AnyStr:
        """Returns a program's output with the shadow's paths in it changed to the real ones."""
        if isinstance(output, bytes):
            return change_raw(self._files.to_real, output)
        return self._files.to_real(output)

    def output_filter(self) -> Callable[[bytes], bytes]:
        """Returns `to_real` for output that arrives in pieces. An empty piece ends it."""
        return self._files.output_filter()

    async def run(
        self,
        view: View,
        command: Sequence[str | Path],
        *,
        cwd: Path,
        confined: bool,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
        input: bytes | None = None,
        merge_stderr: bool = False,
        readable: Collection[Path] = (),
        writable: Collection[Path] = (),
        with_changes: bool = False,
    ) -> Finished:
        """Runs a program to its end on `view`. What it changes is undone, or returned `with_changes`.

        It runs again if it fails for want of writable dependencies. A confined program may also use the `readable` and
        `writable` places outside the shadow.
        """
        real = Invocation(command, cwd, children.child_environment() if env is None else env)

        async def run_once() -> Finished:
            async with self.showing(view, confined=confined) as visit:
                start = self.invocation(real, visit, readable=readable, writable=writable)
                done = await run_to_end(start, self._private, timeout, self.over_limit, input, merge_stderr)
                if self.excess:
                    raise OverLimit(f"The command was stopped, because {self.excess}.")
                changes = await self.collect() if with_changes else ()
            doubts = await asyncio.to_thread(self.doubts, cwd, confined=confined)
            return Finished(done.status, self.to_real(done.stdout), self.to_real(done.stderr), doubts, changes)

        async with self._running:
            done = await run_once()
            if done.status and self.copies_dependencies_after(decode_raw(done.stdout + done.stderr)):
                return await run_once()
            return done

    async def run_attached(self, view: View, real: Invocation, *, stdout: int | None) -> int:
        """Runs the user's own program on `view`, with our terminal. However it ends, `collect` has its changes."""
        async with self._running:
            await self.enter(view, visit := Visit(False, writes_dependencies=True))
            try:
                return await run_attached(self.invocation(real, visit), self.over_limit, stdout=stdout)
            finally:
                await self.leave(visit, keep_changes=True)

    async def spawn(
        self,
        command: Sequence[str | Path],
        *,
        cwd: Path,
        confined: bool,
        env: Mapping[str, str] | None = None,
        **streams: Any,
    ) -> asyncio.subprocess.Process:
        """Starts a long-lived program, within `showing`. Its owner must `end` it, and map the paths it gives."""
        visit = next(visit for visit in reversed(self._visits) if visit.confined == confined and not visit.only_reads)
        start = self.invocation(Invocation(command, cwd, children.child_environment() if env is None else env), visit)
        return await children.spawn(start.command, cwd=start.cwd, env=start.env, **streams)

    def doubts(self, cwd: Path, *, confined: bool) -> tuple[Doubt, ...]:
        """Returns the reasons why a program may have run other code than the shadow's."""
        installs = copied_installs(cwd, self._files.top_of(cwd) or cwd)
        return (*installs, *(() if confined else self._files.doubts()))

    def invocation(
        self,
        real: Invocation,
        visit: Visit,
        *,
        terminal: bool = False,
        readable: Collection[Path] = (),
        writable: Collection[Path] = (),
        sandbox: Sandbox | None = None,
    ) -> Invocation:
        """Returns how to start a program in the shadow, during `visit`. `sandbox` holds one that is not confined."""
        return self._launcher.invocation(
            self._files, real, visit, terminal=terminal, readable=readable, writable=writable, sandbox=sandbox
        )
