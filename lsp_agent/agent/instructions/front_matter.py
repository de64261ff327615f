"""Reads Markdown files that start with YAML, as skills and agent profiles do."""

import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from lsp_agent.errors import Refusal
from lsp_agent.text.lines import one_line, to_lf, well_formed
from lsp_agent.workspace.disk.files import read_text

T = TypeVar("T", bound=msgspec.Struct)
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$\n?(.*)", re.DOTALL | re.MULTILINE)
_UNCLOSED = re.compile(r"\s*---[ \t]*\n[\w-]+[ \t]*:")
_KEY = re.compile(r"^([\w-]+)[ \t]*:", re.MULTILINE)
_TOOL = re.compile(r"[\w*.:/-]+(?:\(.*?\)(?=[\s,\]'\"]|$))?")  # a name, or a rule


def read_front_matter(file: Path, header: type[T], *, within: Path | None, required: bool = True) -> tuple[T, str]:
    """Returns a file's header and body. One that should be `within` a workspace may not be a link that leaves it."""
    if within and not file.resolve().is_relative_to(within):
        raise Refusal("it is a link that leads out of the workspace")
    if not _FRONT_MATTER.match(text := _text(file)) and required:
        raise Refusal("it must start with a name and a description between two `---` lines")
    return parse_front_matter(text, header)


def parse_front_matter(text: str, header: type[T]) -> tuple[T, str]:
    """Returns the header, which is empty if the text has none, and the body. Raises `Refusal`."""
    parts = _FRONT_MATTER.match(text)
    if not parts and _UNCLOSED.match(text):
        raise Refusal("its front matter does not end with a `---` line")
    entries, body = (_entries(parts[1]), parts[2]) if parts else ({}, text)
    fields = {_bare(field): field for field in header.__struct_encode_fields__}
    given = {fields.get(_bare(key), str(key)): value for key, value in entries.items() if value is not None}
    try:
        return msgspec.convert(given, header, strict=False), body.strip()
    except msgspec.ValidationError as error:
        raise Refusal(f"its front matter is wrong: {error}") from error


def unknown_keys(file: Path, header: type[T]) -> list[str]:
    """Lists the keys of a file's front matter that `header` has no field for."""
    known = set(map(_bare, header.__struct_encode_fields__))
    parts = _FRONT_MATTER.match(_text(file))
    return [key for key in _KEY.findall(parts[1]) if _bare(key) not in known] if parts else []


def listed_tools(given: str | list[str]) -> tuple[str, ...]:
    """Returns the tools or rules in a list, or in a text with spaces or commas between them. Raises `Refusal`."""
    text = given if isinstance(given, str) else "\n".join(given)
    if _TOOL.sub("", text).strip(" \t\n,[]'\""):
        raise Refusal(f"`{one_line(text)}` is no list of tools. Write it as: Edit, Bash(git push *)")
    return tuple(_TOOL.findall(text))


def _text(file: Path) -> str:
    return well_formed(to_lf((read_text(file) or ("",))[0]))


def _bare(key: object) -> str:
    """Returns a key without case or separators.

    Other programs spell one key as `disallowedTools` and as `disallowed-tools`.
    """
    return re.sub("[-_]", "", str(key)).casefold()


def _entries(text: str) -> dict[str, Any]:
    """Parses front matter leniently.

    People write `description: Use when: ...`, which is not YAML. Such a value is taken as it stands.
    """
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
