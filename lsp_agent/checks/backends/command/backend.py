"""A command as a checker. It runs in a shadow, unless it reads one file from standard input."""

import asyncio
import json
import logging
import os
import re
import subprocess
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Collection, Hashable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lsp_agent import storage
from lsp_agent.checks.backend import Change, Report
from lsp_agent.checks.backends.command import formats
from lsp_agent.checks.backends.command.cache import shared_cache
from lsp_agent.checks.diagnostics import CheckerFailed, Diagnostic, compare, is_on_written_line
from lsp_agent.checks.project.files import Files
from lsp_agent.checks.project.plan import Job
from lsp_agent.process.children import run, usable_cores
from lsp_agent.workspace.verdict import Gap
from lsp_agent.workspace.view import View

if TYPE_CHECKING:  # it is slow to import, and many checks need none
    from lsp_agent.shadow.shadow import Shadow

_MOST_REMEMBERED = 2000
_FILES_AT_ONCE = 200  # Windows limits a command line to 32,000 characters
_log = logging.getLogger(__name__)


class Answer(NamedTuple):
    """What one run found."""

    errors: list[Diagnostic]
    unseen: frozenset[Path] = frozenset()
    gave_up: bool = False  # so there may be more errors
    build_options: tuple[tuple[Path, frozenset[str]], ...] = ()


class Answers:
    """Remembers recent runs by all that they depended on, so that the base is checked only once."""

    def __init__(self) -> None:
        self._known: OrderedDict[Hashable, Answer] = OrderedDict()

    def get(self, question: Hashable) -> Answer | None:
        """Returns the remembered answer, if there is one."""
        if question in self._known:
            self._known.move_to_end(question)
        return self._known.get(question)

    def put(self, question: Hashable, answer: Answer) -> None:
        """Remembers an answer, and forgets the oldest."""
        self._known[question] = answer
        while len(self._known) > _MOST_REMEMBERED:
            self._known.popitem(last=False)


