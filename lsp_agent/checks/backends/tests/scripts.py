"""Reads how a JavaScript package runs its tests from the scripts in its package.json."""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from lsp_agent.checks.backends.tests.runners import built_in_runners

_TEST_SCRIPTS = ("test", "test:unit", "test:ci", "unit", "test:node")
_RUNS_A_SCRIPT = re.compile(
    r"(?:(?:npm|pnpm|yarn|bun)(?: run| run-script)?|node --run)(?: -s| --silent)? ([\w:.-]+)(.*)"
)
_RUNS_SCRIPTS = re.compile(r"(?:run-s|run-p|npm-run-all) (.*)")
_BUILDS = re.compile(r"\b(?:tsc|tsup|tsdown|babel|rollup|esbuild|swc|unbuild|build|compile|generate|codegen)\b")
_PROGRAMS = {"vitest": "vitest", "jest": "jest", "mocha": "mocha", "_mocha": "mocha", "ava": "ava"}
_WRAPPERS = ("cross-env", "env", "npx", "pnpm", "yarn", "c8", "nyc", "node")
# These options take the next word as their value, so that word is not a test file.
_TAKE_A_VALUE = re.compile(
    r"-[crRO]|--(?:require|import|loader|experimental-loader|config|file|ignore|exclude|dir|root|project|roots?"
    r"|rootDir|setupFiles\w*|reporter|reporter-options?|test-reporter[\w-]*|outputFile|testPathIgnorePatterns)"
)


class TestScript(NamedTuple):
    """The step of a package's scripts that starts its test runner."""

    runner: str
    program: str
    arguments: tuple[str, ...] = ()  # without the files
    scope: tuple[str, ...] = ()  # the files, folders or globs that it names
    environment: tuple[tuple[str, str], ...] = ()
    builds: tuple[str, ...] = ()  # the shell commands before it that build the code


def manifest_of(text: str | None) -> dict[str, Any]:
    """Parses a package.json. One that is missing or broken is empty."""
    with suppress(ValueError):
        if isinstance(manifest := json.loads(text or ""), dict):
            return manifest
    return {}


def scripts_of(manifest: dict[str, Any]) -> dict[str, str]:
    """Returns the package's scripts by name."""
    scripts = manifest.get("scripts")
    return {name: text for name, text in scripts.items() if isinstance(text, str)} if isinstance(scripts, dict) else {}


def steps_of(name: str, scripts: dict[str, str], within: tuple[str, ...] = ()) -> Iterator[str]:
    """Yields the shell commands of a script, with those of the scripts that it runs put in their place."""
    if name in within or name not in scripts:
        return
    within = (*within, name)
    yield from steps_of(f"pre{name}", scripts, within)
    for step in map(str.strip, scripts[name].split("&&")):
        if (called := _RUNS_A_SCRIPT.fullmatch(step)) and called[1] in scripts:
            steps = list(steps_of(called[1], scripts, within))
            yield from steps[:-1]
            yield from (last + called[2].removeprefix(" --") for last in steps[-1:])
        elif several := _RUNS_SCRIPTS.fullmatch(step):
            for each in several[1].split():
                yield from steps_of(each, scripts, within)
        else:
            yield step


def find_test_script(manifest: dict[str, Any]) -> TestScript | None:
    """Finds the runner that the package's scripts start, or else one that it depends on."""
    scripts = scripts_of(manifest)
    for name in _TEST_SCRIPTS:
        builds: list[str] = []
        for step in steps_of(name, scripts):
            if found := _parse(step):
                return found._replace(builds=tuple(builds))
            if _BUILDS.search(step) and "--noEmit" not in step:
                builds.append(step)
    dependencies = manifest.get("devDependencies")
    if "test" not in scripts and isinstance(dependencies, dict):
        return next((TestScript(name, name) for name in _PROGRAMS if name in dependencies), None)
    return None


def starts_a_runner(name: str, scripts: dict[str, str]) -> bool:
    """Tells whether a script has a step that starts a known test runner."""
    return any(map(_parse, steps_of(name, scripts)))


def _parse(step: str) -> TestScript | None:
    try:
        words = shlex.split(step)
    except ValueError:
        return None
    environment: dict[str, str] = {}
    for index, word in enumerate(words):
        name = word.rpartition("/")[2].removesuffix(".js")
        if name in _PROGRAMS or (name in ("node", "tsx") and "--test" in words[index:]):
            runner = _PROGRAMS.get(name, "node --test")
            if "node" in words[:index]:  # as in `node --experimental-vm-modules node_modules/jest/bin/jest.js`
                options = words[words.index("node") + 1 : index]
                environment["NODE_OPTIONS"] = " ".join([environment.get("NODE_OPTIONS", ""), *options]).strip()
            arguments, scope = _split_arguments(runner, words[index + 1 :])
            return TestScript(runner, _PROGRAMS.get(name, name), arguments, scope, tuple(environment.items()))
        if assignment := re.fullmatch(r"([A-Za-z_]\w*)=(.*)", word):
            environment[assignment[1]] = assignment[2]
        elif name not in _WRAPPERS and not set(words[:index]) & set(_WRAPPERS):
            return None
    return None


def _split_arguments(runner: str, words: list[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    dropped = built_in_runners()[runner].dropped
    arguments, scope = [], []
    remaining = iter(words)
    for word in remaining:
        if word in ("|", "||", ";", ">", "2>&1"):
            break
        value = [next(remaining, "")] if _TAKE_A_VALUE.fullmatch(word) else []
        if re.fullmatch(dropped, word):
            continue
        if not word.startswith("-") and re.search(r"[/*]|\.[cm]?[jt]sx?$|^(?:tests?|specs?|src)$", word):
            scope.append(word)
        else:
            arguments += [word, *value]
    return tuple(arguments), tuple(scope)
