"""Looks for built copies of JavaScript sources, which tests may load in place of the draft."""

import os
import re
import time
from pathlib import Path

from lsp_agent.checks.backends.tests import scripts
from lsp_agent.checks.backends.tests.execution import Executor, Selection
from lsp_agent.checks.backends.tests.nearest import Ranking
from lsp_agent.checks.backends.tests.project import Project
from lsp_agent.checks.backends.tests.runners import belongs_to_tests, language_of
from lsp_agent.checks.backends.tests.suites import Suite

_CANARY = "this line shows that the tests load the draft"
_OUTPUT_FOLDERS = ("dist", "lib", "build", "out", "esm", "cjs")


async def find(project: Project, executor: Executor, ranking: Ranking, deadline: float) -> dict[Path, Path]:
    """Returns the changed sources that the tests may load an old build of, each with that build.

    Where a package has built files, its changed sources are made to throw, and the nearest tests are run. If they fail,
    they load the sources.
    """
    sources = _changed_sources(project)
    stale = {source: twin for source in sources if (twin := _built_twin(project, source))}
    by_folder: dict[Path, list[Path]] = {}
    for source in sources:
        if source not in stale and (folder := _output_folder(project, source)):
            by_folder.setdefault(folder, []).append(source)
    for folder, built in by_folder.items():
        view = project.draft_with({path: _with_canary(path, project.read(path) or "") for path in built})
        run = await executor.run(view, Selection(tuple(ranking.nearest)), deadline - time.monotonic())
        if not any(_CANARY in each.message for each in run.failures):
            stale |= dict.fromkeys(built, folder)
    return stale


def _changed_sources(project: Project) -> list[Path]:
    """Returns the JavaScript and TypeScript files that the change edits, apart from tests and declarations."""
    files = project.change.files.items()
    paths = [path for path, file in files if file.text is not None and language_of(path) == "javascript"]
    return [path for path in paths if not belongs_to_tests(project.change.name(path)) and ".d." not in path.name]


def _built_twin(project: Project, source: Path) -> Path | None:
    """Returns the ignored JavaScript file beside a TypeScript source. An import without a suffix prefers it."""
    twin = source.with_suffix(source.suffix.replace("tsx", "js").replace("ts", "js"))
    is_listed = twin.relative_to(project.root).as_posix() in project.names
    return twin if twin != source and twin.is_file() and not is_listed else None


def _output_folder(project: Project, source: Path) -> Path | None:
    """Returns the folder of built files in the package of `source`, if it has one."""
    package = _package_of(project, source)
    manifest = scripts.manifest_of(project.read(package / "package.json"))
    entry = os.path.normpath(str(manifest.get("main") or "")).partition(os.sep)[0]
    for name in dict.fromkeys([entry, *_OUTPUT_FOLDERS]):
        folder = package / name
        if name not in (".", "..", "") and folder.is_dir() and not source.is_relative_to(folder):
            is_ignored = not project.names_under(folder)
            if is_ignored or (name == entry and "build" in scripts.scripts_of(manifest)):
                return folder
    return None


def _package_of(project: Project, source: Path) -> Path:
    """Returns the folder of the nearest package.json."""
    folders = project.upwards(source.parent)
    return next((folder for folder in folders if project.has(folder / "package.json")), project.root)


def build_commands(project: Project, suite: Suite, sources: list[Path]) -> tuple[str, ...]:
    """Returns the shell commands that build these sources: each package's own, or else those of the suite's folder."""
    commands = []
    for package in dict.fromkeys(_package_of(project, source) for source in sources):
        folder = next((each for each in (package, suite.folder) if _build_steps(project, each)), None)
        if folder is None:
            return ()
        way = os.path.relpath(folder, suite.folder)
        if not re.fullmatch(r"[\w@./\\-]+", way):
            return ()
        steps = " && ".join(_build_steps(project, folder))
        commands.append(steps if way == "." else f"cd {way} && {steps} && cd {os.path.relpath(suite.folder, folder)}")
    return tuple(dict.fromkeys(commands))


def _build_steps(project: Project, folder: Path) -> list[str]:
    package = scripts.scripts_of(scripts.manifest_of(project.read(folder / "package.json")))
    return list(scripts.steps_of("build", package)) or list(scripts.steps_of("compile", package))


def _with_canary(path: Path, text: str) -> str:
    """Returns a source that fails as soon as it is loaded."""
    throw = f'throw new Error("{_CANARY}");'
    return f"<script>{throw}</script>" if path.suffix in (".vue", ".svelte") else f"{text}\n;{throw}\n"
