"""Starts every tool's programs, in the place that the gate chose."""

import asyncio
import errno
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from lsp_agent.agent.calls.tool import Command, Context
from lsp_agent.agent.gate.commands import notes
from lsp_agent.agent.gate.commands.environment import environment_for
from lsp_agent.agent.gate.commands.on_disk import Counting
from lsp_agent.agent.gate.commands.returning import Protected, bring_back
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.errors import Refusal
from lsp_agent.permissions.secrets import Secrets
from lsp_agent.process.invocation import Invocation
from lsp_agent.process.job import Job, Launch, within
from lsp_agent.process.jobs import J, Jobs
from lsp_agent.shadow.visit import Visit

if TYPE_CHECKING:  # a run without commands never loads them
    from lsp_agent.shadow.confinement.sandbox import Sandbox
    from lsp_agent.shadow.shadow import Shadow

_WINDING_UP = 0.05  # seconds to wait for the last processes of a command that has ended


class _Started(msgspec.Struct, frozen=True):
    job: Job
    visit: Visit
    watching: "asyncio.Task[None]"


class CommandRunner:
    """Runs one turn's commands. A job in a shadow keeps that shadow ready for as long as it lives."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._started: dict[str, _Started] = {}  # in the shadow, by call
        self.counting = Counting(turn.draft)

    @property
    def _shadow(self) -> "Shadow | None":
        return self._turn.draft.checkout.shadows.find(self._turn.draft.id)

    @property
    def _jobs(self) -> Jobs:
        return self._turn.session.resource(Jobs)

    def to_place(self, context: Context, text: str) -> str:
        """Returns a script, or input for a program, with its paths as the call's place has them."""
        return self._shadow.to_shadow(text) if self._shadow and context.place != "disk" else text

    def to_real(self, path: Path) -> Path:
        """Returns the real path for one that a running program has."""
        return self._shadow.original(path) if self._shadow else path

    async def start(self, context: Context, kind: type[J], command: Command) -> J:
        """Starts a program for a call that the gate has permitted. Raises `Refusal`."""
        if any("\0" in str(word) for word in command.words):
            raise Refusal("A command cannot hold a NUL character.")
        await context.resource(Secrets).refresh()  # its output is masked as it arrives
        try:
            if context.place == "disk":
                return await self._start_on_disk(context, kind, command)
            return await self._start_in_shadow(context, kind, command)
        except OSError as error:
            if error.errno == errno.E2BIG:
                raise Refusal("The command is too long for the system. Write it to a file, and run that.") from error
            raise

    async def _catch_up(self, protected: Protected) -> list[str]:
        """Merges what commands have changed, and shows the draft to those that still run. Returns notes on that."""
        shadow, remarks = self._shadow, []
        if shadow and shadow.may_have_changes:
            async with shadow.catching_up:
                for changes in await shadow.collect():
                    remarks += await bring_back(self._turn, changes, protected)
                await shadow.show(self._turn.view)
        return list(dict.fromkeys(remarks))

    async def before_call(self) -> None:
        """Brings in the changes of the background commands that have ended."""
        await self.counting.record_ended()
        if self._shadow and self._shadow.has_kept_changes:
            await self.take_in_background_changes()

    async def take_in_background_changes(self, protected: Protected = "ask") -> None:
        """Catches up with commands that no call is waiting for, and tells the conversation."""
        if remarks := await self._catch_up(protected):
            self._turn.conversation.tell(f"A command in the background changed files. {' '.join(remarks)}")

    async def objection(self) -> None:
        """Brings in the changes of background commands before the finished work is checked. It never objects."""
        await self.counting.record_all(go_on=True)
        await self.take_in_background_changes()

    async def aclose(self) -> None:
        """Brings in the changes of background commands when the turn ends, however it ends, and so asks nothing."""
        await self.counting.record_all(go_on=False)
        with suppress(Refusal, OSError):  # it must not hide why the turn ended
            await self.take_in_background_changes("drop")

    async def finish(self, context: Context, output: str) -> list[str]:
        """Ends a call that ran or waited for a command. Returns the notes that go after its output."""
        started, before = self._started.pop(context.call, None), self._turn.view.draft
        if started and started.job.finished.is_set():
            await within(_WINDING_UP, started.job.gone)
            if started.job.gone.is_set():
                await asyncio.wait([started.watching])
        await self.counting.record_ended()
        remarks = await self._catch_up("allow" if context.by_user else "ask")
        if started and started.job.status is not None and not started.visit.only_reads and (shadow := self._shadow):
            remarks += await self._about_the_shadow(
                shadow, started, output, changed=self._turn.view.draft is not before
            )
        if context.place == "disk" and context.only_reads and self._turn.view.files():
            remarks.append("It read the real files, which lack the draft's changes. The Read tool shows those.")
        return remarks

    async def _about_the_shadow(self, shadow: "Shadow", started: _Started, output: str, *, changed: bool) -> list[str]:
        view, job, visit = self._turn.view, started.job, started.visit
        doubts = await asyncio.to_thread(shadow.doubts, job.launch.cwd, confined=visit.confined) if view.draft else ()
        once, remarks = [f"It may not have run the draft: {doubt}." for doubt in doubts], []
        if shadow.copies_dependencies_after(output):
            remarks.append(notes.DEPENDENCIES_WERE_READ_ONLY)
        elif job.status and not job.stopped:
            if visit.confined and notes.looks_blocked(output, view):
                remarks.append(notes.confined(visit.hidden, view))
            elif visit.confined and visit.hidden:
                once.append(notes.confined(visit.hidden, view))
            if shadow.kind == "copy" and not visit.confined and notes.READ_ONLY.search(output):
                remarks.append(notes.REAL_FILES_ARE_READ_ONLY)
            if shadow.kind == "overlay" and notes.CANNOT_RENAME.search(output):
                remarks.append("The shadow cannot rename a folder in one step. Use `mv`, which works.")
            if shadow.left_out:
                once.append(notes.left_out(shadow.left_out, view))
        if job.status is not None and not (changed or doubts or remarks or job.stopped):
            tests = self._turn.draft.checkout.checker.tests
            await tests.note_command(view, job.launch.title, job.launch.cwd, job.status, output)
        remarks += [note for note in once if note not in shadow.mentioned]
        shadow.mentioned.update(remarks)
        return remarks

    async def _start_on_disk(self, context: Context, kind: type[J], command: Command) -> J:
        if not context.only_reads and self._shadow and self._shadow.kind == "overlay":
            # What was built or installed in its layer would hide what this command makes.
            self._turn.draft.checkout.shadows.drop_soon(self._turn.draft.id)
        if not command.cwd.is_dir():
            raise Refusal(f"{command.cwd} is not a folder, so no command can run in it.")
        start = await self._invocation(context, command)
        if sandbox := self._sandbox():
            start = await asyncio.to_thread(sandbox.confine, start, terminal=kind.has_terminal)
        job = self.counting.started[context.call] = await self._jobs.start(kind, self._launch(context, command, start))
        return job

    async def _start_in_shadow(self, context: Context, kind: type[J], command: Command) -> J:
        view = self._turn.view
        await self.take_in_background_changes()
        shadow = await self._turn.draft.checkout.shadows.get(self._turn.draft.id)
        visit = await self._visit(context, shadow)
        distrusted = shadow.tops if visit.only_reads and shadow.may_hold_traps and not visit.confined else ()
        real = await self._invocation(context, command, distrusted)
        readable = (self._jobs.scratch, view.workspace.state / "overflow")
        await shadow.enter(view, visit)
        try:
            start = shadow.invocation(
                real, visit, terminal=kind.has_terminal, readable=readable, sandbox=self._sandbox()
            )
            job = await self._jobs.start(kind, self._launch(context, command, start, shadow))
        except BaseException:
            await shadow.leave(visit)
            raise
        self._started[context.call] = _Started(job, visit, self._jobs.attend(_watch(job, shadow, visit)))
        return job

    async def _visit(self, context: Context, shadow: "Shadow") -> Visit:
        only_reads = context.only_reads
        if context.place != "confined":
            return Visit(False, only_reads=only_reads, writes_dependencies=not only_reads)
        from lsp_agent.permissions.confinement import paths_to_hide

        hidden: dict[Path, Path | None] = {}
        for top in shadow.tops:
            hidden |= await paths_to_hide(self._turn.scope.policy, top)
        if only_reads:  # the gate has rewritten its git commands to leave restricted files out
            hidden = {path: stand_in for path, stand_in in hidden.items() if ".git" not in path.parts}
        return Visit(True, hidden, only_reads)

    async def _invocation(self, context: Context, command: Command, distrusted: tuple[Path, ...] = ()) -> Invocation:
        if context.unasked:
            distrusted += context.view.workspace.untrusted_roots
        return Invocation(command.words, command.cwd, await environment_for(context, command, distrusted=distrusted))

    def _sandbox(self) -> "Sandbox | None":
        settings = self._turn.session.settings
        if not settings.sandbox:
            return None
        from lsp_agent.shadow.confinement.sandbox import Sandbox

        return Sandbox(self._turn.view.workspace, self._jobs.scratch, settings.sandbox_network)

    def _launch(self, context: Context, command: Command, start: Invocation, shadow: "Shadow | None" = None) -> Launch:
        return Launch(
            start,
            command.title,
            context.conversation.id,
            command.cwd,
            context.place,
            command.stdin,
            command.size,
            context.resource(Secrets).mask_known,
            shadow.output_filter() if shadow else bytes,
        )


async def _watch(job: Job, shadow: "Shadow", visit: Visit) -> None:
    """Ends the visit once the job has gone, and stops the job if the shadow grows too large."""
    waits = [asyncio.create_task(event.wait()) for event in (job.gone, shadow.over_limit)]
    try:
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        if job.alive:
            await job.stop()
    finally:
        for wait in waits:
            wait.cancel()
        await shadow.leave(visit, keep_changes=True)
