"""Markdown files that start with YAML, as skills and agent profiles do."""

import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from lsp_agent.errors import Refusal
from lsp_agent.text.lines import to_lf, well_formed
from lsp_agent.workspace.files import read_text

T = TypeVar("T", bound=msgspec.Struct)
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$\n?(.*)", re.DOTALL | re.MULTILINE)
_KEY = re.compile(r"^([\w-]+)[ \t]*:", re.MULTILINE)


def read_front_matter(file: Path, header: type[T], *, within: Path | None) -> tuple[T, str]:
    """The header and the body. A file that should be `within` a workspace may not be a link that leaves it."""
    if within and not file.resolve().is_relative_to(within):
        raise Refusal("it is a link that leads out of the workspace")
    if not (parts := _FRONT_MATTER.match(well_formed(to_lf((read_text(file) or ("",))[0])))):
        raise Refusal("it must start with a name and a description between two `---` lines")
    fields = {_bare(field): field for field in header.__struct_encode_fields__}
    given = {fields.get(_bare(key), key): value for key, value in _entries(parts[1]).items() if value is not None}
    try:
        return msgspec.convert(given, header, strict=False), parts[2].strip()
    except msgspec.ValidationError as error:
        raise Refusal(f"its front matter is wrong: {error}") from error


def _bare(key: object) -> str:
    """Other programs spell one key as `disallowedTools` and as `disallowed-tools`."""
    return re.sub("[-_]", "", str(key)).casefold()


def _entries(text: str) -> dict[str, Any]:
    """People write `description: Use when: ...`, which is not YAML. Such a value is taken as it stands."""
    if whole := _mapping(text):
        return whole
    before, *keys_and_values = _KEY.split(text)
    if re.search(r"^\s*[^#\s]", before, re.MULTILINE):
        raise Refusal("each line of its front matter must start with a key and a colon")
    entries: dict[str, Any] = {}
    for key, value in zip(keys_and_values[::2], keys_and_values[1::2], strict=True):
        entries |= _mapping(f"{key}:{value}") or {key: value.strip()}
    return entries


def _mapping(text: str) -> dict[str, Any] | None:
    import yaml

    try:
        loaded = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError):
        return None
    return loaded if isinstance(loaded, dict) else None
