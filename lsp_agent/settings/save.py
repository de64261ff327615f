"""Writes settings into the user's own file, keeping its comments and layout."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from lsp_agent import storage
from lsp_agent.settings.files import text_of
from lsp_agent.settings.load import combined, user_file

if TYPE_CHECKING:
    from tomlkit import TOMLDocument


def save_settings(settings: Mapping[str, Any]) -> None:
    """Adds `settings` to the user's file."""
    with _user_document() as document:
        for key, value in settings.items():
            if value not in (None, []):
                document[key] = combined(key, document.unwrap().get(key), value)


def save_model(model: str, base_url: str | None) -> None:
    """Makes `model` the user's own. Another provider's `base_url` goes, or it would be sent this one's key."""
    with _user_document() as document:
        if base_url:
            document["base_url"] = base_url
        elif str(document.get("model", "")).partition("/")[0] != model.partition("/")[0]:
            document.pop("base_url", None)
        document["model"] = model


@contextmanager
def _user_document() -> "Iterator[TOMLDocument]":
    import tomlkit

    path = user_file().resolve()  # it may be a link into the user's dotfiles
    document = tomlkit.parse(text_of(path) if path.exists() else "")
    yield document
    storage.write_private(path, tomlkit.dumps(document).encode("utf-8", "surrogateescape"))
