"""Whether a project uses a checker, and if so where it runs, with which options, and on which files."""

import re
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec

from lsp_agent.checks.project import tsconfig
from lsp_agent.checks.project.config import listed_at, settings_in
from lsp_agent.checks.project.files import Files
from lsp_agent.checks.project.invocations import Invocation, invocations_in
from lsp_agent.checks.project.scope import Scope, everything, matching_globs, matching_regex, narrowed
from lsp_agent.checks.specs import Language, Spec

_NOT_THE_PRODUCT = re.compile(r"tests?|testing|docs?|examples?|benchmarks?|(setup|conftest|noxfile|test_.*)\.py")
_MODULE_OPTIONS = ("-p", "-m", "--package", "--module")
# Well-known checkers that are not built in, by language.
_OTHER_CHECKERS = {
    "python": ("pylint", "pyrefly", "pyre", "pytype", "bandit", "pycodestyle", "pydocstyle", "pyflakes", "yapf"),
    "typescript": ("dprint", "tsslint", "tslint", "xo", "standard", "knip", "tsd", "flow"),
    "go": ("golangci-lint", "staticcheck", "revive", "gosec", "gofumpt", "goimports"),
    "cpp": ("clang-tidy", "cppcheck", "cpplint"),
    "shell": ("shfmt",),
}


class Usage(msgspec.Struct, frozen=True):
    """How a project uses one checker."""

    folder: Path  # where it runs
    scope: Scope = everything
    options: tuple[str, ...] = ()  # from the project's own command line
    targets: tuple[str, ...] | None = None  # the paths that it is given; None if they follow from `scope` alone
    is_invoked: bool = False  # CI, a script or a hook runs it
    settings: Any = None
    builds_with: tuple[str, ...] = ()  # the arguments of a run that must come first, and whose errors do not count


