"""Commands that change a setting for as long as this process runs."""

import re
import tomllib
from typing import Any

import msgspec

from lsp_agent.agent.questions import Option
from lsp_agent.agent.session.session import Session
from lsp_agent.errors import UsageError
from lsp_agent.models.guests import find_guest, installed_guests, is_guest
from lsp_agent.models.keys import KeySource
from lsp_agent.models.presets import PRESETS
from lsp_agent.models.routes import stored_key_name
from lsp_agent.service.chat.chat import Chat
from lsp_agent.service.chat.command import command
from lsp_agent.service.conversations import Conversations
from lsp_agent.service.setup import Setup
from lsp_agent.settings.load import user_file
from lsp_agent.settings.save import save_settings
from lsp_agent.settings.schema import Settings
from lsp_agent.text.lines import fenced
from lsp_agent.text.markdown import literal

_MODES = {
    "default": "Proposes changes for you to review",
    "accept-edits": "Applies its changes without a review; /undo takes them back",
    "plan": "Only reads, and makes a plan for you to approve",
    "bypass": "Applies changes and runs commands without asking",
}


def _models(session: Session) -> dict[str, str]:
    """Describes the models to offer: those in the settings, each hosted provider's default, and the local one."""
    settings = session.settings
    ready, keyless = {}, {}
    for name, preset in PRESETS.items():
        if not preset.default:
            continue
        key = KeySource(name, preset.keys, stored_as=stored_key_name(name, preset.url))
        if name in settings.providers or key.origin:
            ready[f"{name}/{preset.default}"] = "Its provider is set up"
        elif preset.keys:
            keyless[f"{name}/{preset.default}"] = f"Needs {preset.keys[0]}"
    own = {
        name: note for name, note in ((settings.quick_model, "Your quick model"), (settings.model, "In use")) if name
    }
    ready |= dict.fromkeys(installed_guests(settings), "Another agent, with its own sign-in")
    offered = ready | {"local": "A small model that runs on this machine, with no key"} | keyless
    return dict(reversed(own.items())) | {name: note for name, note in offered.items() if name not in own}


def _options(descriptions: dict[str, str]) -> list[Option]:
    return [Option(name, name, description=description) for name, description in descriptions.items()]


@command("model", "[PROVIDER/ID]", _models)
async def model(chat: Chat, name: str) -> str:
    """Switches the model."""
    if chosen := name or await chat.pick("Which model?", _options(_models(chat.session))):
        # A wrong name fails now, and changes nothing.
        if is_guest(chosen):
            find_guest(chat.session.settings, chosen)
        else:
            await chat.session.model(chat.frontend, chosen)
        chat.session.config.override(model=chosen)
    return f"The model is `{chat.session.settings.model or 'not set'}`."


@command("mode", "[MODE]", lambda _: _MODES)
async def mode(chat: Chat, name: str) -> str:
    """Sets what the agent may do unasked."""
    if chosen := name or await chat.pick("Which mode?", _options(_MODES)):
        Conversations(chat.session).set_mode(chat.conversation, chosen)
    return f"The mode is `{'plan' if chat.history().planning else chat.session.settings.mode}`."


@command("permissions", "[forget RULE]", lambda session: [f"forget {rule}" for rule in Setup(session).saved_rules()])
async def permissions(chat: Chat, argument: str) -> str:
    """Shows what is allowed, or removes a rule saved with "Always"."""
    session, setup = chat.session, Setup(chat.session)
    if argument.startswith("forget "):
        setup.forget_rule(argument.removeprefix("forget ").strip())
        session.config.reload()
        return "The rule is forgotten."
    if argument:
        raise UsageError("Say /permissions, or /permissions forget RULE.")
    history, policy, saved = chat.history(), session.home.policy(), setup.saved_rules()
    mode = "plan" if history.planning else session.settings.mode
    trust = "This workspace is not trusted, so commands ask. `lsp-agent trust` trusts it."
    if session.workspace.trusted:
        trust = "This workspace is trusted: a command that can be confined runs on a copy without asking."
    groups = {
        "Denied": policy.deny,
        "Always asks": policy.ask,
        "Allowed by your settings": [rule for rule in policy.allow if rule not in saved],
        "Allowed always, until `/permissions forget RULE`": saved,
        "Allowed in this conversation": history.rules,
    }
    listed = [f"{title}:\n" + fenced("\n".join(rules)) for title, rules in groups.items() if rules]
    return "\n\n".join([f"The mode is `{mode}`. {_MODES[mode]}.", trust, *(listed or ["There are no rules."])])


@command("jail", "[on|off]", lambda _: ("on", "off"))
async def jail(chat: Chat, word: str) -> str:
    """Sets whether paths outside the workspace are refused."""
    chat.session.config.override(jail=_switch(word, chat.session.settings.jail))
    return f"The jail is {'on' if chat.session.settings.jail else 'off'}."


@command("agentic", "[on|off]", lambda _: ("on", "off"))
async def agentic(chat: Chat, word: str) -> str:
    """Sets whether a turn goes on after its first round of tool calls."""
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
