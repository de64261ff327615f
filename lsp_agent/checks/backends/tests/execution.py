"""Runs some of a suite's tests in a shadow, and reads their results."""

import asyncio
import json
import logging
import os
import re
import shlex
import shutil
import tempfile
import time
from pathlib import Path, PurePosixPath

import msgspec
from wcmatch import glob

from lsp_agent import storage
from lsp_agent.checks.backends.tests import cmake
from lsp_agent.checks.backends.tests.project import Project
from lsp_agent.checks.backends.tests.reports import Outcome, Report, read_report, with_cause_first
from lsp_agent.checks.backends.tests.runners import belongs_to_tests, language_of
from lsp_agent.checks.backends.tests.suites import Suite
from lsp_agent.process.children import child_environment
from lsp_agent.process.quoting import join_for_batch_file, write_batch_file
from lsp_agent.shadow.running import Finished
from lsp_agent.shadow.shadow import Shadow
from lsp_agent.text.lines import shortened
from lsp_agent.workspace.view import View

logger = logging.getLogger(__name__)

_PROBES = Path(__file__).with_name("probes")
_SET_IN_GIT_HOOKS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")  # a test's own git would follow them
_MOST_OUTPUT = 8000
_FOUND_NO_TESTS = re.compile(r"No test files found|No tests found|Couldn.t find any (?:matching )?(?:test )?files")


class Selection(msgspec.Struct, frozen=True):
    """Which tests to run. All but `files` are wishes that only a runner with a probe in it grants."""

    files: tuple[str, ...] | None = None  # None is the whole suite
    skip: frozenset[str] = frozenset()  # files
    tests: frozenset[str] = frozenset()  # ids, to narrow `files`
    order: tuple[str, ...] = ()
    stop_early: bool = False  # at the end of the first file with a new failure
    old_failures: frozenset[str] = frozenset()
    load_only: bool = False  # import the tests, and run none
    repeat: frozenset[str] = frozenset()  # ids to run a few more times at the end, to see whether they are steady


class Run(msgspec.Struct):
    """One run of a test runner."""

    report: Report
    seconds: float = 0
    timed_out: bool = False
    silence: float = 0  # the seconds from its last result, or else its start, to its end

    @property
    def failures(self) -> list[Outcome]:
        """The tests that failed, and the files that did not load."""
        return [outcome for outcome in self.report.outcomes.values() if outcome.failed]

    @property
    def passed(self) -> set[str]:
        """The ids of the tests that passed."""
        return {id for id, outcome in self.report.outcomes.items() if outcome.status == "passed"}


