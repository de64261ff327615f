"""Finds the program behind `acp/NAME`: another agent, which takes the place of a model."""

import os
from pathlib import Path
from typing import NamedTuple

import msgspec

from lsp_agent.errors import UsageError
from lsp_agent.process.children import find_program
from lsp_agent.process.programs import program_at
from lsp_agent.settings.guests import GuestSettings
from lsp_agent.settings.schema import Settings

PREFIX = "acp/"


class _Known(NamedTuple):
    command: tuple[str, ...]
    package: str  # on npm
    sign_in: str  # the command for that


_KNOWN = {
    "claude": _Known(("claude-agent-acp",), "@agentclientprotocol/claude-agent-acp", "claude"),
    "codex": _Known(("codex-acp",), "@agentclientprotocol/codex-acp", "codex login"),
    "gemini": _Known(("gemini", "--acp"), "@google/gemini-cli", "gemini"),
    "opencode": _Known(("opencode", "acp"), "opencode-ai", "opencode auth login"),
}


class Guest(msgspec.Struct, frozen=True):
    """An installed agent that speaks the Agent Client Protocol."""

    name: str  # acp/NAME
    command: tuple[str, ...]
    settings: GuestSettings
    how_to_sign_in: str


def is_guest(model: str | None) -> bool:
    """Says whether a value of `model` names a guest."""
    return f"{model}/".startswith(PREFIX)


def find_guest(settings: Settings, model: str) -> Guest:
    """Returns the guest that `model` names. Raises `UsageError` if it is unknown or not installed."""
    name = model.removeprefix(PREFIX)
    known, own = _KNOWN.get(name), settings.guests.get(name, GuestSettings())
    command = own.command or (known.command if known else ())
    if not command:
        names = ", ".join(PREFIX + each for each in sorted({*_KNOWN, *settings.guests} - {name}))
        raise UsageError(
            f"There is no guest `{model}`. Choose one of {names}, or set `guests.{name}.command`.", kind="unknown_model"
        )
    written = os.path.expanduser(command[0])
    program = program_at(Path(written)) if os.path.isabs(written) else find_program(written)
    if not program:
        remedy = f"Correct `guests.{name}.command`."
        if known and not own.command:
            remedy = f"Run `npm install -g {known.package}`."
        raise UsageError(f"{model} needs `{command[0]}`, which is not installed. {remedy}", kind="unknown_model")
    sign_in = f"Run `{known.sign_in}` in a terminal to sign in" if known else "Sign in with its own program"
    return Guest(model, (str(program), *command[1:]), own, sign_in)


def installed_guests(settings: Settings) -> list[str]:
    """Lists the guests that are configured or on PATH, as values of `model`."""
    on_path = [name for name, known in _KNOWN.items() if find_program(known.command[0])]
    return [PREFIX + name for name in sorted({*on_path, *settings.guests})]
