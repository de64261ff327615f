"""Reads a checker's settings out of the project's TOML, INI and JSON files."""

import configparser
import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import Any

from lsp_agent.checks.project.files import Files
from lsp_agent.checks.specs import Spec


def settings_in(files: Files, spec: Spec, folder: Path) -> Any:
    """Returns the checker's settings in `folder`, or None if it has none there."""
    for place in spec.configured_in:
        pattern, _, key = place.partition(":")
        for path in files.matching(folder, pattern):
            if (found := _section(path, files.text(path), key)) is not None:
                return found
    return None


def changes_settings(spec: Spec, path: Path, old: str | None, new: str | None) -> bool:
    """Whether a change to a file alters the checker's own settings, rather than something else in the same file."""
    places = (place.partition(":") for place in spec.configured_in)
    keys = [key for pattern, _, key in places if fnmatchcase(path.name, pattern) and "Dependencies." not in key]
    return any(_section(path, old, key) != _section(path, new, key) for key in keys)


def value_at(settings: Any, key: str) -> Any:
    """Looks up a dotted key. Returns None if any step of it is missing."""
    for step in filter(None, key.split(".")):
        settings = settings.get(step) if isinstance(settings, Mapping) else None
    return settings


def listed_at(settings: Any, keys: tuple[str, ...], *, split: bool = True) -> Iterator[str]:
    """Yields the strings at `keys`. An INI file has a list as one string, with commas or lines between its items."""
    for key in keys:
        value = value_at(settings, key)
        if isinstance(value, str):
            yield from filter(None, re.split(r"[,\s]+", value) if split else [value.strip()])
        elif isinstance(value, list):
            yield from (item for item in value if isinstance(item, str))


def _section(path: Path, text: str | None, key: str) -> Any:
    return None if text is None else value_at(parsed(path.name, text), key)


@lru_cache(maxsize=256)
def parsed(name: str, text: str) -> Any:
    """Returns the data in a settings file. One that is a script, or does not parse, gives its text."""
    try:
        if name.endswith(".toml"):
            return tomllib.loads(text)
        if name.endswith((".json", ".jsonc")):
            return _json_with_comments(text)
        if name.endswith((".ini", ".cfg", ".flake8")):
            parser = configparser.RawConfigParser(strict=False)
            parser.read_string(text)
            return {section: dict(parser[section]) for section in parser.sections()}
    except (ValueError, configparser.Error, RecursionError):
        pass
    return text


def _json_with_comments(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        import json5

        return json5.loads(text)
