"""The model queues chat lines. Each is done as its own call, never as the user's."""

import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated

import msgspec

from lsp_agent.agent.calls.tool import Effects, tool
from lsp_agent.agent.gate.context import AgentContext
from lsp_agent.conversation.records import Planning, Renamed
from lsp_agent.errors import Refusal
from lsp_agent.tools.common import SHELL, SLASH_COMMAND

Step = Callable[[], Awaitable[str | None]]


class Arguments(msgspec.Struct):
    commands: Annotated[list[str], msgspec.Meta(min_length=1, max_length=20)]


@tool("Command", effects=lambda args: Effects("; ".join(args.commands), alone=True))
async def command(args: Arguments, context: AgentContext) -> str:
    """Queues lines to be carried out in order when you stop: follow-up prompts for yourself, `!SHELL COMMAND`,
    `/load FILE`, `/http-get URL`, a saved `/f0 ARGUMENT`, `/compact`, `/rename TITLE` or `/mode plan`."""
    context.queue(*[_step(line.strip(), context) for line in args.commands])
    return "Queued. They run when you end this reply."


def _step(line: str, context: AgentContext) -> Step:
    async def call(name: str, **arguments: str) -> str:
        return f"Your queued `{line}` gave:\n{(await context.invoke(name, arguments)).text}"

    async def follow_up() -> str:
        return f"You queued this for yourself; it is not from the user: {line}"

    async def record(change: Planning | Renamed) -> None:
        context.record(change)

    if line.startswith("!"):
        return partial(call, SHELL, command=line.lstrip("!"))
    if not (named := SLASH_COMMAND.fullmatch(line)):
        return follow_up
    match named.groups(""):
        case "load", path:
            return partial(call, "Read", file_path=path)
        case "http-get", url:
            return partial(call, "WebFetch", url=url)
        case "compact", focus:
            return partial(context.compact, focus)
        case "rename", title if title:
            return partial(record, Renamed(" ".join(title.split())))
        case "mode", "plan":
            return partial(record, Planning(True))
        case name, argument if re.fullmatch(r"f\d+|f_\w+", name):
            return partial(call, name, argument=argument)
    raise Refusal(f"Only the user can give `{line}`. Nothing was queued.")
