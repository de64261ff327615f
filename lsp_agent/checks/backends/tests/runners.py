"""The test runners that are known, and the names that each language gives its test files."""

import re
import tomllib
from functools import cache
from pathlib import Path, PurePath
from typing import Literal

import msgspec


class Runner(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How to run one test runner and read its results."""

    name: str
    language: str  # empty if it is for all files
    command: tuple[str, ...]  # `execution.py` fills in the placeholders
    report: Literal["probe", "jest", "tap", "go", "cargo", "junit"]
    # How `{files}` narrows a run. With "request", a probe inside the runner picks and orders the tests.
    selects: Literal["request", "file", "pattern", "folder", "crate", "nothing"]
    everything: tuple[str, ...] = ()  # `{files}` for the whole suite
    uncached: tuple[str, ...] = ()  # `{uncached}` for a run that must not reuse earlier results
    expands_globs: bool = True  # or else it relies on a shell for those in a project's script
    dropped: str = ""  # matches the options in a project's script that must not be passed on

    # These recognise a run that the model made. All but the first are regular expressions.
    typed_as: tuple[str, ...] = ()
    typed_flags: str = ""  # the options that leave no test out
    passed: str = ""  # captures a count of tests that passed, or else matches once for each
    skipped: str = ""  # captures a count to subtract from that
    succeeded: str = ""  # matches only the summary of a run with no failure


@cache
def built_in_runners() -> dict[str, Runner]:
    """Returns the runners of `runners.toml` by name."""
    tables = tomllib.loads(Path(__file__).with_name("runners.toml").read_text("utf-8"))
    return {name: msgspec.convert({"name": name, **table}, Runner) for name, table in tables.items()}


_SUFFIXES = {
    "python": ".py .pyi .pyx",
    "javascript": ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte",
    "go": ".go",
    "rust": ".rs",
    "java": ".java .kt .scala",
    "c": ".c .h .cc .cpp .cxx .hh .hpp",
    "ruby": ".rb",
    "php": ".php",
    "csharp": ".cs",
    "lua": ".lua",
}
_LANGUAGES = {suffix: language for language, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}

_IN_TEST_FOLDER = r"(?:^|/)(?:tests?|specs?|__tests__)/"
_TEST_FILES = {
    "python": re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_tests?)\.py$"),
    "javascript": re.compile(rf"{_IN_TEST_FOLDER}|(?:^|[/._-])(?:tests?|spec)(?:-d)?\.\w+$|(?:^|/)test-[^/]*$"),
    "go": re.compile(r"_test\.go$"),
    "rust": re.compile(r"\.rs$"),  # unit tests are in the source files
}
_OTHER_TEST_FILES = re.compile(rf"{_IN_TEST_FOLDER}|(?:Tests?|_test|_spec)\.\w+$")
_TEST_SUPPORT = re.compile(
    r"(?:^|/)(?:tests?|specs?|testdata|__tests__|__snapshots__|__mocks__|fixtures)/"
    r"|(?:^|/)(?:conftest|tests?|test_[^/]*)\.\w+$|[._-](?:tests?|spec)(?:-d)?\.\w+$"
)
# The start of a test's definition, in any of the languages.
_TEST_DEFINITION = re.compile(
    r"\bdef +test|\bfunc +(?:Test|Example|Fuzz)|(?<![.\w])(?:it|test)(?:\.\w+)*[(`]|#\[(?:\w+::)*\w*test\b|@Test\b"
    r"|\b(?:RUN_TEST|TEST(?:_[FP]|_CASE)?)\("
)


def language_of(name: str | PurePath) -> str:
    """Returns the language of a source file, or "" for any other file."""
    name = str(name)
    return _LANGUAGES.get(name[name.rfind(".") :].lower(), "")


def may_hold_tests(name: str) -> bool:
    """Tells by its name, relative to the project, whether a file is one that runners load tests from."""
    language = language_of(name)
    return bool(language and _TEST_FILES.get(language, _OTHER_TEST_FILES).search(name))


def belongs_to_tests(name: str) -> bool:
    """Tells whether a file is a test, or a helper or fixture of tests, rather than code under test."""
    return bool(_TEST_SUPPORT.search(name))


def count_tests(text: str) -> int:
    """Counts the tests that a source defines. One with many parameters counts once."""
    return len(_TEST_DEFINITION.findall(text))
