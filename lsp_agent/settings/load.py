"""Layers the settings: the user's file, the workspace's, the environment, then the editor or flags."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from lsp_agent import storage
from lsp_agent.errors import UsageError
from lsp_agent.settings.mcp import project_servers_file
from lsp_agent.settings.providers import with_paired_address
from lsp_agent.settings.schema import ENVIRONMENT, HARMLESS, Settings
from lsp_agent.settings.trust import is_trusted
from lsp_agent.text.lines import well_formed

_LARGEST = 1 << 20


class _FileDigest(str):
    """Stands for a file's content among the requested settings. The user is shown only its name."""


@dataclass(frozen=True)
class Configuration:
    settings: Settings
    trusted: bool
    requested: Mapping[str, object]  # the workspace's own settings that need trust
    flags: Mapping[str, Any]  # what the command line or the editor set

    @property
    def ignored(self) -> str:
        """What the workspace asked for and did not get, as the user should see it."""
        return "" if self.trusted else self.wanted

    @property
    def wanted(self) -> str:
        return ", ".join(
            key if isinstance(value, _FileDigest) else f"{key} = {json.dumps(value, default=str)}"
            for key, value in self.requested.items()
        )


def user_file() -> Path:
    return storage.home("config") / "config.toml"


def workspace_file(root: Path) -> Path:
    return root / ".lsp-agent" / "config.toml"


def load_configuration(
    root: Path,
    overrides: Mapping[str, Any],
    *,
    source: str,
    trust: bool = False,
    later: Mapping[str, Any] | None = None,
) -> Configuration:
    """`source` says where `overrides` come from, for error messages. `later` is what the user has set since."""
    own = _read(workspace_file(root))
    requested = {key: value for key, value in own.items() if key not in HARMLESS}
    requested |= _programs_requested(root)
    trusted = trust or is_trusted(root, requested)
    layers = [
        _read(user_file()),
        own if trusted else {key: value for key, value in own.items() if key in HARMLESS},
        _environment(),
        flags := _valid({key: value for key, value in overrides.items() if value is not None}, source),
        _valid(dict(later or {}), "Nothing changed"),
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
        {**flags, **(later or {})} | ({"trust": True} if trust else {}),
    )


def _programs_requested(root: Path) -> dict[str, Any]:
    """What else in the workspace would start programs or load code, so that a change to it is asked about too."""
    servers, tools = project_servers_file(root), root / ".lsp-agent" / "tools"
    files = [file for file in (servers, *(sorted(tools.glob("*.py")) if tools.is_dir() else ())) if file.is_file()]
    return {file.relative_to(root).as_posix(): _FileDigest(storage.digest(_head(file))) for file in files}


def _head(path: Path) -> bytes:
    with open(path, "rb") as file:
        return file.read(_LARGEST) + str(path.stat().st_size).encode()


def _environment() -> dict[str, Any]:
    given = ((name, key, os.environ.get(name)) for name, key in ENVIRONMENT.items())
    return {key: _valid({key: value}, name)[key] for name, key, value in given if value}


def _provider(settings: Mapping[str, Any]) -> str:
    return str(settings.get("model", "")).partition("/")[0]


def combined(key: str, earlier: Any, later: Any) -> Any:
    """Lists add up, and tables merge."""
    if isinstance(earlier, list) and isinstance(later, list) and key != "allowed_tools":
        return list(dict.fromkeys(earlier + later))
    return earlier | later if isinstance(earlier, dict) and isinstance(later, dict) else later


def text_of(path: Path) -> str:
    import webencodings

    return str(webencodings.decode(path.read_bytes(), "utf-8", "surrogateescape")[0])


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    if path.stat().st_size > _LARGEST:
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
