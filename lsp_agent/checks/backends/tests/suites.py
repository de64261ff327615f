"""Finds the test suites that a change can break, and how each is run."""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import msgspec
from msgspec.structs import replace
from wcmatch import glob

from lsp_agent.checks.backends.tests import cmake, scripts
from lsp_agent.checks.backends.tests.project import Project
from lsp_agent.checks.backends.tests.runners import Runner, belongs_to_tests, built_in_runners, language_of
from lsp_agent.process.children import find_program
from lsp_agent.process.environment import Environment, environment_of

# The files that mark a project's folder. The first names the package and its dependencies.
_MANIFESTS = {
    "python": ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "manage.py"),
    "javascript": ("package.json",),
    "go": ("go.mod",),
    "rust": ("Cargo.toml",),
    "c": ("CMakeLists.txt",),
}
_DEPENDENCY_LISTS = ("requirements.txt", "Pipfile", "environment.yml")
_PYTEST_SETTINGS = {
    "pytest.ini": "[pytest]",
    "pytest.toml": "[pytest]",
    "tox.ini": "[pytest]",
    "pyproject.toml": "[tool.pytest",
    "setup.cfg": "[tool:pytest]",
}
_PACKAGE_NAME = re.compile(r'(?m)(?:"name"\s*:|^name\s*=|^module)\s*"?([^\s",]+)')


class Suite(msgspec.Struct, frozen=True):
    """The tests that one runner runs in one folder. File names are relative to that folder."""

    runner: Runner
    folder: Path
    files: tuple[str, ...]  # those that hold tests
    environment: Environment
    program: Path | None = None
    arguments: tuple[str, ...] = ()
    scope: tuple[str, ...] = ()  # the files, folders or globs that the project names to run them all
    variables: dict[str, str] = {}
    builds: tuple[str, ...] = ()  # the shell commands to run first
    missing: str = ""  # why it cannot run, with the remedy

    @property
    def key(self) -> str:
        """Names it among all suites."""
        return f"{self.runner.name} in {self.folder}"


def find_suites(project: Project, changed: list[Path], readers: list[Path]) -> list[Suite]:
    """Returns the suites for the `changed` files, their own first, and for the sources that read them as data.

    The setting `test_command` replaces them all.
    """
    finder = _Finder(project)
    if command := project.change.settings.test_command:
        return [finder.command_suite(project.change.home, command, "")]
    suites = []
    for folder, kind in sorted(
        {(path.parent, "c" if cmake.is_cmake_file(path) else language_of(path)) for path in changed}
    ):
        if kind in _MANIFESTS:
            suites.append(finder.nearest(folder, kind))
        elif not kind:  # any tests may read a data file, but those that are not set up here are not asked for
            is_test_data = belongs_to_tests(f"{project.change.name(folder)}/")  # nothing else is worth a build of C
            around = [finder.nearest(folder, language) for language in _MANIFESTS if language != "c" or is_test_data]
            suites += [suite for suite in around if suite and not suite.missing]
    own = {suite.key: suite for suite in suites if suite}
    for language in _MANIFESTS:
        sources = [path for path in changed if language_of(path) == language]
        reading = {path.parent for path in readers if language_of(path) == language and not _is_sample(path, project)}
        folders = [*_dependents(project, sources, language), *sorted(reading)]
        dependent = [finder.nearest(folder, language) for folder in folders]
        if sources and language in ("python", "javascript"):
            dependent += [finder.enclosing(suite) for suite in own.values() if suite.runner.language == language]
        suites += [suite for suite in dependent if suite and not suite.missing and suite.key not in own]
    return list({suite.key: suite for suite in suites if suite}.values())


def _is_sample(path: Path, project: Project) -> bool:
    return bool(re.search(r"examples?|fixtures?|samples?", str(path.relative_to(project.root))))


def _dependents(project: Project, sources: list[Path], language: str) -> Iterator[Path]:
    """Yields the folders of the packages that depend on those with `sources` in them, directly or not."""
    if not sources:
        return
    paths = [project.root / name for name in project.names if name.rpartition("/")[2] == _MANIFESTS[language][0]]
    manifests = {path.parent: project.read(path) or "" for path in paths}
    owners = (next((folder for folder in path.parents if folder in manifests), None) for path in sources)
    reached = sorted({owner for owner in owners if owner})
    for package in reached:  # it grows
        if declared := _PACKAGE_NAME.search(manifests[package]):
            needs_it = re.compile(rf"""(?m)(?:^|["'\s]){re.escape(declared[1])}(?:["'\s\[<>=~.]|$)""")
            for folder, text in manifests.items():
                if folder not in reached and not _is_sample(folder, project) and needs_it.search(text):
                    reached.append(folder)
                    yield folder


