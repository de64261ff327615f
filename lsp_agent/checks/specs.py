"""The checkers that we know: those in `checkers.toml`, with the user's `[servers]` tables over them."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import msgspec

from lsp_agent.checks.diagnostics import Diagnostic
from lsp_agent.settings.servers import ServerSettings

_LANGUAGE_IDS = {
    "typescript": ".ts .mts .cts",
    "typescriptreact": ".tsx",
    "javascript": ".js .mjs .cjs",
    "javascriptreact": ".jsx",
    "c": ".c",
    "cpp": ".h .cc .cpp .cxx .hh .hpp .hxx",
}
_LANGUAGE_ID_OF = {suffix: name for name, suffixes in _LANGUAGE_IDS.items() for suffix in suffixes.split()}
_INTERPRETERS = {"#!python": rb"python|pypy|uv +run", "#!node": rb"node|tsx|bun|deno", "#!shell": rb"(ba|da|k)?sh\b"}


def script_kind(path: Path) -> str:
    """Returns what stands for the extension of a script that has none, such as `#!python`."""
    if "." not in path.name and os.path.isfile(path):
        with suppress(OSError), path.open("rb") as file:
            line = file.readline(200)
            return next((kind for kind, names in _INTERPRETERS.items() if re.match(rb"#!.*\b(%s)" % names, line)), "")
    return ""


def _has_extension(path: Path, extensions: tuple[str, ...]) -> bool:
    name = path.name
    return (name if "." in name else script_kind(path) or name).endswith(extensions)


class Spec(ServerSettings, frozen=True, kw_only=True):
    """One checker, with its name and with every default filled in."""

    name: str

    @property
    def label(self) -> str:
        """The name that users know it by. `tsc-command` is just tsc."""
        return self.name.removesuffix("-command")

    @property
    def settings_files(self) -> list[str]:
        """Patterns for the names of the files that hold its settings."""
        return [place.partition(":")[0] for place in self.configured_in]

    def reads(self, path: Path) -> bool:
        """Whether a file is one of its sources."""
        return _has_extension(path, self.extensions)

    def is_certain(self, error: Diagnostic) -> bool:
        """Whether an error counts even from a stand-in. A syntax error may have no code."""
        return bool(re.fullmatch(self.certain, f"{error.code or 'invalid-syntax'} {error.severity}".strip()))

    def language_id(self, path: Path) -> str:
        """Returns the LSP language id of a file."""
        return _LANGUAGE_ID_OF.get(path.suffix) or self.language


class Language(msgspec.Struct, frozen=True, dict=True):
    """The checkers of one language, in order of preference."""

    name: str
    specs: tuple[Spec, ...]
    former_extensions: tuple[str, ...] = ()  # those that the user's tables took away from its checkers

    @cached_property
    def extensions(self) -> tuple[str, ...]:
        """The extensions that any of its checkers reads."""
        return tuple({each for spec in self.specs if spec.role != "format" for each in spec.extensions})

    @cached_property
    def related_extensions(self) -> tuple[str, ...]:
        """The extensions of files that may use its code."""
        return (*self.former_extensions, *(each for spec in self.specs for each in spec.related_extensions))

    @cached_property
    def markers(self) -> set[str]:
        """The names of the files that make a folder a project."""
        return {name for spec in self.specs for name in spec.markers}

    @cached_property
    def manifests(self) -> set[str]:
        """Patterns for the files that list a project's dependencies."""
        return {name for spec in self.specs for name in spec.manifests}

    @cached_property
    def support_files(self) -> set[str]:
        """Patterns for the files, other than sources, that bear on its checkers' answers."""
        return {*self.markers, *self.manifests, *(name for spec in self.specs for name in spec.settings_files)}

    @cached_property
    def patterns(self) -> set[str]:
        """Patterns for the names of all the files that a check of this language may read."""
        suffixes = (*self.extensions, *self.related_extensions)
        return self.support_files | {f"*{suffix}" for suffix in suffixes if suffix.startswith(".")}

    def reads(self, path: Path) -> bool:
        """Whether a file is one of its sources."""
        return _has_extension(path, self.extensions)

    def is_related(self, path: Path) -> bool:
        """Whether a file may use this language's code, though none of its checkers reads it."""
        return _has_extension(path, self.related_extensions) and not self.reads(path)

    def is_supported_by(self, path: Path) -> bool:
        """Whether a file is one of `support_files`."""
        return path.name in self.support_files or any(fnmatchcase(path.name, each) for each in self._wildcards)

    @cached_property
    def _wildcards(self) -> list[str]:
        return [pattern for pattern in self.support_files if not set(pattern).isdisjoint("*?[")]


def languages(tables: Mapping[str, ServerSettings]) -> list[Language]:
    """Returns every language that has a checker. The user's own checkers come before the built-in ones."""
    built_in = _built_in()
    specs = [_added(name, table) for name, table in tables.items() if name not in built_in]
    specs += [_altered(spec, tables[name]) if name in tables else spec for name, spec in built_in.items()]
    by_language = defaultdict(list)
    for spec in specs:
        if spec.enabled:
            by_language[spec.language].append(spec)
    former: defaultdict[str, list[str]] = defaultdict(list)
    for name in tables.keys() & built_in.keys():
        former[built_in[name].language] += built_in[name].extensions
    return [Language(name, tuple(own), tuple(former[name])) for name, own in by_language.items()]


@cache
def _built_in() -> dict[str, Spec]:
    import tomllib  # this module is loaded at every start

    tables = tomllib.loads(Path(__file__).with_name("checkers.toml").read_text("utf-8"))["servers"]
    return {name: _completed(name, _given(msgspec.convert(table, ServerSettings))) for name, table in tables.items()}


def _given(table: ServerSettings) -> dict[str, Any]:
    """The keys that a table sets."""
    defaults = msgspec.structs.asdict(ServerSettings())
    given = {key: value for key, value in msgspec.structs.asdict(table).items() if value != defaults[key]}
    if table.extensions:
        given["extensions"] = tuple(each if each[:1] in ".#" else f".{each}" for each in table.extensions)
    return given


def _completed(name: str, given: Mapping[str, Any]) -> Spec:
    defaults = {"command": (name,), "backend": "lsp", "role": "types", "use": "always", "runs_code": True}
    if given.get("output"):
        defaults["backend"] = "command"
    if given.get("role") == "format":
        defaults |= {"backend": "command", "given": "stdin"}
    return Spec(**{"name": name, "group": name, **defaults, **given})


def _altered(spec: Spec, table: ServerSettings) -> Spec:
    given = _given(table)
    for key in ("options", "settings", "env"):
        given[key] = {**getattr(spec, key), **getattr(table, key)}
    if table.options and spec.settings.get(spec.name) == spec.options:  # it asks for them again once it has started
        given["settings"] = {**given["settings"], spec.name: table.settings.get(spec.name, given["options"])}
    if table.extensions and spec.use == "if-configured":  # the table is written as one that adds it would be
        given.setdefault("use", "always")
    return msgspec.structs.replace(spec, **given)


def _added(name: str, table: ServerSettings) -> Spec:
    """In a language that has checkers already it runs beside them, unless its role says that it checks types."""
    given = _given(table)
    extensions = given.get("extensions", ())
    peers = [spec for spec in _built_in().values() if not set(extensions).isdisjoint(spec.extensions)]
    if peers:
        given = {"role": "lint", **given, "language": peers[0].language}
    if peers and given["role"] == "types":
        given.setdefault("replaces", tuple(spec.group for spec in peers if spec.role == "types"))
    return _completed(name, {"language": "".join(extensions[:1]).lstrip("."), **given})
