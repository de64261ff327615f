"""Fits the arguments that a model wrote to a tool's own. Each is honoured or refused, and none is dropped."""

import json
from contextlib import suppress
from functools import cache
from typing import Any

from msgspec import inspect

from lsp_agent.errors import Refusal

# What other agents' tools call the same argument. Case and underscores are ignored as well.
_SYNONYMS = (
    {"filepath", "path", "file", "filename", "notebookpath"},
    {"oldstring", "oldstr", "oldtext"},
    {"newstring", "newstr", "newtext"},
    {"content", "contents", "filetext"},
    {"patch", "patchtext", "diff", "input"},
    {"command", "cmd"},
    {"workdir", "cwd", "workingdirectory", "directory"},
    {"pattern", "regex"},
    {"runinbackground", "isbackground"},
    {"i", "ignorecase", "caseinsensitive"},
)
# Arguments that models often send, and that ask for nothing beyond what the call does anyway.
_COMMENTARY = frozenset({"description", "explanation", "justification", "reason", "thought"})
_HARMLESS_FOR = {
    "AskUserQuestion": {"header"},
    "Edit": {"instruction"},
    "Grep": {"-n"},  # lines are always numbered
    "TodoWrite": {"activeForm", "id", "priority"},
    "WebFetch": {"prompt"},  # the model gets the page itself
}
# These ask for nothing more only with this value.
_HARMLESS_VALUES: dict[str, dict[str, object]] = {
    "Bash": {"dangerouslyDisableSandbox": False},
    "Grep": {"offset": 0},
    "Read": {"encoding": "utf-8"},
    "Write": {"append": False, "overwrite": True, "encoding": "utf-8"},
}
# Other agents' names that mean something else in another tool.
_OTHER_NAMES = {
    "Bash": {"timeout_ms": "timeout"},
    "Grep": {"include": "glob", "max_results": "head_limit"},
    "Read": {"start_line": "offset"},
}

_type_info = cache(inspect.type_info)


def fitted(given: dict[str, Any], wanted: type, tool: str) -> Any:
    """Returns `given` with the names that `wanted` uses, at every depth. Raises `Refusal` for one that is unknown."""
    return _fit(given, _type_info(wanted), tool)


def _fit(value: Any, kind: inspect.Type, tool: str) -> Any:
    choices = _choices(kind)
    if isinstance(value, str) and all(map(_is_structured, choices)):
        with suppress(ValueError):  # some model servers send a list or an object as JSON text
            value = json.loads(value)
    for choice in choices:
        if isinstance(value, dict) and isinstance(choice, inspect.StructType):
            return _fit_fields(value, choice, tool)
        if isinstance(value, list) and isinstance(choice, inspect.CollectionType):
            return [_fit(item, choice.item_type, tool) for item in value]
    return value


def _choices(kind: inspect.Type) -> list[inspect.Type]:
    """The types that a value may have, without annotations and None."""
    if isinstance(kind, inspect.Metadata):
        return _choices(kind.type)
    if isinstance(kind, inspect.UnionType):
        return [choice for each in kind.types for choice in _choices(each)]
    return [] if isinstance(kind, inspect.NoneType) else [kind]


def _is_structured(kind: inspect.Type) -> bool:
    return isinstance(kind, inspect.StructType | inspect.CollectionType | inspect.DictType)


def _fit_fields(given: dict[str, Any], struct: inspect.StructType, tool: str) -> dict[str, Any]:
    fields = {field.encode_name: field.type for field in struct.fields}
    result: dict[str, Any] = {}
    for name, value in given.items():
        if value is None:  # null means not given
            continue
        own = name if name in fields else _field_meant(_OTHER_NAMES.get(tool, {}).get(name, name), list(fields))
        if own is None:
            if not struct.forbid_unknown_fields and _is_harmless(tool, name, value):
                continue
            raise Refusal(f"it has no argument `{name}`, so the call was not run")
        value = _fit(value, fields[own], tool)
        if result.setdefault(own, value) != value:
            raise Refusal(f"`{own}` is given twice, under two names")
    return result


def _is_harmless(tool: str, name: str, value: object) -> bool:
    if name in _COMMENTARY or name in _HARMLESS_FOR.get(tool, ()):
        return True
    return _HARMLESS_VALUES.get(tool, {}).get(name) == value


def _field_meant(name: str, fields: list[str]) -> str | None:
    """The one field that `name` is another spelling of, if there is one."""
    spelling = _simplified(name)
    synonyms = next((group for group in _SYNONYMS if spelling in group), set())
    same = [field for field in fields if _simplified(field) == spelling]
    found = same or [field for field in fields if _simplified(field) in synonyms]
    return found[0] if len(found) == 1 else None


def _simplified(name: str) -> str:
    return name.casefold().replace("_", "").replace("-", "")
