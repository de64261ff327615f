"""Fixes errors with the servers' own fixes, then a quick action for each group. Only fixes that check are kept."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Sequence

import msgspec
from msgspec.structs import replace

from lsp_agent import storage
from lsp_agent.agent.events import Event, Frontend, Spent
from lsp_agent.agent.gate.consent import Consent
from lsp_agent.agent.loop.runner import work_on
from lsp_agent.agent.questions import NO, Answer, Question
from lsp_agent.agent.region import Region
from lsp_agent.agent.task import Task
from lsp_agent.agent.turn.lifecycle import scratch_turn
from lsp_agent.agent.turn.meter import LimitReached
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.checks.diagnostics import Diagnostic, compare
from lsp_agent.checks.python.notebooks import is_notebook
from lsp_agent.conversation.journal import Journal
from lsp_agent.errors import AgentError, ContextOverflow, ModelError, Refusal, UsageError
from lsp_agent.fixing.cells import as_code, fix_cell
from lsp_agent.fixing.finding import Finding
from lsp_agent.fixing.merging import merge
from lsp_agent.fixing.quick_fix import fix_task
from lsp_agent.fixing.selection import Group, Selection, group_errors, select
from lsp_agent.fixing.silencing import silencing
from lsp_agent.models.messages import Notice, Progress, Retrying
from lsp_agent.text.lines import count_of
from lsp_agent.workspace.draft import Draft
from lsp_agent.workspace.verdict import Verdict
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import Workspace

TITLE = "Fix errors"
_MOST_UNASKED = 50
_AT_A_TIME = 4


class Fixer(msgspec.Struct):
    """Fixes the errors that `selection` chooses, and notes what became of each."""

    selection: Selection
    findings: list[Finding] = []

    async def run(self, turn: Turn) -> str:
        """Puts the fixes in the turn's draft, and returns a sentence that sums them up."""
        await turn.begin(TITLE)
        turn.frontend.emit(Progress("Looking for errors"))
        chosen, everything = await select(turn.session, self.selection)
        session = turn.session
        for language, ready, cause in await session.home.checker.service.survey(session.workspace.root):
            if not ready:
                turn.frontend.emit(Notice(f"Errors in {language} files are not looked for: {cause}."))
        if not chosen:
            return "There are no errors to fix."
        readable = self._without_withheld(turn, chosen)
        errors = await self._within_limit(readable, turn.frontend)
        self.findings += [Finding(error, "over the limit") for error in readable[len(errors) :]]
        left = await self._fix_without_model(turn, errors, everything)
        await self._fix_with_model(turn, group_errors(View(turn.session.workspace), left))
        cured = await self._cured(
            turn, [each.error for each in self.findings if not each.is_fixed and each.error in errors]
        )
        self.findings = [_fixed_with_another(each.error) if each.error in cured else each for each in self.findings]
        self.findings.sort(key=lambda finding: finding.error)
        turn.draft.verdict = Verdict()  # so that it is made anew, with the tests
        await turn.draft.check()
        return f"Fixed {self._fixed} of {count_of(len(chosen), 'error')}."

    @property
    def _fixed(self) -> int:
        return sum(finding.is_fixed for finding in self.findings)

    async def _cured(self, turn: Turn, errors: Sequence[Diagnostic]) -> set[Diagnostic]:
        """Returns the errors that went away with the fix of another group, as they do with a missing import."""
        if not errors or turn.draft.verdict.fixed <= self._fixed:
            return set()
        files, paths = turn.view.files(), {error.path for error in errors}
        after = await turn.session.home.checker.errors_in(turn.view, turn.session.workspace.root, paths)
        return {error for error in errors if _is_cured(error, after, files)}

    def _without_withheld(self, turn: Turn, errors: list[Diagnostic]) -> list[Diagnostic]:
        """Sets aside the errors in files that the model may not read.

        A fix sends the code around an error to the model, and an error's message may quote that code.
        """
        consent = Consent(turn)
        withheld = set(filter(consent.withholds, {error.path for error in errors}))
        for error in (error for error in errors if error.path in withheld):
            unquoted = error._replace(message=error.code or "An error", related=())
            self.findings.append(Finding(unquoted, "left: its file may not be read"))
        return [error for error in errors if error.path not in withheld]

    async def _within_limit(self, errors: list[Diagnostic], frontend: Frontend) -> list[Diagnostic]:
        if self.selection.limit is None and len(errors) > _MOST_UNASKED:
            many = f"There are {len(errors)} errors, and each may take a model request."
            question = Question(f"{many} Fix them all?")
            if not (await frontend.ask(question)).agrees:
                raise UsageError(f"{many} Pass --limit N, or name fewer paths.")
        return errors[: self.selection.limit]

    async def _fix_without_model(
        self, turn: Turn, errors: list[Diagnostic], everything: list[Diagnostic]
    ) -> list[Diagnostic]:
        """Applies the servers' own fixes, and returns the errors that are left.

        A server fixes a whole file, so one with other errors is passed over.
        """
        trial = View(turn.session.workspace)
        passed_over = {error.path for error in set(everything) - set(errors)}
        await turn.session.home.checker.safe_fixes(trial, sorted({error.path for error in errors} - passed_over))
        for path, file in trial.files().items():
            own = [error for error in errors if error.path == path]
            try:
                gone = await _keep(turn, {path: file}, own)
            except Refusal:
                continue
            self.findings += [Finding(error, f"fixed by {error.source}", {path: file}, is_fixed=True) for error in gone]
        fixed = {finding.error for finding in self.findings}
        return [error for error in errors if error not in fixed]

    async def _fix_with_model(self, turn: Turn, groups: list[Group]) -> None:
        if not groups:
            return
        try:
            model = await turn.session.model(turn.frontend, turn.session.settings.quick_model)
        except UsageError as error:
            if not self._fixed:
                raise
            turn.frontend.emit(Notice(str(error)))  # the servers' fixes stand without one
            self.findings += [Finding(each, "left: it needs a model") for _, errors in groups for each in errors]
            return
        places = asyncio.Semaphore(_AT_A_TIME)

        async def attempt(group: Group) -> Draft:
            async with places:
                task, journal = _task(turn.session.workspace, *group), Journal(storage.new_id(), None)
                own = scratch_turn(turn.session, task, journal, _Quiet(turn.frontend), turn.meter)
                try:
                    await work_on(task, model, own)
                finally:
                    for record in own.journal.records:
                        turn.journal.append(record)
                return own.view.files()

        # A slow model starts on a group only once it is sure that no earlier fix has cured it.
        ahead = [] if model.reads_slowly else [asyncio.ensure_future(attempt(group)) for group in groups]
        try:
            for done, (region, errors) in enumerate(groups):
                turn.frontend.emit(Progress("Fixing", done, len(groups)))
                if await self._cured(turn, errors) == set(errors):
                    self.findings += [_fixed_with_another(error) for error in errors]
                    for needless in ahead[done : done + 1]:
                        needless.cancel()
                else:
                    self.findings += await _judge(turn, ahead[done] if ahead else attempt((region, errors)), errors)
        finally:
            for pending in ahead:
                pending.cancel()
            await asyncio.gather(*ahead, return_exceptions=True)


