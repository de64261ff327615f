"""Models' context windows, from the `genai-prices` list. It takes 0.15 s to load, so each answer is kept on disk."""

import importlib.util
import os
import re
from contextlib import suppress

from lsp_agent import storage

# For aliases that the list has no figure for, and for models that are newer than it. The first match counts.
_UNLISTED = {
    r"mistral-(medium|large|small)-latest|(codestral|devstral)-latest": 256_000,
    r"claude-(\w+-)?([23]|4([-.][015]\b|-20|$))": 200_000,
    r"claude-|gemini-": 1_000_000,
    r"gpt-[6-9]": 922_000,
}
_GPT_REPLY_TOKENS = 128_000  # GPT-5 and later keep this much of the listed window for the reply alone


def known_window(model: str, provider: str) -> int | None:
    """Returns the tokens that a request to `model` may hold.

    `provider` is its id in the list, or empty if it has none.
    """
    name = model.rpartition("/")[2].lower()
    window = _remembered(model, provider)
    if not window:
        return next((size for family, size in _UNLISTED.items() if re.search(family, name)), None)
    return without_reply_share(name, window)


def without_reply_share(model: str, window: int) -> int:
    """Returns the part of a listed window that a request may fill."""
    return window - _GPT_REPLY_TOKENS if re.search(r"gpt-[5-9]", model) and window >= 400_000 else window


def _remembered(model: str, provider: str) -> int:
    package = importlib.util.find_spec("genai_prices")
    assert package and package.origin
    installed = os.stat(package.origin)
    file = storage.home("cache") / "windows" / storage.digest(model, provider, installed.st_ctime_ns)
    with suppress(OSError, ValueError):
        return int(file.read_bytes())
    window = _listed(model, provider)
    with suppress(OSError):
        storage.write_private(file, str(window).encode())
        storage.keep_newest(file.parent)
    return window


def _listed(model: str, provider: str) -> int:
    """The provider's own figure, else the maker's, else the smallest that any host gives the model, else 0."""
    from genai_prices.data import providers
    from genai_prices.data_snapshot import get_snapshot

    name = model.rpartition("/")[2].lower()
    for reference, provider_id in ((model, provider or None), (name, None)):
        with suppress(LookupError):
            if window := get_snapshot().find_provider_model(reference, None, provider_id, None)[1].context_window:
                return window
    hosted = (each for host in providers for each in host.models if each.id.rpartition("/")[2].lower() == name)
    return min((each.context_window for each in hosted if each.context_window), default=0)
