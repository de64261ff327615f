"""The Bash tool, and the running of a command that the user gave."""

import msgspec

from lsp_agent.agent.calls.tool import SHELL_LIMIT, Command, Context, Effects, tool
from lsp_agent.process.job import Job
from lsp_agent.tools.shell.follow import DEFAULT_TIMEOUT, Timeout, attend, follow
from lsp_agent.tools.shell.interpreters import shell, users_shell
from lsp_agent.tools.shell.launch import Outside, Unconfined, folder_of

TIMED_OUT = 124  # as timeout(1) reports it


class Arguments(msgspec.Struct):
    command: str
    workdir: str | None = None
    timeout: Timeout = DEFAULT_TIMEOUT
    run_in_background: bool = False
    unconfined: Unconfined = False
    outside: Outside = False

    @property
    def wait(self) -> int:
        """The milliseconds to wait for it."""
        return 0 if self.run_in_background else self.timeout or DEFAULT_TIMEOUT


def effects_of(args: Arguments) -> Effects:
    """Returns what a call of Bash or PowerShell would do."""
    line = args.command
    return Effects(line, command=line, cwd=args.workdir, outside=args.outside, unconfined=args.unconfined)


@tool("Bash", effects=effects_of, limit=SHELL_LIMIT)
async def bash(args: Arguments, context: Context) -> str:
    """Runs a command in a new shell in the workspace, with no input. Returns its output and exit status. At the
    timeout it moves to the background."""
    command = Command(shell(context, args.command), args.command, folder_of(context, args.workdir))
    return await attend(context, await context.commands.start(context, Job, command), args.wait)


async def run_command(context: Context, command: str, *, timeout: float | None = None) -> tuple[int, str]:
    """Runs a command that the user gave, for at most `timeout` seconds. Returns its exit status and its output."""
    program = Command(users_shell(context, command), command, context.view.workspace.root)
    job = await context.commands.start(context, Job, program)
    await follow(context, job, timeout)
    if job.status is not None:
        return job.status, job.output.take()
    await job.stop()
    return TIMED_OUT, f"{job.output.take()}\n[Stopped after {timeout:g} s.]"