class Usages:
    """Looks up usages for one check, and reads each folder's task files only once."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._invocations: dict[Path, list[Invocation]] = {}

    def of(self, spec: Spec, project: Path) -> Usage | None:
        """Returns None if neither the project nor a folder above it configures or runs the checker."""
        places = self._files.upward(project)
        configured = ((place, settings_in(self._files, spec, place)) for place in places)
        folder, settings = next(((place, found) for place, found in configured if found is not None), (None, None))
        runs = [run for place in places for run in self._runs(spec.invoked_as, place)]
        if folder is None and not runs:
            return None
        # A command that is given no paths checks whatever project it runs in.
        folder = project if spec.given == "nothing" else folder or runs[0].folder
        if spec.scope == "tsconfig":
            return self._by_tsconfig(spec, project, is_invoked=bool(runs))
        return self._by_settings(spec, folder, settings, runs)

    def others(self, language: Language, project: Path) -> set[str]:
        """Returns the checkers that the project runs, and that neither we nor the user have set up."""
        known = {word for spec in language.specs for word in (spec.name, *(Path(each).name for each in spec.command))}
        names = set(_OTHER_CHECKERS.get(language.name, ())) - known
        return {name for place in self._files.upward(project) for name in names if self._runs([name], place)}

    def _runs(self, patterns: Iterable[str], folder: Path) -> list[Invocation]:
        """The invocations that match one of `patterns`, each with only its arguments as its line."""
        runs = []
        for pattern in patterns:
            if folder not in self._invocations:
                self._invocations[folder] = list(invocations_in(self._files, folder))
            program = re.compile(rf"(?:{pattern})(?:@\S+)?(?!\S)")
            found = ((run, program.match(run.line)) for run in self._invocations[folder])
            runs += [run._replace(line=run.line[match.end() :]) for run, match in found if match]
        return runs

    def _by_tsconfig(self, spec: Spec, project: Path, *, is_invoked: bool) -> Usage | None:
        folder = tsconfig.top_folder(self._files, project)
        if folder is None:
            return None
        lines = [run.line for run in self._runs([re.escape(spec.label)], folder)]
        scope, arguments = tsconfig.usage(self._files, folder, lines)
        builds_with = tsconfig.build_of_references(self._files, folder, arguments)
        return Usage(folder, scope, (), arguments, is_invoked, builds_with=builds_with)

    def _by_settings(self, spec: Spec, folder: Path, settings: Any, runs: list[Invocation]) -> Usage:
        # A command line that names paths says more than one that does not.
        runs = sorted(runs, key=lambda run: not self._paths_in(spec, folder, run))
        options = _kept_options(spec, runs[0].line) if runs else ()
        named = [path for run in runs for path in self._paths_in(spec, folder, run)]
        modules = [value for option, value in pairwise(options) if option in _MODULE_OPTIONS]
        configured = list(listed_at(settings, spec.include_keys))
        required, excluded = [], _exclusions(spec, folder, settings, options)
        targets: tuple[str, ...] | None = None
        if named or modules:
            required.append(matching_globs(folder, _as_paths([*named, *modules])))
            targets = () if modules else tuple(dict.fromkeys(named))
        elif configured:
            required.append(matching_globs(folder, _as_paths(configured)))
            targets = ()
        elif spec.scope == "packages" and not any(run.is_hook for run in runs):
            excluded.append(lambda path: _is_beside_the_product(path, folder))
        if runs and all(run.is_hook for run in runs):
            required += [matching_regex(runs[0].folder, pattern) for pattern in runs[0].includes]
            excluded += [matching_regex(runs[0].folder, pattern) for pattern in runs[0].excludes]
        return Usage(folder, narrowed(required, excluded), options, targets, bool(runs), settings)

    def _paths_in(self, spec: Spec, folder: Path, run: Invocation) -> list[str]:
        """The words of a command line that name sources in `folder`."""
        words = (_options_pattern(spec).sub("", run.line) if spec.keeps_options else run.line).split()
        paths = []
        for word in words:
            if word.startswith(("-", "/")) or "$" in word or "..." in word:
                continue
            if "*" in word or word.endswith(spec.extensions) or self._files.is_folder(folder / word):
                paths.append(word)
        return paths


def _options_pattern(spec: Spec) -> re.Pattern[str]:
    flags = re.VERBOSE if spec.keeps_options.startswith("(?x)") else 0
    return re.compile(rf"(?<!\S)(?:{spec.keeps_options.removeprefix('(?x)')})(?!\S)", flags)


def _kept_options(spec: Spec, line: str) -> tuple[str, ...]:
    found = _options_pattern(spec).finditer(line) if spec.keeps_options else ()
    return tuple(word for option in found if not re.search(r"[${]", option[0]) for word in option[0].split())


def _as_paths(names: Iterable[str]) -> list[str]:
    """A name in a checker's settings may be a path, or a dotted module."""
    paths = []
    for name in names:
        paths.append(name)
        if re.fullmatch(r"\w+(\.\w+)*", name):
            stem = name.replace(".", "/")
            paths += [f"{top}{stem}{suffix}" for top in ("", "src/") for suffix in ("", ".py", ".pyi")]
    return paths


def _exclusions(spec: Spec, folder: Path, settings: Any, options: tuple[str, ...]) -> list[Scope]:
    patterns = list(listed_at(settings, spec.exclude_keys, split=spec.excludes_by != "regex"))
    patterns += [value for option, value in pairwise(options) if option == "--exclude"]
    if spec.excludes_by == "regex":
        return [matching_regex(folder, pattern) for pattern in patterns]
    if spec.excludes_by == "name":
        patterns = [pattern if "/" in pattern.rstrip("/") else f"**/{pattern}" for pattern in patterns]
    return [matching_globs(folder, patterns)] if patterns else []


def _is_beside_the_product(path: Path, folder: Path) -> bool:
    """Where a project does not say what it type-checks, that is seldom its tests, docs or examples."""
    return bool(_NOT_THE_PRODUCT.fullmatch(path.parts[len(folder.parts)]))
