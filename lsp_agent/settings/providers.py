"""The `[providers.NAME]` tables, which say where a provider is and how its key is got."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from lsp_agent.settings.kinds import Amount, Table, Url

Format = Literal["chat-completions", "responses", "anthropic", "gemini", "ollama"]


class ProviderSettings(Table, frozen=True, kw_only=True):
    """One provider's table."""

    base_url: Url | None = None
    key_command: str | None = None
    format: Format | None = None
    stall_seconds: Amount | None = None
    headers: dict[str, str] = {}
    extra_body: dict[str, Any] = {}
    region: str | None = None
    project: str | None = None


def with_paired_address(merged: dict[str, Any], layers: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Makes a `base_url` that was given beside a `model` that provider's own address, which may get its key."""
    layer: Mapping[str, Any] = next((layer for layer in reversed(layers) if "base_url" in layer), {})
    if not layer.get("model"):
        return merged
    tables, name = merged.get("providers", {}), layer["model"].partition("/")[0]
    return {**merged, "providers": {**tables, name: {**tables.get(name, {}), "base_url": layer["base_url"]}}}
