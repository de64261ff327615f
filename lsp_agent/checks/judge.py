"""Makes the verdict on one revision of a draft."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path

from lsp_agent.checks.connection import ServerFailed
from lsp_agent.checks.diagnostics import UNFOLLOWED, Answer, Diagnostic, compare, merged
from lsp_agent.checks.exports import stranded
from lsp_agent.checks.inquiry import Inquiry, Texts
from lsp_agent.checks.launch import Launch
from lsp_agent.checks.pool import Pool
from lsp_agent.checks.projects import Project, by_language
from lsp_agent.checks.server import text_on_disk
from lsp_agent.checks.specs import Spec
from lsp_agent.checks.unresolved import blind_spots
from lsp_agent.checks.users import altered_names, users_of
from lsp_agent.errors import explain
from lsp_agent.index.grammars import language_of
from lsp_agent.index.syntax import syntax_errors
from lsp_agent.text.lines import count_of
from lsp_agent.workspace.verdict import Gap, Problem, Verdict
from lsp_agent.workspace.view import Stage, View

_MOST_OTHER_PROJECTS = 16  # each needs a server of its own
_MOST_NAMED = 10


@asynccontextmanager
async def deadline(launch: Launch, seconds: float) -> AsyncIterator[None]:
    """Whatever goes wrong with a server inside it is raised as `ServerFailed`."""
    name = launch.spec.name
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise ServerFailed(f"{name} gave no answer in {seconds:g} s. Raise `check_timeout`") from None
    except OSError as error:
        raise ServerFailed(f"{name} could not run: {explain(error)}") from error
    except (LookupError, TypeError, AttributeError) as error:
        raise ServerFailed(f"{name} gave an answer that is not valid LSP ({error!r})") from error


class Judge:
    def __init__(self, pool: Pool, view: View, timeout: float) -> None:
        view = Stage(pool.workspace, view.draft)  # one revision, whatever is typed meanwhile
        self._pool, self._timeout, self._name = pool, timeout, pool.workspace.name
        self._files = {path: file for path, file in view.files().items() if file.changes}
        # A slice that is applied already has a base that is no longer the live text. It stands in as a buffer would.
        earlier = {p: file.base for p, file in self._files.items() if file.base not in (None, view.live(p))}
        self._buffers = {**pool.workspace.buffers, **{path: text or "" for path, text in earlier.items()}}
        self._base: Texts = {**self._buffers, **{path: file.base for path, file in self._files.items()}}
        self._drafted: Texts = {**self._buffers, **{path: file.text for path, file in self._files.items()}}
        self._revision = view.revision()
        self._before: list[Diagnostic] = []
        self._after: list[Diagnostic] = []
        self._checkers: set[str] = set()
        self._gaps = dict.fromkeys(self._files, "no checker for it")  # each of these rules out `clean`
        self._notes: dict[str, None] = {}
        self._answered: list[tuple[Launch, Project, set[Path]]] = []  # each with the files that were left out

    async def verdict(self, specs: Sequence[Spec]) -> Verdict:
        languages = [
            candidates
            for candidates in by_language(specs)
            if any(candidates[0].reads(path) or candidates[0].is_set_by(path) for path in self._files)
        ]
        async with self._pool.turn(specs) if languages else nullcontext():
            for candidates in languages:
                await self._check_language(candidates)
            fixed, added = await asyncio.to_thread(self._compare)
            if not added:  # otherwise it is not clean anyway, and this takes time
                for candidates in languages:
                    await self._find_unchecked_users(candidates[0])
        gaps = [
            Gap("unresolved-import" if cause.endswith(UNFOLLOWED) else "no-checker", cause, self._name(path))
            for path, cause in self._gaps.items()
        ]
        return Verdict(
            fixed=fixed,
            added=tuple(
                Problem(self._name(e.path), e.row + 1, e.message, e.source, e.column + 1, e.code) for e in added
            ),
            checkers=tuple(sorted(self._checkers, key=lambda name: (name in ("ruff", "tree-sitter"), name))),
            revision=self._revision,
        ).concluded([*gaps, *(Gap("limit", note) for note in self._notes)])

    async def _check_language(self, candidates: Sequence[Spec]) -> None:
        spec = candidates[0]
        changed = [path for path in self._files if spec.reads(path) or spec.is_set_by(path)]
        projects = await self._pool.projects(candidates, [*changed, *filter(spec.reads, self._buffers)])
        own = [project for project in projects if not project.files.isdisjoint(changed)]
        others = [project for project in projects if project.files.isdisjoint(changed)]
        if len(others) > _MOST_OTHER_PROJECTS:
            self._gaps[self._pool.workspace.root] = f"dependents in {len(others)} other projects, which is too many"
            others = []
        for project in (*own, *others):
            await self._check_project(project, changed)
        for path in filter(spec.is_set_by, changed):
            if projects:
                self._gaps[path] = "it holds settings, which can hide errors as well as add them"

    async def _check_project(self, project: Project, changed: list[Path]) -> None:
        own = [path for path in changed if path in project.files]
        launches, excuse = await asyncio.to_thread(project.servers, self._pool.workspace)
        answers = await asyncio.gather(
            *(self._ask(launch, project, changed) for launch in launches if own or not launch.spec.lints)
        )
        if not answers or isinstance(answers[0], str):
            self._gaps.update(dict.fromkeys(own or [project.folder], str(answers[0]) if answers else excuse))
            return
        spec, (before, after) = launches[0].spec, answers[0]
        old, new = before.errors, after.errors
        self._checkers.add(spec.name)
        self._answered.append((launches[0], project, after.unseen))
        notes = [excuse, spec.blind_spot]
        for linter, answer in zip(launches[1:], answers[1:], strict=False):
            if isinstance(answer, str):
                notes.append(answer)
            else:
                old, new = merged(old, answer[0].errors), merged(new, answer[1].errors)
                self._checkers.add(linter.spec.name)
        self._before += old
        self._after += new
        for path in own:
            del self._gaps[path]
        if after.doubt and {error.message for error in after.errors} & {error.message for error in before.errors}:
            self._gaps[project.folder] = after.doubt
        # A file that it never answers for is out of this build. One that it stopped answering for is a hole.
        for path in after.unseen:
            if path in own or not (path in before.unseen or before.doubt):
                self._gaps[path] = f"{spec.name} does not check it: it is excluded, or no part of this build"
        for path in before.unseen.intersection(own):
            if self._drafted[path] is None:
                self._gaps[path] = f"{spec.name} did not check it, so what needs it is unknown"
        self._notes.update(dict.fromkeys(filter(None, notes)))
        if left_out := list(after.unseen - self._gaps.keys()):
            self._note_files(left_out, f"{spec.name} leaves out")

    async def _ask(self, launch: Launch, project: Project, changed: list[Path]) -> tuple[Answer, Answer] | str:
        try:
            async with deadline(launch, self._timeout):
                inquiry = Inquiry(self._pool, launch, project.files, self._buffers)
                return await inquiry.compare(self._base, self._drafted, changed)
        except ServerFailed as failure:
            return str(failure)

    async def _find_unchecked_users(self, spec: Spec) -> None:
        """A checker is as silent about a file that it skips as about a sound one."""
        if unread := [path for path in self._pool.listed if spec.passes_over(path)]:
            self._note_files(unread, "no checker reads")
        files = {path: file for path, file in self._files.items() if spec.reads(path)}
        if not (names := await asyncio.to_thread(altered_names, files)):
            return
        stubs = {path.with_suffix(".pyi") for path in files if path.suffix == ".py"} - files.keys()
        for stub, name in (await asyncio.to_thread(users_of, names, stubs, self._buffers)).items():
            self._gaps[stub] = f"the uses of `{name}` are checked against this stub, which has not changed with it"
        users = await asyncio.to_thread(users_of, names, unread, self._buffers)
        for launch, project, unseen in self._answered:
            if launch.spec.language == spec.language:
                users |= await asyncio.to_thread(users_of, names, unseen, self._buffers)
                users |= await self._overlooked(launch, project.files - unseen - files.keys(), names)
        named = sorted(users.keys() - self._gaps.keys())
        for path in named[:_MOST_NAMED]:
            self._gaps[path] = f"it uses `{users[path]}`, which has changed, and no checker looks at it"
        if rest := named[_MOST_NAMED:]:
            self._note_files(rest, "the same holds for")

    async def _overlooked(self, launch: Launch, files: set[Path], names: list[str]) -> dict[Path, str]:
        spec = launch.spec
        if spec.asked_by == "cargo" or spec.includes or not spec.canary:  # a compiler skips nothing in silence
            return {}
        try:
            async with deadline(launch, self._timeout):
                return await Inquiry(self._pool, launch, files, self._buffers).overlooked(names)
        except ServerFailed as failure:
            self._gaps[launch.folder] = str(failure)
            return {}

    def _note_files(self, paths: list[Path], clause: str) -> None:
        self._notes[f"{count_of(len(paths), 'file')} that {clause}, such as {self._name(min(paths))}"] = None

    def _compare(self) -> tuple[int, list[Diagnostic]]:
        before, after = self._before, self._after
        reported = {error.path for error in after}
        if parsed := [
            path for path in self._files if path in self._gaps and language_of(path) and path not in reported
        ]:
            before += _syntax_errors(parsed, self._base)
            after += _syntax_errors(parsed, self._drafted)
            self._checkers.add("tree-sitter")
        fixed, added = compare(before, after, self._files)
        added, gaps = blind_spots(before, after, added, self._files)
        self._gaps.update(gaps)
        exports = [
            Diagnostic(path, row, f"`__all__` lists `{name}`, which this module does not have", "tree-sitter")
            for path, row, _, name, is_submodule in stranded(self._files, _reader(self._base), _reader(self._drafted))
            if not is_submodule
        ]
        return fixed, merged(added, exports)


def _reader(texts: Texts) -> Callable[[Path], str | None]:
    return lambda path: texts[path] if path in texts else text_on_disk(path)


def _syntax_errors(paths: list[Path], texts: Texts) -> list[Diagnostic]:
    return [
        Diagnostic(path, row, message, "tree-sitter")
        for path in paths
        for row, message in syntax_errors(path, texts[path] or "")
    ]
