"""Layers the settings: other agents' files, the user's, the workspace's, the environment, then editor or flags."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from lsp_agent import storage
from lsp_agent.errors import UsageError
from lsp_agent.settings.files import LARGEST, text_of
from lsp_agent.settings.mcp import project_servers_files
from lsp_agent.settings.other_agents.imports import as_layer, imported_files
from lsp_agent.settings.other_agents.setup_file import SetupFile, summary_of
from lsp_agent.settings.providers import with_paired_address
from lsp_agent.settings.schema import ENVIRONMENT, HARMLESS, Settings
from lsp_agent.settings.trust import is_trusted
from lsp_agent.text.lines import well_formed


class _Summarized(str):
    """A digest that stands for a file's content among the requested settings. The user is shown its `summary`."""

    summary = ""


class Configuration(msgspec.Struct, frozen=True):
    """The settings in force, and where they came from."""

    settings: Settings
    trusted: bool
    requested: Mapping[str, object]  # the workspace's own settings that need trust
    flags: Mapping[str, Any]  # what the command line or the editor set
    imported: tuple[SetupFile, ...] = ()  # other agents' files of rules and hooks

    @property
    def ignored(self) -> str:
        """What the workspace asked for and did not get, as the user should see it."""
        return "" if self.trusted else self.wanted

    @property
    def wanted(self) -> str:
        """What trust would turn on, as the user should see it."""
        return ", ".join(
            f"{key}{value.summary}" if isinstance(value, _Summarized) else f"{key} = {json.dumps(value, default=str)}"
            for key, value in self.requested.items()
        )


def user_file() -> Path:
    """Returns the path of the user's settings."""
    return storage.home("config") / "config.toml"


def workspace_file(root: Path) -> Path:
    """Returns the path of a workspace's settings."""
    return root / ".lsp-agent" / "config.toml"


def load_configuration(
    root: Path,
    overrides: Mapping[str, Any],
    *,
    source: str,
    trust: bool = False,
    later: Mapping[str, Any] | None = None,
) -> Configuration:
    """Reads and layers the settings. Raises `UsageError` if one is wrong.

    `source` says where `overrides` come from, for error messages. `later` is what the user has set since.
    """
    users, own = _read(user_file()), _read(workspace_file(root))
    flags = _valid({key: value for key, value in overrides.items() if value is not None}, source)
    later = _valid(dict(later or {}), "Nothing changed")
    other_agents = (users | flags | later).get("other_agents", True)
    imported = imported_files(root) if other_agents else []
    requested = {key: value for key, value in own.items() if key not in HARMLESS}
    requested |= _programs_requested(root, other_agents) | _imports_requested(root, imported)
    trusted = trust or is_trusted(root, requested)
    layers = [
        as_layer(imported, trusted=trusted),
        users,
        {key: value for key, value in own.items() if (trusted or key in HARMLESS) and key != "other_agents"},
        _environment(),
        flags,
        later,
    ]
    merged: dict[str, Any] = {}
    for layer in layers:
        if "base_url" not in layer and _provider(merged) not in ("", _provider({**merged, **layer})):
            merged.pop("base_url", None)  # it was for another provider, and must not be sent this one's key
        for key, value in layer.items():
            merged[key] = combined(key, merged.get(key), value)
    return Configuration(
        msgspec.convert(with_paired_address(merged, layers), Settings),
        trusted,
        requested,
        flags | later | ({"trust": True} if trust else {}),
        tuple(imported),
    )


def _programs_requested(root: Path, other_agents: bool) -> dict[str, Any]:
    """What else in the workspace would start programs or load code, so that a change to it is asked about too."""
    tools = root / ".lsp-agent" / "tools"
    files = project_servers_files(root, other_agents=other_agents)
    files += [file for file in sorted(tools.glob("*.py")) if file.is_file()] if tools.is_dir() else []
    return {file.relative_to(root).as_posix(): _Summarized(storage.digest(_head(file))) for file in files}


def _imports_requested(root: Path, imported: list[SetupFile]) -> dict[str, Any]:
    """Returns what other agents' files ask for that needs trust.

    Only the allow rules and the hooks count, so that no other change to such a file asks for trust again.
    """
    requested = {}
    for file in imported:
        if file.once_trusted and file.path.parent == root / ".claude":
            digest = requested[f".claude/{file.path.name}"] = _Summarized(storage.digest(file.once_trusted))
            digest.summary = f" ({summary_of(file.once_trusted)})"
    return requested


def _head(path: Path) -> bytes:
    with open(path, "rb") as file:
        return file.read(LARGEST) + str(path.stat().st_size).encode()


def _environment() -> dict[str, Any]:
    given = ((name, key, os.environ.get(name)) for name, key in ENVIRONMENT.items())
    return {key: _valid({key: value}, name)[key] for name, key, value in given if value}


def _provider(settings: Mapping[str, Any]) -> str:
    return str(settings.get("model", "")).partition("/")[0]


def combined(key: str, earlier: Any, later: Any) -> Any:
    """Combines a setting's values from two layers. Lists add up, and tables merge."""
    if isinstance(earlier, list) and isinstance(later, list | tuple) and key != "allowed_tools":
        return earlier + [value for value in later if value not in earlier]
    return earlier | later if isinstance(earlier, dict) and isinstance(later, dict) else later


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    if path.stat().st_size > LARGEST:
        raise UsageError(f"{path} is over 1 MB, which is too large for a settings file.")
    import tomllib

    try:
        layer = tomllib.loads(text_of(path))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from error
    for key, value in layer.items():  # a comment may be in any encoding
        if (text := json.dumps({key: value}, ensure_ascii=False, default=str)) != well_formed(text):
            raise UsageError(f"{path} is not UTF-8, so `{well_formed(key)}` would be misread. Save it as UTF-8.")
    return _valid(layer, str(path))


def _valid(layer: dict[str, Any], source: str) -> dict[str, Any]:
    for key, value in layer.items():
        if key not in Settings.__struct_fields__:
            import difflib

            nearest = difflib.get_close_matches(key, Settings.__struct_fields__, n=1)
            remedy = f"Did you mean `{nearest[0]}`?" if nearest else "Remove it."
            raise UsageError(f"{source}: there is no setting `{key}`. {remedy}")
        try:
            msgspec.convert({key: value}, Settings)
        except (msgspec.ValidationError, UnicodeError) as error:
            raise UsageError(f"{source}: the setting `{key}` is wrong. {_advice(key, error)}") from error
    return layer


def _advice(key: str, error: Exception) -> str:
    kind = next(field.type for field in msgspec.structs.fields(Settings) if field.name == key)
    choices = msgspec.json.schema(kind).get("enum")
    return f"Choose one of {', '.join(choices)}." if choices else re.sub(rf" - at `\$\.{key}`$", "", str(error)) + "."
