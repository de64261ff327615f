import msgspec

from lsp_agent.agent.calls.tool import SHELL_LIMIT, Context, Effects, tool
from lsp_agent.process.job import Job
from lsp_agent.tools.shell.follow import DEFAULT_TIMEOUT, Timeout, attend, follow
from lsp_agent.tools.shell.interpreters import shell, users_shell
from lsp_agent.tools.shell.launch import start

TIMED_OUT = 124  # as timeout(1) reports it


class Arguments(msgspec.Struct):
    command: str
    timeout: Timeout = DEFAULT_TIMEOUT
    run_in_background: bool = False

    @property
    def wait(self) -> int:
        return 0 if self.run_in_background else self.timeout or DEFAULT_TIMEOUT


@tool("Bash", effects=lambda args: Effects(args.command, command=args.command), limit=SHELL_LIMIT)
async def bash(args: Arguments, context: Context) -> str:
    """Runs a command in a new shell in the workspace, with no input. Returns its output and exit status. At the
    timeout it moves to the background."""
    job = await start(context, Job, shell(context, args.command), args.command)
    return await attend(context, job, args.wait)


async def run_command(context: Context, command: str, *, timeout: float | None = None) -> tuple[int, str]:
    """The exit status and merged output of a command that the user gave. After `timeout` seconds it is ended."""
    job = await start(context, Job, users_shell(context, command), command)
    await follow(context, job, timeout)
    if job.status is not None:
        return job.status, job.output.take()
    await job.stop()
    return TIMED_OUT, f"{job.output.take()}\n[Stopped after {timeout:g} s.]"