class Executor:
    """Runs one suite, on any view of the project."""

    def __init__(self, project: Project, suite: Suite, shadow: Shadow, *, confined: bool) -> None:
        self._project, self._suite, self._shadow, self._confined = project, suite, shadow, confined
        self.builds = suite.builds
        self.left_out: list[Path] = []  # the changed sources that the draft's build did not compile
        self.build_scripts: set[Path] = set()  # those that the draft's build ran without an error
        self._build = shadow.scratch / f"build-{storage.digest(suite.key)}"  # for a project that builds out of its tree
        self._built_for: tuple[str, tuple[str, ...]] | None = None

    async def run(self, view: View, selection: Selection, seconds: float, *, uncached: bool = False) -> Run:
        """Builds the view if the suite needs that, and runs the selected tests.

        With `uncached`, the runner may not answer from the results of an earlier run.
        """
        started = time.monotonic()
        if self.builds and self._built_for != (view.revision(), self.builds):
            self._built_for = None
            line = " && ".join(self.builds)
            if self._suite.runner.name == "ctest":  # the others' commands are the project's own text
                line = line.replace("{build}", _quoted([str(self._build)]))
            built = await self._start(view, *self._in_shell(line), seconds)
            if built.status != 0:
                return Run(self._read("build", built, []), time.monotonic() - started, built.status is None)
            self._built_for = (view.revision(), self.builds)
            if view is self._project.change.after:
                await asyncio.to_thread(self._note_what_was_built)
        testing = time.monotonic()
        with tempfile.TemporaryDirectory(dir=self._shadow.scratch, ignore_cleanup_errors=True) as name:
            exchange = Path(name)
            command, variables = await asyncio.to_thread(self._prepare, view, exchange, selection, uncached)
            finished = await self._start(view, command, variables, seconds - (testing - started))
            files = await asyncio.to_thread(self._reports_in, exchange / "report")
            seconds = time.monotonic() - testing
            silence = time.time() - (exchange / "report").stat().st_mtime if files else seconds
        report = await asyncio.to_thread(self._read, self._suite.runner.name, finished, files)
        return Run(report, seconds, finished.status is None, silence)

    def unit_of(self, name: str) -> str:
        """Returns the smallest thing with this test file in it that the runner can run."""
        if self._suite.runner.selects == "folder" and name.endswith(".go"):
            return str(PurePosixPath(name).parent)
        return self._crate_of(name) if self._suite.runner.selects == "crate" else name

    def _note_what_was_built(self) -> None:
        for listing in self._reports_in(self._build / "compile_commands.json"):
            self.left_out = cmake.left_out(self._project, self._suite.folder, listing)
        for place in cmake.lists_of_inputs(self._build):
            for listing in self._reports_in(place):
                self.build_scripts = cmake.inputs(self._suite.folder, listing)

    async def _start(self, view: View, command: list[str], variables: dict[str, str], seconds: float) -> Finished:
        suite = self._suite
        inherited = suite.environment.activated(child_environment(self._project.change.settings.pass_env))
        env = {name: value for name, value in inherited.items() if name not in _SET_IN_GIT_HOOKS}
        # With CI set, runners do not watch files or write missing snapshots. With one hash seed, Python's sets have
        # the same order on the draft and on the base.
        env |= {"CI": "true", "PYTHONHASHSEED": "1", **suite.variables, **variables}
        started = time.monotonic()
        finished = await self._shadow.run(
            view,
            command,
            cwd=suite.folder,
            env=env,
            timeout=max(seconds, 0.1),
            confined=self._confined,
            merge_stderr=True,
            readable=[suite.environment.python] if suite.environment.python else [],
        )
        logger.info("%s: status %s after %.1f s", shlex.join(command), finished.status, time.monotonic() - started)
        return finished

    def _in_shell(self, line: str) -> tuple[list[str], dict[str, str]]:
        """Returns the command and the variables that have the system's shell run `line`."""
        if os.name != "nt":
            return ["/bin/sh", "-c", line], {}
        script = self._shadow.scratch / "tests.cmd"  # as an argument, its quotes would not reach cmd.exe whole
        return [str(script)], write_batch_file(script, self._shadow.to_shadow(line))

    def _prepare(
        self, view: View, exchange: Path, selection: Selection, uncached: bool
    ) -> tuple[list[str], dict[str, str]]:
        """Writes what the runner needs to `exchange`. Returns its command, and the variables for a probe."""
        suite, report = self._suite, exchange / "report"
        files = self._file_arguments(view, selection.files)
        if not suite.runner.command:
            line = suite.runner.name.replace("{report}", _quoted([str(report)])).replace("{files}", _quoted(files))
            return self._in_shell(line)
        probes, variables = exchange / "probes", {}
        if suite.runner.report == "probe":
            shutil.copytree(_PROBES, probes, ignore=shutil.ignore_patterns("__*"))
            (exchange / "request").write_text(json.dumps(self._request(selection)), "utf-8")
            variables = {"TEST_PROBE_REQUEST": str(exchange / "request"), "TEST_PROBE_REPORT": str(report)}
        lists = {"{files}": files, "{arguments}": list(suite.arguments)}
        lists["{uncached}"] = list(suite.runner.uncached) if uncached else []
        values = {"program": suite.program, "report": report, "probes": probes, "probes_uri": probes.as_uri()}
        values["build"] = self._build
        command = []
        for word in suite.runner.command:
            command += lists[word] if word in lists else [word.format_map(values)]
        return command, variables

    def _request(self, selection: Selection) -> dict[str, object]:
        return {
            "only": selection.files,
            "skip": sorted(selection.skip),
            "tests": sorted(selection.tests),
            "order": selection.order,
            "stop_early": selection.stop_early,
            "old_failures": sorted(selection.old_failures),
            "load_only": selection.load_only,
            "repeat": sorted(selection.repeat),
            "modules": self._changed_modules(),
        }

    def _changed_modules(self) -> dict[str, str]:
        """Returns the changed Python files that can be installed, by the name under which they are imported."""
        folder, modules = self._suite.folder, {}
        for path in self._project.change.files:
            if path.suffix != ".py" or belongs_to_tests(self._project.change.name(path)):
                continue
            top = next(parent for parent in path.parents if not self._project.has(parent / "__init__.py"))
            if top != path.parent or top.name == "src":
                module = ".".join(path.relative_to(top).with_suffix("").parts).removesuffix(".__init__")
                modules[module] = os.path.relpath(path, folder).replace(os.sep, "/")
        return modules

    def _file_arguments(self, view: View, files: tuple[str, ...] | None) -> list[str]:
        suite = self._suite
        if files is None or suite.runner.selects in ("request", "nothing"):
            return self._whole_suite(view)
        if suite.runner.selects == "folder":
            return [f"./{folder}" for folder in dict.fromkeys(map(self.unit_of, files))]
        if suite.runner.selects == "crate":
            crates = dict.fromkeys(map(self._crate_of, files))
            return [f"--package={crate}" for crate in crates if crate] or self._whole_suite(view)
        if suite.runner.selects == "pattern":
            return [f"{re.escape(name)}$" for name in files]
        return [f"./{name}" if name.startswith("-") else name for name in files]

    def _whole_suite(self, view: View) -> list[str]:
        suite = self._suite
        if suite.runner.expands_globs:
            return [*suite.runner.everything, *suite.scope]
        names = [name for name in self._project.names_under(suite.folder) if language_of(name)]
        words = []
        for pattern in suite.scope:
            matches = glob.globfilter(names, pattern.removeprefix("./"), flags=glob.GLOBSTAR | glob.BRACE)
            matches = matches or glob.glob(pattern, flags=glob.GLOBSTAR | glob.BRACE, root_dir=suite.folder)
            words += [name for name in matches if _is_in(view, suite.folder / name)] or [pattern]
        return words

    def _crate_of(self, name: str) -> str:
        for folder in self._project.upwards((self._suite.folder / name).parent):
            manifest = self._project.read(folder / "Cargo.toml") or ""
            if found := re.search(r'(?ms)^\[package\].*?^name\s*=\s*"([^"]+)"', manifest):
                return found[1]
        return ""

    def _reports_in(self, place: Path) -> list[str]:
        """Reads the report, or the reports in a folder. A link, which could lead anywhere, is passed over."""
        paths = sorted(place.rglob("*.xml")) if place.is_dir() else [place]
        scratch = self._shadow.scratch.resolve()
        files = [path for path in paths if path.is_file() and path.resolve().is_relative_to(scratch)]
        return [self._shadow.to_real(path.read_bytes()).decode("utf-8-sig", "replace") for path in files]

    def _read(self, name: str, finished: Finished, files: list[str]) -> Report:
        """Parses the results. A failure that no test accounts for becomes an outcome of its own, under `name`."""
        runner = self._suite.runner
        output = finished.stdout.decode("utf-8", "replace").replace("\r\n", "\n")
        report = read_report(runner.report, files, output, self._suite.folder)
        may_run_python = runner.language in ("python", "")
        report.doubts = [each.cause for each in finished.doubts if may_run_python or not each.only_python]
        # A probe that never reports its end shows that something made Python exit, perhaps with status 0.
        was_cut_short = runner.selects == "request" and name == runner.name and finished.status is not None
        has_failure = any(outcome.failed for outcome in report.outcomes.values())
        explained = report.ended or (has_failure and not was_cut_short)
        if (
            (finished.status or was_cut_short)
            and not explained
            and not (runner.command and _FOUND_NO_TESTS.search(output))
        ):
            message = with_cause_first(shortened(output, _MOST_OUTPUT)) or f"it exits with status {finished.status}"
            report.add(Outcome(name, "failed" if report.outcomes else "unloadable", message=message))
        elif finished.status == 0 and not runner.command and not report.outcomes:
            report.add(Outcome(name, "passed"))
        return report


def _quoted(words: list[str]) -> str:
    return join_for_batch_file(words) if os.name == "nt" else shlex.join(words)


def _is_in(view: View, path: Path) -> bool:
    return not (path in view.draft and view.draft[path].deletes) and (path in view.draft or path.exists())