def _fixed_with_another(error: Diagnostic) -> Finding:
    return Finding(error, "fixed with another", is_fixed=True)


def _task(workspace: Workspace, region: Region, errors: list[Diagnostic]) -> Task:
    if is_notebook(region.path):
        return replace(fix_cell(workspace, region, errors), defers_tests=True)
    return replace(fix_task(workspace, region, errors, ours=True), defers_tests=True)


async def _judge(turn: Turn, attempt: Awaitable[Draft], errors: list[Diagnostic]) -> list[Finding]:
    try:
        draft = await attempt
        gone = await _keep(turn, draft, errors)
    except AgentError as error:
        if isinstance(error, ModelError | LimitReached | UsageError) and not isinstance(error, ContextOverflow):
            raise  # the other groups would fare no better
        return [Finding(each, f"left: {error}") for each in errors]
    return [
        Finding(e, "fixed by the model", draft, is_fixed=True) if e in gone else Finding(e, "left: not fixed")
        for e in errors
    ]


async def _keep(turn: Turn, fix: Draft, errors: Sequence[Diagnostic]) -> list[Diagnostic]:
    """Adds `fix` to the turn's draft if it removes some of `errors` and adds none. Returns those that it removes."""
    if not fix:
        raise Refusal("the model changed nothing")
    if silencing(*as_code(fix, errors)):
        raise Refusal("the change only silences it")
    workspace, checker = turn.session.workspace, turn.session.home.checker
    trial = View(workspace, turn.view.draft)
    await trial.edit(lambda stage: merge(stage, fix))
    await checker.format(trial)
    verdict = await checker.check(trial, tests=False)  # they run once, on all the fixes together
    if verdict.added:
        raise Refusal("the change adds an error")
    for gap in verdict.gaps:
        # Where the project's own checker cannot run, the stand-in that found the error vouches for its fix.
        has_stand_in = gap.kind == "no-checker" and checker.service.knows(workspace.resolve(gap.path))
        if gap.rules_out_clean and gap.kind != "unresolved-import" and not has_stand_in:
            raise Refusal(f"the change cannot be checked ({gap})")
    if verdict.fixed <= turn.draft.verdict.fixed:
        raise Refusal("the change does not fix it")
    if len(errors) > 1 or verdict.fixed > turn.draft.verdict.fixed + 1:
        errors = await _gone(turn, trial, errors)
    turn.view.draft, turn.draft.verdict = trial.draft, verdict
    turn.draft.save()
    return list(errors)


async def _gone(turn: Turn, trial: View, errors: Sequence[Diagnostic]) -> list[Diagnostic]:
    path, checker = errors[0].path, turn.session.home.checker
    root = trial.workspace.root_of(path) or trial.workspace.root
    before, after = [
        Counter(e.message for e in await checker.errors_in(view, root, [path])) for view in (turn.view, trial)
    ]
    removed = before - after
    gone = []
    for error in errors:
        if removed[error.message] > 0:
            removed[error.message] -= 1
            gone.append(error)
    if not gone:
        raise Refusal("the change does not fix it")
    return gone


def _is_cured(error: Diagnostic, after: list[Diagnostic], files: Draft) -> bool:
    own = {path: file for path, file in files.items() if path == error.path}
    return bool(compare([error], [each for each in after if each.path == error.path], own)[0])


class _Quiet:
    """Passes on only the events that concern the whole run, since several attempts run at once."""

    def __init__(self, frontend: Frontend) -> None:
        self._frontend = frontend

    def emit(self, event: Event) -> None:
        if isinstance(event, Notice | Retrying | Spent) or (isinstance(event, Progress) and event.total):
            self._frontend.emit(event)

    async def ask(self, question: Question) -> Answer:
        answer = await self._frontend.ask(question)
        return Answer((NO,), "nobody is here to agree") if answer.kind == "nobody" else answer
