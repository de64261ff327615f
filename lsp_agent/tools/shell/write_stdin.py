"""The write_stdin tool."""

from typing import Annotated

import msgspec
from msgspec.structs import replace

from lsp_agent.agent.calls.tool import SHELL_LIMIT, Context, Effects, tool
from lsp_agent.agent.gate.commands.environment import safe_path, unquoted
from lsp_agent.errors import Refusal
from lsp_agent.process.job import Job
from lsp_agent.tools.shell.exec_command import Size
from lsp_agent.tools.shell.follow import attend
from lsp_agent.tools.shell.launch import jobs_of
from lsp_agent.tools.shell.typed import INTERRUPT, effects_of, unfinished

_AFTER_TYPING, _AFTER_POLLING = 1_000, 5_000


class Arguments(msgspec.Struct):
    session_id: int
    chars: Annotated[str, msgspec.Meta(description="End a line with \\n; \\u0003 is Ctrl-C; empty only waits")] = ""
    yield_time_ms: Annotated[int, msgspec.Meta(ge=0, description="Default 1000, or 5000 with no chars")] | None = None
    rows: Size | None = None
    cols: Size | None = None
    terminate: bool = False


@tool(
    "write_stdin",
    effects=lambda args: Effects(args.chars or f"job {args.session_id}", polls=not args.chars),
    limit=SHELL_LIMIT,
)
async def write_stdin(args: Arguments, context: Context) -> str:
    """Types at an exec_command session, resizes it or terminates it, and returns its new output. With no chars, waits
    for any background job."""
    job = jobs_of(context).find(context.conversation.id, args.session_id)
    if args.terminate and args.chars:
        raise Refusal("Send chars or terminate, not both.")
    async with job.turn:
        if args.terminate:
            await job.stop()
        elif args.chars or args.rows or args.cols:
            await _operate(job, args, context)
        default = _AFTER_TYPING if args.chars or args.rows or args.cols else _AFTER_POLLING
        return await attend(context, job, default if args.yield_time_ms is None else args.yield_time_ms)


async def _operate(job: Job, args: Arguments, context: Context) -> None:
    if not job.has_terminal:
        raise Refusal(f"Job {job.id} has no terminal. Use exec_command for a program that needs input.")
    if job.status is not None:
        raise Refusal(f"Session {job.id} has ended, so nothing was sent. Call again with no chars for its output.")
    from lsp_agent.process.terminal import LONGEST_LINE, Terminal

    assert isinstance(job, Terminal)
    text, title = job.unfinished + args.chars, job.launch.title
    if any(len(line) > LONGEST_LINE for line in text.encode().splitlines()):
        raise Refusal(f"A terminal takes lines of at most {LONGEST_LINE:,} bytes. Split the line, or use a file.")
    if args.chars.strip(INTERRUPT):
        # The shell has the environment of a command that was agreed to, in which the workspace can supply programs.
        untrusted, path = context.view.workspace.untrusted_roots, job.launch.invocation.env.get("PATH", "")
        wary = bool(untrusted) and ("git" in unquoted(text) or safe_path(path, untrusted) != path)
        in_front = job.leader_in_front()
        in_front = in_front and (in_front[0], context.commands.to_real(in_front[1]))
        effects = effects_of(text, title, in_front, job.launch.cwd, wary=wary)
        await context.permit(replace(effects, place=job.launch.place))
    job.resize(args.rows, args.cols)
    job.unfinished = unfinished(text, title)
    await job.type(context.commands.to_place(context, args.chars))
