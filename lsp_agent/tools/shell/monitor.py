"""The Monitor tool."""

import asyncio
from typing import TYPE_CHECKING, Annotated

import msgspec

from lsp_agent.agent.calls.tool import SHELL_LIMIT, Command, Context, Effects, tool
from lsp_agent.conversation.live import Conversation
from lsp_agent.process.job import Job, within
from lsp_agent.process.output import Excerpt
from lsp_agent.text.lines import clipped, count_of, to_lf
from lsp_agent.text.search import matching_rows
from lsp_agent.tools.common import regular_expression
from lsp_agent.tools.shell.follow import ending
from lsp_agent.tools.shell.interpreters import shell
from lsp_agent.tools.shell.launch import Outside, Unconfined, folder_of, jobs_of

if TYPE_CHECKING:
    from regex import Pattern

_LOOK_EVERY, _TELL_EVERY = 0.2, 2.0  # seconds
_MOST_LINES, _WIDEST = 20, 1_000  # in one message
_BACKLOG = 500_000  # characters between two looks


class Arguments(msgspec.Struct):
    command: str
    pattern: Annotated[str, msgspec.Meta(description="A regular expression; default every line")] = "."
    workdir: str | None = None
    unconfined: Unconfined = False
    outside: Outside = False


def _effects(args: Arguments) -> Effects:
    line = args.command
    return Effects(line, command=line, cwd=args.workdir, outside=args.outside, unconfined=args.unconfined)


@tool("Monitor", effects=_effects, limit=SHELL_LIMIT)
async def monitor(args: Arguments, context: Context) -> str:
    """Runs a long shell command in the background, and tells you of each line of its output that matches, and of its
    end. Go on with other work meanwhile."""
    pattern = regular_expression(args.pattern)
    command = Command(shell(context, args.command), args.command, folder_of(context, args.workdir))
    job, jobs = await context.commands.start(context, Job, command), jobs_of(context)
    jobs.keep(job)
    jobs.attend(_Watch(job, pattern, context.conversation).run())
    return f"Monitoring it, as job {job.id}. MonitorStop ends it. Output: {job.output.log.open()} "


class _Watch:
    def __init__(self, job: Job, pattern: "Pattern[str]", conversation: Conversation) -> None:
        self._job, self._pattern, self._conversation = job, pattern, conversation
        self._unseen, self._partial = Excerpt(_BACKLOG), ""
        self._lines: list[str] = []
        self._left_out, self._missed = 0, False
        self._told, self._quiet_until = "", 0.0
        job.output.listen(self._unseen.add)

    async def run(self) -> None:
        job, clock, ended = self._job, asyncio.get_running_loop().time, False
        while not ended:
            await within(_LOOK_EVERY, job.finished)
            ended = job.finished.is_set()
            try:
                await asyncio.to_thread(self._look, self._whole_lines(ended))
            except TimeoutError:
                await job.stop()
                return self._tell("It was stopped, because the pattern takes too long. Simplify it.")
            unread = self._told in self._conversation.inbox  # more would only pile up behind it
            if self._lines and not (ended or unread) and clock() >= self._quiet_until:
                self._tell()
                self._quiet_until = clock() + _TELL_EVERY
        if not job.stopped:
            self._tell(f"It has ended. {ending(job)}")
        return None

    def _whole_lines(self, ended: bool) -> str:
        self._missed |= self._unseen.overflowed
        text = to_lf(self._partial + self._unseen.take())
        whole, _, partial = text.rpartition("\n")
        self._partial = partial[:_BACKLOG]
        return text if ended else whole

    def _look(self, text: str) -> None:
        lines = text.split("\n")
        rows = list(matching_rows(self._pattern, text, multiline=False))
        shown = rows[: _MOST_LINES - len(self._lines)]
        self._lines += [clipped(lines[row], _WIDEST) for row in shown]
        self._left_out += len(rows) - len(shown)

    def _tell(self, state: str = "") -> None:
        parts = [f"{self._job.name}{' printed' if self._lines else ''}:", *self._lines]
        if self._left_out:
            parts.append(f"[Left out: {count_of(self._left_out, 'line')}. See {self._job.output.log.path} ]")
        if self._missed:
            parts.append(f"[Some output came too fast to be searched. See {self._job.output.log.path} ]")
        self._told = "\n".join([*parts, f"[{state}]"] if state else parts)
        self._lines, self._left_out, self._missed = [], 0, False
        self._conversation.tell(self._told)