class CommandBackend:
    """Runs one job's command. `disk` stands for the state of the files on disk.

    It holds `shadow_turn` from a build to the check after it, so that no other job builds another view in between.
    """

    def __init__(
        self,
        job: Job,
        shadow: Callable[[], Awaitable["Shadow"]],
        shadow_turn: asyncio.Lock,
        answers: Answers,
        disk: Hashable,
    ) -> None:
        self._job, self._spec, self._launch = job, job.spec, job.launch
        self._shadow, self._shadow_turn, self._answers = shadow, shadow_turn, answers
        self._had_errors = job.launch.cache / "had-errors"
        self._context = storage.digest(disk, job.launch, job.launch.installed(), job.usage.options, job.usage.targets)
        self._judges_files_alone = self._spec.given == "stdin" or (self._spec.given, self._spec.role) == (
            "files",
            "lint",
        )

    async def check(self, change: Change) -> Report:
        if self._spec.role == "lint":
            return await self._lint(change)
        # Most projects pass their checker, and so do most drafts. Then a run on the base would tell nothing new.
        before = await self._base(change.before) if self._had_errors.exists() else None
        after = await self._answer(change.after, self._job.files)
        if before is None:
            before = await self._base(change.before, only_known=not (after.errors or after.unseen))
        report = Report(before.errors, after.errors, set(after.unseen), set(before.unseen))
        report.build_options = dict(after.build_options)
        if before.gave_up:
            report.unseen_before = report.unseen
            self._allow_for_hidden_errors(report, change, still_hidden=after.gave_up)
        return report

    async def errors(self, view: View) -> list[Diagnostic]:
        answer = await (self._answer(view, self._job.files) if view.draft else self._base(view))
        return answer.errors

    async def warm(self, view: View) -> None:
        if self._spec.role == "types":
            await self.errors(view)

    async def _base(self, view: View, *, only_known: bool = False) -> Answer:
        """Checks the files without the draft, and notes for later runs whether they have errors to fix."""
        answer = await self._answer(view, self._job.files, only_known=only_known)
        if answer.errors and self._spec.role == "types":
            storage.write_private(self._had_errors, b"")
        elif not only_known:
            self._had_errors.unlink(missing_ok=True)
        return answer

    async def _lint(self, change: Change) -> Report:
        """Most drafts pass. Then the base is not run, though what is known of it still counts."""
        paths = self._job.files & change.texts_changed
        after = await self._answer(change.after, paths)
        before = await self._answer(change.before, paths, only_known=not after.errors)
        return Report(before.errors, after.errors)

    def _allow_for_hidden_errors(self, report: Report, change: Change, *, still_hidden: bool) -> None:
        """An old error stopped the checker. It may hide new ones, and its cure may lay old ones bare."""
        _, added = compare(report.before, report.after, change.files)
        if not still_hidden:
            report.advice = [error for error in added if not is_on_written_line(error, change.files)]
            report.after = [error for error in report.after if error not in report.advice]
        if report.advice or (still_hidden and len(added) < len(report.after)):
            first = min(report.before)
            cause = f"{self._spec.label} stops early at an older error, so others may be hidden: {first.message}"
            report.gaps.append(Gap("checker-failed", cause, change.name(first.path)))

    async def _answer(self, view: View, paths: Collection[Path], *, only_known: bool = False) -> Answer:
        files = Files(view.workspace, view.overlay())
        present = sorted(filter(files.is_file, paths))
        state = self._state(files)
        if not self._judges_files_alone:
            question = state, storage.digest(*present) if self._spec.role == "types" else ""
            if (answer := self._answers.get(question)) is None:
                if only_known or not present:
                    return Answer([])
                self._answers.put(question, answer := await self._run(view, present))
            return answer
        questions = {
            path: (self._context, path, storage.digest(files.text(path)))
            if self._spec.given == "stdin"
            else (state, path)
            for path in present
        }
        found = {path: known for path in present if (known := self._answers.get(questions[path])) is not None}
        if not only_known:
            found |= await self._run_on_each(view, files, [path for path in present if path not in found])
        for path, answer in found.items():
            self._answers.put(questions[path], answer)
        return Answer([error for answer in found.values() for error in answer.errors])

    def _state(self, files: Files) -> str:
        """Stands for all that a run on the whole project reads."""
        disk = Files(files.workspace, {})
        differing = sorted((path, text) for path, text in files.texts.items() if text != disk.text(path))
        return storage.digest(self._context, *(part for pair in differing for part in pair))

    async def _run_on_each(self, view: View, files: Files, paths: list[Path]) -> dict[Path, Answer]:
        if self._spec.given == "stdin":
            places = asyncio.Semaphore(usable_cores())

            async def run_on(path: Path) -> Answer:
                async with places:
                    done = await run_on_text(self._job, path, files.text(path) or "")
                return self._read(done.returncode, done.stdout, done.stderr, list(map(str, done.args)), path)

            return dict(zip(paths, await asyncio.gather(*map(run_on, paths)), strict=True))
        errors = []
        for start in range(0, len(paths), _FILES_AT_ONCE):
            errors += (await self._run(view, paths[start : start + _FILES_AT_ONCE])).errors
        return {path: Answer([error for error in errors if error.path == path]) for path in paths}

    async def _run(self, view: View, paths: list[Path]) -> Answer:
        launch, shadow = self._launch, await self._shadow()
        command = [*launch.command(), *self._job.usage.options, *self._arguments(paths)]
        if any("{file_list}" in word for word in command):
            listing = shadow.scratch / f"{storage.digest(self._spec.name, launch.folder)}.txt"
            quoted = (json.dumps(self._relative(path), ensure_ascii=False) for path in paths)
            listing.write_bytes(os.fsencode("\n".join(quoted)))
            command = [word.replace("{file_list}", str(listing)) for word in command]
        async with self._shadow_turn, shared_cache(launch, shadow, view):
            if builds_with := self._job.usage.builds_with:
                build = [*launch.command(), *builds_with]
                await shadow.run(view, build, cwd=launch.folder, env=launch.variables(), confined=False)
            done = await shadow.run(view, command, cwd=launch.folder, env=launch.variables(), confined=False)
        answer = await asyncio.to_thread(self._read, done.status, done.stdout, done.stderr, command)
        if self._spec.output == "cargo":
            options = await asyncio.to_thread(formats.options_of_cargo, _decoded(done.stdout))
            answer = answer._replace(build_options=tuple(options.items()))
        if self._spec.output == "cargo" and not answer.errors:
            compiled = await asyncio.to_thread(formats.compiled_by_cargo, _decoded(done.stdout), launch.folder)
            return answer._replace(unseen=frozenset(paths) - {shadow.original(path) for path in compiled})
        if self._spec.given == "targets" and self._job.usage.targets is None:  # it was given whole packages
            return answer._replace(errors=[error for error in answer.errors if self._job.usage.scope(error.path)])
        return answer

    def _arguments(self, paths: list[Path]) -> list[str]:
        if self._spec.given == "files":
            return [self._relative(path) for path in paths]
        if self._spec.given != "targets":
            return []
        if self._job.usage.targets is not None:
            return [name for target in self._job.usage.targets for name in self._expanded(target)]
        return list(dict.fromkeys(self._relative(_package_or_module(path, set(paths))) for path in paths))

    def _expanded(self, target: str) -> list[str]:
        """The project's shell would have expanded a glob."""
        if "*" in target:
            return sorted(map(self._relative, self._launch.folder.glob(target)))
        return [self._launch.filled(target)]

    def _relative(self, path: Path) -> str:
        name = os.path.relpath(path, self._launch.folder).replace(os.sep, "/")
        return f"./{name}" if name.startswith(("-", "@")) else name

    def _read(
        self, status: int | None, stdout: bytes, stderr: bytes, command: list[str], file: Path | None = None
    ) -> Answer:
        name, complaints = self._spec.label, _decoded(stderr)
        output = f"{_decoded(stdout)}\n{complaints}"
        if complaints.strip():
            _log.info("%s: %s", name, complaints.strip()[-4000:])
        set_up = f"{' '.join(command)} {self._job.usage.settings}"
        errors = formats.errors_in(output, self._spec, self._launch.folder, set_up, file)
        if status not in self._spec.passes_with and not errors:
            said = f"{complaints}\n{_decoded(stdout)}".splitlines()
            lines = [line.strip() for line in said if line.strip() and not line.startswith(("{", "[", "Found "))]
            cause = next((line for line in lines if re.search("(?i)error", line)), lines[0] if lines else "")
            raise CheckerFailed(f"{name} failed with exit status {status}: {cause[:300]}".removesuffix(": "))
        return Answer(errors, gave_up=bool(errors and self._spec.gave_up and re.search(self._spec.gave_up, output)))


async def run_on_text(job: Job, path: Path, text: str) -> subprocess.CompletedProcess[bytes]:
    """Runs a job's command with `text` on its standard input, as the file at `path`."""
    launch = job.launch
    program, *arguments = (word.replace("{file}", str(path)) for word in launch.command())
    position = len(arguments) - (arguments[-1:] == ["-"])
    command = [program, *arguments[:position], *job.usage.options, *arguments[position:]]
    data = text.encode("utf-8", "surrogateescape")
    return await run(command, cwd=launch.folder, env=launch.variables(), input=data, stderr=subprocess.PIPE)


def _decoded(output: bytes) -> str:
    return output.decode("utf-8", "replace")


def _package_or_module(path: Path, among: set[Path]) -> Path:
    """The outermost Python package that holds `path`, or else the file itself, or its stub."""
    target = path.with_suffix(".pyi") if path.with_suffix(".pyi") in among else path
    while target.parent / "__init__.py" in among:
        target = target.parent
    return target
