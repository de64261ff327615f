"""Recognises a test run that the model made itself, so that the verdict does not repeat it."""

import os
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from lsp_agent.checks.backends.tests import scripts
from lsp_agent.checks.backends.tests.project import Project
from lsp_agent.checks.backends.tests.reports import without_colour
from lsp_agent.checks.backends.tests.suites import Suite

_LAUNCHERS = re.compile(r"(?:(?:uv|poetry|pipenv|pdm) run|npx(?: --no-install)?|pnpm exec|pnpm|yarn) ")
_TEST_SCRIPT = re.compile(r"(?:npm|pnpm|yarn)(?: run)?(?: -s| --silent)? test(?: -s| --silent)?")
_IN_ANOTHER_PACKAGE = re.compile(r"/(?:Cargo\.toml|[^/]*_test\.go)$")
_ENDING = re.compile(r"(?: +2>&1)?( *\| *tail(?: +-n)? +-?\d+)? *$")


class TypedRun(NamedTuple):
    """A shell command that has ended, and the state of the files that it ran on."""

    command: str
    folder: Path
    status: int
    output: str
    fingerprint: str


class Credit(NamedTuple):
    """What such a run proves."""

    files: tuple[str, ...] | None  # the test files that it covered; None is the whole suite
    passed: int  # 0 unless they all passed
    output: str


def credit_for(run: TypedRun, project: Project, suite: Suite) -> Credit | None:
    """Returns what a command proves about this suite, or None if it may have left tests out or run others."""
    command, folder = run.command.strip(), run.folder
    if moved := re.fullmatch(r"cd ([\w./-]+) *&& *(.*)", command):
        command, folder = moved[2], Path(os.path.normpath(folder / moved[1]))
    ending = _ENDING.search(command)
    assert ending  # it can be empty
    command, is_piped = command[: ending.start()], bool(ending[1])
    if folder != suite.folder or (named := _named_files(command, project, suite)) is None:
        return None
    runner, output = suite.runner, without_colour(run.output)
    # After a pipe, the exit status is not the runner's.
    succeeded = bool(runner.succeeded and re.search(runner.succeeded, output)) if is_piped else run.status == 0
    passed = _count(runner.passed, output) - _count(runner.skipped, output)
    if not runner.command:
        passed = 1
    elif not passed and runner.report == "go":  # without `-v` it names no test
        passed = sum(project.count_tests(suite.folder / name) for name in suite.files)
    covers_all = not named or set(named) >= set(suite.files)
    return Credit(None if covers_all else tuple(named), passed if succeeded else 0, output)


def _named_files(command: str, project: Project, suite: Suite) -> list[str] | None:
    """Returns the test files that the command names: none if it runs them all, and None if it is something else."""
    runner = suite.runner
    if not runner.command:
        return [] if command == runner.name else None
    if runner.language == "javascript" and _TEST_SCRIPT.fullmatch(command):
        package = scripts.scripts_of(scripts.manifest_of(project.read(suite.folder / "package.json")))
        return [] if scripts.starts_a_runner("test", package) else None
    if re.search(r"[;&|<>$`*\n]", command) or suite.builds or (runner.language == "javascript" and suite.arguments):
        return None
    if launcher := _LAUNCHERS.match(command):
        command = command[launcher.end() :]
    command = re.sub(r"^\./(?=manage\.py|runtests\.py)", "python ", command)
    command = re.sub(r"^\S*/(?=\S+)", "", command)  # the program's folder
    command = re.sub(r"^python[\d.]*", "python", command)
    start = next((each for each in runner.typed_as if f"{command} ".startswith(f"{each} ")), None)
    if start is None:
        return None
    try:
        words = [word for word in shlex.split(command[len(start) :]) if not re.fullmatch(runner.typed_flags, word)]
    except ValueError:
        return None
    if runner.everything and words == list(runner.everything):
        return []
    if runner.everything:  # without those words, it runs only the package in this folder
        has_others = any(map(_IN_ANOTHER_PACKAGE.search, project.names_under(suite.folder)))
        return [] if not has_others and words in ([], ["."]) else None
    named = []
    for word in words:
        place = os.path.normpath(word).replace(os.sep, "/")
        if not (files := [name for name in suite.files if name == place or name.startswith(f"{place}/")]):
            return None
        named += files
    return named


def _count(pattern: str, output: str) -> int:
    found = re.findall(pattern, output) if pattern else []
    return sum(int(each) if each.isdigit() else 1 for each in found)
