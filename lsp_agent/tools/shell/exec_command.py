"""The exec_command tool, and the quotas of terminals."""

import sys
from typing import Annotated

import msgspec

from lsp_agent.agent.calls.tool import SHELL_LIMIT, Command, Context, Effects, tool
from lsp_agent.errors import Refusal
from lsp_agent.process.job import Job
from lsp_agent.tools.shell.follow import attend
from lsp_agent.tools.shell.interpreters import shell
from lsp_agent.tools.shell.launch import Outside, Unconfined, folder_of

Size = Annotated[int, msgspec.Meta(ge=1, le=10_000)]
_PLAIN_TERMINAL = {"TERM": "dumb", "PYTHON_BASIC_REPL": "1"}


class Arguments(msgspec.Struct):
    cmd: str
    workdir: str | None = None
    yield_time_ms: Annotated[int, msgspec.Meta(ge=0, description="How long to wait; default 5000")] = 5_000
    rows: Size = 40
    cols: Size = 160
    unconfined: Unconfined = False
    outside: Outside = False


class _Reservation(msgspec.Struct, eq=False):
    """A terminal's place in the quotas, taken before it starts so that parallel agents cannot overbook."""

    scopes: dict[str, object]
    job: Job | None = None


_reservations: list[_Reservation] = []


def _effects(args: Arguments) -> Effects:
    return Effects(args.cmd, command=args.cmd, cwd=args.workdir, outside=args.outside, unconfined=args.unconfined)


@tool("exec_command", effects=_effects, limit=SHELL_LIMIT)
async def exec_command(args: Arguments, context: Context) -> str:
    """Runs a shell command in a terminal, for REPLs, debuggers and dev servers. If it still runs after yield_time_ms,
    returns a session_id for write_stdin."""
    if sys.platform == "win32":
        from lsp_agent.process.windows_terminal import WindowsTerminal as Terminal
    else:
        from lsp_agent.process.unix_terminal import UnixTerminal as Terminal

    words, cwd = shell(context, args.cmd), folder_of(context, args.workdir)
    command = Command(words, args.cmd, cwd, _PLAIN_TERMINAL, size=(args.rows, args.cols))
    held = _reserve(context)
    try:
        held.job = await context.commands.start(context, Terminal, command)
    except BaseException:
        _reservations.remove(held)
        raise
    return await attend(context, held.job, args.yield_time_ms)


def _reserve(context: Context) -> _Reservation:
    _reservations[:] = [held for held in _reservations if held.job is None or held.job.status is None]
    conversation = context.conversation
    scopes: dict[str, object] = {
        "agent": (conversation.id, conversation.agent),
        "conversation": conversation.id,
        "workspace": context.view.workspace.root,
        "process": None,
    }
    for scope, owner in scopes.items():
        quota = getattr(context.settings.terminal_quotas, scope)
        if sum(held.scopes[scope] == owner for held in _reservations) >= quota:
            raise Refusal(
                f"This {scope} has reached its quota of terminals ({quota}). End one with write_stdin's `terminate`, "
                f"or ask the user to raise `terminal_quotas.{scope}`."
            )
    _reservations.append(held := _Reservation(scopes))
    return held
