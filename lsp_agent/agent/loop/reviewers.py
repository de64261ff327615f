"""What looks at a model's finished work, and sends it back if it is not good enough."""

from msgspec import structs

from lsp_agent.agent.calls.tool import SHELL_LIMIT
from lsp_agent.agent.gate.consent import Consent
from lsp_agent.agent.gate.gate import Gate
from lsp_agent.agent.prompting import prompts
from lsp_agent.agent.prompting.repairs import broken_tests_request
from lsp_agent.agent.task import Task
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.errors import AgentError
from lsp_agent.models.messages import Progress
from lsp_agent.workspace.verdict import Problem


class Checks:
    """Checks the finished draft, and asks for repairs up to the task's limit."""

    def __init__(self, turn: Turn, task: Task) -> None:
        self._turn, self._task = turn, task
        self._repairs = 0
        self._objected_to = ""  # the revision of the draft

    async def objection(self) -> str | None:
        if self._task.tidy:
            await self._turn.view.edit(self._task.tidy)
        if self._turn.view.draft:  # a run that changes nothing loads no checker
            await self._turn.draft.checkout.checker.format(self._turn.view)
        await self._turn.draft.check(defer_tests=self._task.defers_tests)
        objection = self._find_objection() if self._may_repair() else None
        self._repairs = self._repairs + 1 if objection else 0
        return objection

    def _may_repair(self) -> bool:
        if self._turn.scope.planning or self._repairs == self._task.most_repairs:
            return False
        return bool(self._task.quick) or self._turn.session.settings.is_agentic

    def _find_objection(self) -> str | None:
        draft, verdict = self._turn.draft, self._turn.draft.verdict
        if verdict.revision != draft.whole().revision() or verdict.revision == self._objected_to:
            return None  # the user has typed since, or the model changed nothing after the last objection
        self._objected_to = verdict.revision
        if verdict.added:
            return prompts.repair_request(structs.replace(verdict, added=tuple(map(self._as_told, verdict.added))))
        if verdict.broken_tests:
            return broken_tests_request(verdict)
        return self._task.objection(draft.view, verdict) if self._task.objection else None

    def _as_told(self, problem: Problem) -> Problem:
        """Returns a problem as the model may see it.

        A checker's message may quote a line of a file that is withheld.
        """
        if Consent(self._turn).withholds(self._turn.view.workspace.resolve(problem.path)):
            return structs.replace(problem, message=f"{problem.code or 'an error'}, in a file that you may not read")
        return problem


class Verification:
    """Runs the command that has to pass, as `--verify` names it."""

    def __init__(self, turn: Turn, gate: Gate, command: str) -> None:
        self._turn, self._gate, self._command = turn, gate, command
        self._tried: set[tuple[str, int]] = set()  # the attempts whose failure the model has been shown

    async def objection(self) -> str | None:
        turn, command = self._turn, self._command
        turn.frontend.emit(Progress(f"Running {command}"))
        status, output = await self._gate.run_allowed(command)
        if status == 0:
            await turn.draft.check()  # in case the command changed something
            return None
        # A command that has not run before may have changed something that is in no draft, such as a package.
        attempt = turn.draft.whole().revision(), len(self._gate.commands)
        if attempt in self._tried:
            raise AgentError(f"`{command}` still fails, and the model has stopped changing things.")
        self._tried.add(attempt)
        return prompts.verification_failure(command, status, await turn.for_model(output, SHELL_LIMIT))
