"""Makes a verdict while a front end watches."""

from lsp_agent.agent.events import Frontend
from lsp_agent.agent.questions import Question
from lsp_agent.checks.checker import Checker
from lsp_agent.models.messages import Progress
from lsp_agent.workspace.verdict import Verdict
from lsp_agent.workspace.view import View


async def check_with_progress(
    frontend: Frontend, checker: Checker, view: View, *, defer_tests: bool = False
) -> Verdict:
    """Runs the checkers and then the tests, and shows what is running."""

    def progress(text: str) -> None:
        frontend.emit(Progress(text))

    async def permit(text: str) -> bool:
        question = Question(text, kind="permission", tool="Tests")
        return (await frontend.ask(question)).agrees

    progress("Checking")
    verdict = await checker.check(view, progress, tests=False)
    return await checker.add_tests(view, verdict, progress, permit, defer=defer_tests)
