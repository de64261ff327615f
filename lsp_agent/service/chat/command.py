"""What a slash command is."""

import time
from collections.abc import Awaitable, Callable, Iterable

import msgspec

from lsp_agent.agent.events import Result
from lsp_agent.agent.session.session import Session
from lsp_agent.service.chat.chat import Chat

Run = Callable[[Chat, str], Awaitable[str | Result]]
Choices = Callable[[Session], Iterable[str]]


class Command(msgspec.Struct, frozen=True):
    """A slash command."""

    name: str
    usage: str  # its argument, as /help shows it
    help: str
    run: Run
    choices: Choices | None = None  # completions for its argument


def command(name: str, usage: str = "", choices: Choices | None = None) -> Callable[[Run], Command]:
    """Makes a command from a function, whose docstring is its help. It returns Markdown, or a turn's result."""
    return lambda run: Command(name, usage, (run.__doc__ or "").strip(), run, choices)


def moment(seconds: float) -> str:
    """Writes a time for a row of a menu, as in "2 Jan 2027, 14:05"."""
    return time.strftime("%d %b %Y, %H:%M", time.localtime(seconds)).lstrip("0")
