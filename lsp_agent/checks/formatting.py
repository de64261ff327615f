"""Formats a draft with the project's own formatters. A file that was not formatted before is left as it is."""

import asyncio
import logging
from pathlib import Path

from lsp_agent.checks.backend import Change
from lsp_agent.checks.backends.command.backend import run_on_text
from lsp_agent.checks.backends.runner import deadline
from lsp_agent.checks.diagnostics import CheckerFailed, Diagnostic
from lsp_agent.checks.project.config import changes_settings
from lsp_agent.checks.project.files import Files
from lsp_agent.checks.project.plan import Job, plan_for
from lsp_agent.checks.project.projects import Project
from lsp_agent.checks.project.sources import Sources
from lsp_agent.checks.specs import Language
from lsp_agent.process.children import usable_cores
from lsp_agent.storage import digest
from lsp_agent.text.diffs.diff import changes_between, with_endings_of
from lsp_agent.text.lines import split_lines
from lsp_agent.workspace.disk.files import has_foreign_bytes

_MOST_REMEMBERED = 64
_log = logging.getLogger(__name__)


def formatters_of(language: Language, change: Change, sources: Sources) -> list[Job]:
    """Returns the jobs that format a change's files, in the order in which they are to run."""
    changed = set(filter(language.reads, change.texts_changed))
    holding = [each for each in sources.projects(language, changed) if not each.files.isdisjoint(changed)]
    only_formatters = Language(language.name, tuple(spec for spec in language.specs if spec.role == "format"))
    projects = [Project(project.folder, project.files & changed) for project in holding]
    return plan_for(only_formatters, projects, Files(change.workspace, change.drafted), changed).jobs


class Formatter:
    """Runs formatters. It remembers its last results, since a draft is formatted and then checked."""

    def __init__(self) -> None:
        self._known: dict[str, str | None] = {}
        self._places = asyncio.Semaphore(usable_cores())

    async def formatted(self, job: Job, change: Change, disk: int) -> dict[Path, str]:
        """Returns the new text of each changed file that the formatter would alter. `disk` stands for its settings."""

        async def of_file(path: Path) -> str | None:
            file = change.files[path]
            if file.text is None or has_foreign_bytes(file.text):
                return None
            new = await self._run(job, path, file.text, change, disk)
            if new in (None, file.text):
                return None
            origin = change.files.get(Path(file.moved_from or path), file)
            was_formatted = not origin.base or await self._run(job, path, origin.base, change, disk) == origin.base
            return new if was_formatted else None

        if any(changes_settings(job.spec, path, file.base, file.text) for path, file in change.files.items()):
            return {}  # the formatter reads its settings from the disk, which still has the old ones
        paths = sorted(job.files & change.texts_changed)
        texts = await asyncio.gather(*map(of_file, paths))
        return {path: text for path, text in zip(paths, texts, strict=True) if text is not None}

    async def errors(self, job: Job, change: Change, disk: int) -> list[Diagnostic]:
        """Returns an error at the first line of each file that the formatter would alter."""
        errors = []
        for path, text in (await self.formatted(job, change, disk)).items():
            first = changes_between(split_lines(change.files[path].text or ""), split_lines(text))[0]
            errors.append(Diagnostic(path, first.start, "It is no longer formatted", job.spec.label, "format"))
        return errors

    async def _run(self, job: Job, path: Path, text: str, change: Change, disk: int) -> str | None:
        """None if the formatter fails, as it does on a syntax error, which the checkers will report."""
        question = digest(job.launch, job.usage.options, disk, path, text)
        if question not in self._known:
            try:
                async with self._places, deadline(job, change.settings.check_timeout):
                    done = await run_on_text(job, path, text)
            except CheckerFailed as failure:
                _log.warning("%s", failure)
                return None
            if done.returncode:
                _log.info("%s: %s", job.spec.label, done.stderr.decode(errors="replace")[-2000:])
            new = done.stdout.decode("utf-8", "surrogateescape")
            # Some print nothing for a file that their settings leave out.
            self._known[question] = with_endings_of(text, new) if new.strip() and not done.returncode else None
            if len(self._known) > _MOST_REMEMBERED:
                del self._known[next(iter(self._known))]
        return self._known[question]
