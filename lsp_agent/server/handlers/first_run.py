"""The methods with which a plugin leads through a first run."""

import msgspec
from lsprotocol import types as lsp

from lsp_agent.server.components import Components
from lsp_agent.service.admin.admin import name_editor_commands


def take_command_names(start: lsp.InitializeParams) -> None:
    """Notes the plugin's own commands for setting up, if its capabilities name them."""
    match start.capabilities.experimental:
        case {"lspAgent": {"setUp": str(set_up), "setKey": str(set_key)}}:
            name_editor_commands(set_up, set_key)


class SetupAnswers(msgspec.Struct):
    """The argument of `lspAgent/setUp`: whichever questions the user has just answered."""

    uri: str | None = None
    model: str | None = None
    base_url: str | None = None
    key: str | None = None
    trust: str | None = None  # the question that the user agreed to


class FirstRunHandler:
    """Handles `lspAgent/setUp`."""

    def __init__(self, components: Components) -> None:
        self._components = components

    async def set_up(self, argument: SetupAnswers) -> object:
        """Saves the answers, and returns what is left to ask."""
        first_run = self._components.folders.locate(argument.uri, None)[0].admin.first_run
        if argument.model:
            await first_run.choose_model(argument.model, argument.base_url)
        note = first_run.store_key(argument.key) if argument.key else ""
        if argument.trust:
            first_run.trust(argument.trust)
        return {**msgspec.to_builtins(first_run.steps()), "note": note}
