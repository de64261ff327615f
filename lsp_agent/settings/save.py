"""Writes settings into the user's own file, keeping its comments and layout."""

from collections.abc import Mapping
from typing import Any

from lsp_agent import storage
from lsp_agent.settings.files import text_of
from lsp_agent.settings.load import combined, user_file


def save_settings(settings: Mapping[str, Any]) -> None:
    """Adds `settings` to the user's file."""
    import tomlkit

    path = user_file().resolve()  # it may be a link into the user's dotfiles
    document = tomlkit.parse(text_of(path) if path.exists() else "")
    for key, value in settings.items():
        if value not in (None, []):
            document[key] = combined(key, document.unwrap().get(key), value)
    storage.write_private(path, tomlkit.dumps(document).encode("utf-8", "surrogateescape"))
