"""The one list of slash commands."""

import difflib
from functools import partial

from lsp_agent.agent.session.session import Session
from lsp_agent.errors import UsageError
from lsp_agent.permissions.rules import MCP_PREFIX
from lsp_agent.service.chat import (
    context_commands,
    conversation_commands,
    desktop_commands,
    page_commands,
    review_commands,
    rewind,
    schedule_commands,
    setting_commands,
    worktree_commands,
)
from lsp_agent.service.chat.chat import Chat
from lsp_agent.service.chat.command import Command, command
from lsp_agent.text.markdown import literal
from lsp_agent.tools.common import SLASH_COMMAND

_TYPO_SIMILARITY = 0.75
_BANGS = """\
- `!COMMAND` Runs a shell command, whose output joins the conversation. `!!COMMAND` always does.
- `!sh` `!-sh` `!?sh` `!clear` Adds a tool to the toolbox, removes it, has it always ask, or empties the box. \
Also `py`, `pyuv`, `clip`, `html`, `cmd`, `'PROGRAM'` and any tool's name.
- `!py PROMPT` Makes the model use that tool. `!-py PROMPT` does so without keeping it.
- `!fn-py PROMPT` Has the model write a function, which you then call as `/f0 ARGUMENT`."""


def built_in_commands() -> dict[str, Command]:
    """Returns the commands that every workspace has, by name."""
    modules = (
        setting_commands,
        conversation_commands,
        rewind,
        review_commands,
        context_commands,
        desktop_commands,
        worktree_commands,
        schedule_commands,
        page_commands,
    )
    found = [value for module in modules for value in vars(module).values() if isinstance(value, Command)]
    return {each.name: each for each in (show_help, *found)}


def all_commands(session: Session) -> dict[str, Command]:
    """Returns the commands by name. A built-in one wins over a skill of its name."""
    built_in = built_in_commands()
    return built_in | {each.name: each for each in context_commands.made_commands(session) if each.name not in built_in}


def command_in(session: Session, line: str) -> tuple[str, str] | None:
    """Returns the name and the argument of a slash command, or None if the line is a message.

    A sentence can start with a path, as in "/login returns 500". An unknown name counts as a command only where it
    stands alone, or looks like a slip of the keys.
    """
    if not (named := SLASH_COMMAND.fullmatch(line.strip())):
        return None
    name, argument = named[1], (named[2] or "").strip()
    commands = all_commands(session)
    if name in commands or name.startswith(MCP_PREFIX) or not argument:
        return name, argument
    is_typo = len(argument.split()) == 1 and difflib.get_close_matches(name, commands, cutoff=_TYPO_SIMILARITY)
    return (name, argument) if is_typo else None


def find_command(session: Session, name: str) -> Command:
    """Returns the command of that name. Raises `UsageError` if there is none."""
    commands = all_commands(session)
    if name not in commands and name.startswith(MCP_PREFIX):  # its server may not be connected yet
        return Command(name, "", "", partial(context_commands.follow, name))
    if name not in commands:
        nearest = difflib.get_close_matches(name, commands, n=1)
        raise UsageError(
            f"There is no /{name}. " + (f"Did you mean /{nearest[0]}?" if nearest else "/help lists them.")
        )
    return commands[name]


@command("help")
async def show_help(chat: Chat, _: str) -> str:
    """Lists the commands."""
    commands = all_commands(chat.session).values()
    lines = [f"- `{f'/{each.name} {each.usage}'.strip()}` {literal(each.help)}" for each in commands]
    return "\n".join([*lines, _BANGS])
