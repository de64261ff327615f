"""Parsing: the whole check for a data file, and the last resort for code that no checker answered for."""

import json
import re
import tomllib
from collections.abc import Callable
from pathlib import Path

from lsp_agent.checks.diagnostics import Diagnostic
from lsp_agent.index.grammars import language_of
from lsp_agent.index.parsing.syntax import syntax_errors

_Fault = tuple[int, int, str]  # a row, a column and a message
_WITH_COMMENTS = re.compile(
    r"([jt]sconfig|\.?eslintrc|\.(babel|swc|jshint)rc|\.?devcontainer|biome|deno|dprint|tslint|typedoc|turbo)\b.*"
)


def data_format(path: Path) -> str | None:
    """Returns the name of a data file's format, or None for any other file."""
    if path.suffix == ".snap" and path.parent.name == "__snapshots__":
        return "snapshot"
    return _FORMATS_BY_NAME.get(path.name) or _FORMATS.get(path.suffix.lower())


def data_errors(path: Path, text: str | None, base: str | None) -> list[Diagnostic]:
    """Returns the fault that keeps a data file from parsing. JSON may have comments if `base` had them."""
    name = data_format(path)
    if text is None or name is None:
        return []
    fault = _PARSERS[name](text)
    if fault and name == "JSON" and _allows_comments(path, base):
        fault = _json5(text)
    return [Diagnostic(path, fault[0], f"Not valid {name}: {fault[2]}", name, "syntax", (), fault[1])] if fault else []


def code_errors(path: Path, text: str | None) -> list[Diagnostic]:
    """Returns the places where a source file does not parse."""
    found = syntax_errors(path, text) if text and language_of(path) else []
    return [Diagnostic(path, row, message, "tree-sitter", "syntax") for row, message in found]


def _allows_comments(path: Path, base: str | None) -> bool:
    by_name = path.suffix in (".jsonc", ".json5") or ".vscode" in path.parts or _WITH_COMMENTS.fullmatch(path.name)
    return bool(by_name or (base and _json(base)))


def _json(text: str) -> _Fault | None:
    try:
        # No value is built: a number of any length is valid, and a large file's objects would fill the memory.
        json.loads(text, parse_int=len, object_pairs_hook=len)
    except json.JSONDecodeError as error:
        return error.lineno - 1, error.colno - 1, error.msg
    except RecursionError:
        return 0, 0, "it is nested too deeply"
    return None


def _json5(text: str) -> _Fault | None:
    import json5

    try:
        json5.loads(text)
    except (ValueError, RecursionError) as error:
        if place := re.match(r"<string>:(\d+) (.*?)(?: at column (\d+))?$", str(error)):
            return int(place[1]) - 1, int(place[3] or 1) - 1, place[2]
        return 0, 0, str(error)
    return None


def _toml(text: str) -> _Fault | None:
    try:
        tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        if place := re.fullmatch(r"(.*) \(at line (\d+), column (\d+)\)", str(error), re.DOTALL):
            return int(place[2]) - 1, int(place[3]) - 1, place[1]
        return text.rstrip("\n").count("\n"), 0, str(error)
    return None


def _yaml(text: str) -> _Fault | None:
    import yaml

    try:
        # Only its events, so that a tag of the project's own is no fault and nothing is constructed.
        for _ in yaml.parse(text.encode("utf-8", "replace"), getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            pass
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        return mark.line if mark else 0, mark.column if mark else 0, error.problem or "it does not parse"
    except yaml.YAMLError as error:
        return 0, 0, str(error).partition("\n")[0]
    return None


def _xml(text: str) -> _Fault | None:
    from xml.parsers import expat

    try:
        expat.ParserCreate("utf-8").Parse(text.encode("utf-8", "replace"), True)
    except expat.ExpatError as error:
        return error.lineno - 1, error.offset, expat.ErrorString(error.code)
    return None


def _ini(text: str) -> _Fault | None:
    import configparser

    try:
        configparser.RawConfigParser(strict=False, allow_no_value=True).read_string(f"[top]\n{text}")
    except (configparser.Error, AttributeError) as error:  # the latter is its own bug, at an indented line
        return 0, 0, str(error).partition("\n")[0]
    return None


def _snapshot(text: str) -> _Fault | None:
    """Jest and Vitest write their snapshots as JavaScript."""
    return next(((row, 0, message) for row, message in syntax_errors(Path("snapshot.js"), text)), None)


_PARSERS: dict[str, Callable[[str], _Fault | None]] = {
    "JSON": _json,
    "TOML": _toml,
    "YAML": _yaml,
    "XML": _xml,
    "INI": _ini,
    "snapshot": _snapshot,
}
_FORMATS = {
    **dict.fromkeys((".json", ".jsonc", ".json5", ".webmanifest"), "JSON"),
    **dict.fromkeys((".yml", ".yaml"), "YAML"),
    **dict.fromkeys((".ini", ".cfg"), "INI"),
    ".toml": "TOML",
    ".xml": "XML",
}
_FORMATS_BY_NAME = {
    **dict.fromkeys(("Cargo.lock", "uv.lock", "poetry.lock", "pdm.lock", "Pipfile"), "TOML"),
    **dict.fromkeys((".babelrc", ".swcrc", ".jshintrc", "Pipfile.lock", "composer.lock"), "JSON"),
    # Most of these may also be written as JSON, which YAML includes.
    **dict.fromkeys((".prettierrc", ".stylelintrc", ".lintstagedrc", ".releaserc", ".nycrc", ".c8rc"), "YAML"),
    **dict.fromkeys((".clang-format", ".clang-tidy", ".yamllint", "CITATION.cff"), "YAML"),
    **dict.fromkeys((".coveragerc", ".flake8", ".pylintrc"), "INI"),
}