class _Finder:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._suite_in = cache(self._detect)

    def nearest(self, start: Path, language: str) -> Suite | None:
        project = self._project
        upwards = project.upwards(start)
        folders = [each for each in upwards if any(project.has(each / name) for name in _MANIFESTS[language])]
        if language == "python" and upwards:  # an application often has no manifest
            applications = (each for each in upwards if any(project.has(each / name) for name in _DEPENDENCY_LISTS))
            folders += [each for each in applications if not belongs_to_tests(f"{each.name}/")]
            folders.append(project.root)
        return next(filter(None, (self._suite_in(folder, language) for folder in folders)), None)

    def enclosing(self, inner: Suite) -> Suite | None:
        """Returns the suite around a package's own, if it has tests outside the package that name it."""
        project, language = self._project, inner.runner.language
        if not (outer := self.nearest(inner.folder.parent, language)):
            return None
        declared = _PACKAGE_NAME.search(project.read(inner.folder / _MANIFESTS[language][0]) or "")
        names = {inner.folder.name, declared[1], declared[1].replace("-", "_")} if declared else {inner.folder.name}
        for name in project.names_under(inner.folder):
            if package := re.fullmatch(r"(?:src/)?(?!tests?/)(\w+)/__init__\.py", name):
                names.add(package[1])
        way = inner.folder.relative_to(outer.folder).as_posix()
        files = tuple(name for name in outer.files if not name.startswith(f"{way}/"))
        texts = (project.read(outer.folder / name) or "" for name in files)
        if not any(name in text for text in texts for name in names):
            return None
        if outer.runner.name == "pytest":  # the package's own tests have run already
            return replace(outer, files=files, arguments=(f"--ignore={way}",))
        return replace(outer, files=files)

    def command_suite(self, folder: Path, command: str, language: str) -> Suite:
        runner = Runner(name=command, language=language, command=(), report="junit", selects="nothing")
        if "{files}" in command:
            runner = msgspec.structs.replace(runner, selects="file")
        return self._suite(runner, folder, self._project.test_files(folder, language))

    def _suite(self, runner: Runner, folder: Path, files: tuple[str, ...]) -> Suite:
        return Suite(runner, folder, files, environment_of(folder, self._project.root))

    def _detect(self, folder: Path, language: str) -> Suite | None:
        if language == "rust":
            folder = self._cargo_workspace(folder)
        if language == "c":
            return self._cmake(folder)
        if not (files := self._project.test_files(folder, language)):
            return None
        if language == "python":
            return self._python(folder, files)
        if language == "javascript":
            return self._javascript(folder, files)
        if language == "go":  # a folder with a go.mod of its own is another module
            names = self._project.names_under(folder)
            inner = [name.removesuffix("go.mod") for name in names if name.endswith("/go.mod")]
            if not (files := tuple(name for name in files if not name.startswith(tuple(inner)))):
                return None
        program = "go" if language == "go" else "cargo"
        suite = self._suite(built_in_runners()[f"{program} test"], folder, files)
        return _with_program(suite, [program], f"{program} is not installed")

    def _cargo_workspace(self, crate: Path) -> Path:
        folders = self._project.upwards(crate)
        return next((f for f in folders if "[workspace" in (self._project.read(f / "Cargo.toml") or "")), crate)

    def _cmake(self, inner: Path) -> Suite | None:
        project = self._project
        folder = [each for each in project.upwards(inner) if project.has(each / "CMakeLists.txt")][-1]
        if not (files := cmake.files_that_add_tests(project, folder)):
            return None
        suite = self._suite(built_in_runners()["ctest"], folder, files)
        suite = replace(suite, builds=cmake.build_commands(project, folder))
        return _with_program(suite, ["ctest"], "CMake is not installed")

    def _python(self, folder: Path, files: tuple[str, ...]) -> Suite:
        suite = self._suite(built_in_runners()["pytest"], folder, files)
        suite = _with_program(suite, ["python3", "python"], "no Python was found. Make a virtual environment")
        arguments = self._unittest_arguments(suite)
        return replace(suite, runner=built_in_runners()["unittest"], arguments=arguments) if arguments else suite

    def _unittest_arguments(self, suite: Suite) -> tuple[str, ...]:
        """Returns what to give Python to run these tests through unittest, or nothing if they are for pytest."""
        folder, read = suite.folder, self._project.read
        if any(section in (read(folder / name) or "") for name, section in _PYTEST_SETTINGS.items()):
            return ()
        texts = [read(folder / name) or "" for name in suite.files]
        if any(re.search(r"(?m)^(?:(?:async )?def test|import pytest|from pytest )", text) for text in texts):
            return ()
        if not any(re.search(r"unittest|TestCase|django", text) for text in texts):
            return ()
        for script in ("runtests.py", "tests/runtests.py", "manage.py", "tests/manage.py"):
            if self._project.has(folder / script):
                return (script, "test", "--noinput") if script.endswith("manage.py") else (script,)
        if any((packages / "pytest").is_dir() for packages in suite.environment.site_packages):
            return ()
        start = Path(os.path.commonpath([Path(name).parent for name in suite.files]))
        if self._project.has(folder / start / "__init__.py"):
            return ("-m", "unittest", "discover")
        return ("-m", "unittest", "discover", "-s", str(start))  # discovery enters only packages

    def _javascript(self, folder: Path, files: tuple[str, ...]) -> Suite | None:
        manifest = scripts.manifest_of(self._project.read(folder / "package.json"))
        if not (script := scripts.find_test_script(manifest)):
            command = " && ".join(scripts.steps_of("test", scripts.scripts_of(manifest)))
            is_placeholder = not command or "no test specified" in command
            return None if is_placeholder else self.command_suite(folder, command, "javascript")
        runner = built_in_runners()[script.runner]
        patterns = [each.removeprefix("./").rstrip("/") + ending for each in script.scope for ending in ("", "/**")]
        if in_scope := glob.globfilter(files, patterns, flags=glob.GLOBSTAR | glob.BRACE | glob.EXTGLOB):
            files = tuple(in_scope)
        elif script.scope or (script.builds and script.runner != "vitest"):
            runner = msgspec.structs.replace(runner, selects="nothing")  # it may run built copies of the test files
        suite = replace(
            self._suite(runner, folder, files),
            arguments=script.arguments,
            scope=script.scope,
            variables=dict(script.environment),
            builds=script.builds,
        )
        return _with_program(suite, [script.program], f"{script.program} is not installed. Install the dependencies")


def _with_program(suite: Suite, names: list[str], missing: str) -> Suite:
    """Finds the runner's program in the project's environment, or else on PATH."""
    for find in (suite.environment.find, find_program):
        for name in names:
            if program := find(name):
                return replace(suite, program=program)
    return replace(suite, missing=missing)
