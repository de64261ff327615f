"""What an error tells the user to run, which depends on the front end that this process serves."""

import msgspec

SET_UP_IN_TERMINAL = "`lsp-agent setup`"


class EditorCommands(msgspec.Struct):
    """An editor's own commands, as its user knows them. They are empty in a terminal."""

    set_up: str = ""
    set_key: str = ""


editor_commands = EditorCommands()


def missing_extra(feature: str, extra: str) -> str:
    """Returns the message for a feature whose optional packages are not installed."""
    command = editor_commands.set_up or SET_UP_IN_TERMINAL
    return f"{feature} needs the `{extra}` extra. Run {command} to add it, or in a clone: pip install '.[{extra}]'"
