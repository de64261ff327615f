"""The Program tool."""

import re
from typing import Annotated

import msgspec

from lsp_agent.agent.calls.tool import SHELL_LIMIT, Command, Context, Effects, tool
from lsp_agent.errors import Refusal
from lsp_agent.process.job import Job
from lsp_agent.tools.shell.follow import DEFAULT_TIMEOUT, Timeout, attend
from lsp_agent.tools.shell.interpreters import quote_for_users_shell, users_shell
from lsp_agent.tools.shell.launch import Outside, jobs_of

_PLACEHOLDER = re.compile(r"""(["']?)\{file\.(\w[\w.]*)\}\1""")


class Arguments(msgspec.Struct):
    command: Annotated[str, msgspec.Meta(description="Exactly as the user named it; leave out to list them")] = ""
    input: str = ""
    timeout: Timeout = DEFAULT_TIMEOUT
    outside: Outside = False


def _effects(args: Arguments) -> Effects:
    if not args.command:
        return Effects()
    return Effects(f"{args.command}\n{args.input}", acts=True, opaque=True, outside=args.outside)


@tool("Program", effects=_effects, limit=SHELL_LIMIT)
async def program(args: Arguments, context: Context) -> str:
    """Runs one of the commands that the user named, such as a database client, on the input that you write. The input
    goes to stdin, or to the file that {file.EXT} in the command stands for."""
    if not (named := context.settings.programs):
        raise Refusal("The user has named no commands in the `programs` setting. Use another tool.")
    listing = "\n".join(("Give one of these as `command`:", *named))
    if not args.command:
        return listing
    if args.command not in named:
        raise Refusal(f"The user has not named that command. {listing}")
    placeholder = _PLACEHOLDER.search(args.command)
    text = args.input if args.input.endswith("\n") else args.input + "\n"
    path = jobs_of(context).input_file(
        context.commands.to_place(context, text), placeholder[2] if placeholder else "txt"
    )
    words = users_shell(context, _PLACEHOLDER.sub(lambda _: quote_for_users_shell(str(path)), args.command))
    with path.open("rb") as file:
        command = Command(words, args.command, context.view.workspace.root, stdin=None if placeholder else file)
        job = await context.commands.start(context, Job, command)
    return await attend(context, job, args.timeout or DEFAULT_TIMEOUT)
