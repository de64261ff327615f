"""Commands that change a setting for as long as this process runs."""

import os
import re
import tomllib
from typing import Any, get_args

import msgspec

from lsp_agent.agent.session.session import Session
from lsp_agent.errors import UsageError
from lsp_agent.models.presets import PRESETS
from lsp_agent.service.chat.chat import Chat
from lsp_agent.service.chat.command import command
from lsp_agent.service.conversations import Conversations
from lsp_agent.settings.load import user_file
from lsp_agent.settings.save import save_settings
from lsp_agent.settings.schema import Mode, Settings
from lsp_agent.text.lines import fenced
from lsp_agent.text.markdown import literal


def _models(session: Session) -> list[str]:
    """Those in use, and the default of each provider that has a key."""
    settings = session.settings
    keyed = (
        name for name, preset in PRESETS.items() if name in settings.providers or any(map(os.environ.get, preset.keys))
    )
    defaults = (f"{name}/{PRESETS[name].default}" for name in keyed if PRESETS[name].default)
    return list(dict.fromkeys(filter(None, [settings.model, settings.quick_model, *defaults, "local"])))


@command("model", "[PROVIDER/ID]", _models)
async def model(chat: Chat, name: str) -> str:
    """Switches the model, in the middle of a conversation too."""
    if chosen := name or await chat.pick("Which model?", _models(chat.session)):
        await chat.session.model(chat.frontend, chosen)  # a wrong name fails now, and changes nothing
        chat.session.config.override(model=chosen)
    return f"The model is `{chat.session.settings.model or 'not set'}`."


@command("mode", "[MODE]", lambda _: get_args(Mode))
async def mode(chat: Chat, name: str) -> str:
    """Sets what the agent may do unasked."""
    if chosen := name or await chat.pick("Which mode?", get_args(Mode)):
        Conversations(chat.session).set_mode(chat.conversation, chosen)
    return f"The mode is `{'plan' if chat.history().planning else chat.session.settings.mode}`."


@command("jail", "[on|off]", lambda _: ("on", "off"))
async def jail(chat: Chat, word: str) -> str:
    """Confines tools and commands to the workspace."""
    chat.session.config.override(jail=_switch(word, chat.session.settings.jail))
    return f"The jail is {'on' if chat.session.settings.jail else 'off'}."


@command("agentic", "[on|off]", lambda _: ("on", "off"))
async def agentic(chat: Chat, word: str) -> str:
    """Off, a turn stops after one round of tools."""
    chat.session.config.override(agentic=_switch(word, chat.session.settings.is_agentic))
    return f"Agentic is {'on' if chat.session.settings.is_agentic else 'off'}."


@command("settings", "[KEY [VALUE] | save]", lambda _: ("save", *Settings.__struct_fields__))
async def settings(chat: Chat, argument: str) -> str:
    """Shows the settings, sets one at once, or saves those that you have set."""
    session = chat.session
    key, value = re.split(r"\s*=\s*|\s+|$", argument, maxsplit=1)
    if key == "save":
        save_settings(session.config.overrides)
        return f"Saved {', '.join(session.config.overrides) or 'nothing'} in {literal(str(user_file()))}."
    if value or (key and key not in Settings.__struct_fields__):
        session.config.override(**{key: _parsed(value)})
    now, default = msgspec.to_builtins(session.settings), msgspec.to_builtins(Settings())
    if shown := _without_defaults({key: now[key]}, {}) if key else _without_defaults(now, default):
        import tomlkit

        return fenced(tomlkit.dumps(shown).strip(), "toml")
    return f"`{key}` is not set." if key else "Every setting has its default."


def _without_defaults(table: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """Also without what is not set, for which TOML has no word."""
    return {
        key: _without_defaults(value, defaults.get(key, {})) if isinstance(value, dict) else value
        for key, value in table.items()
        if value is not None and value != defaults.get(key)
    }


def _switch(word: str, now: bool) -> bool:
    if word not in ("", "on", "off"):
        raise UsageError(f"Say `on` or `off`, not `{word}`.")
    return word == "on" if word else not now


def _parsed(value: str) -> object:
    """As in a settings file, except that text needs no quotes."""
    try:
        return tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return value
