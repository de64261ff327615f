"""Starts, steers and cancels tasks."""

import asyncio
import logging
from typing import TYPE_CHECKING

from msgspec.structs import replace

from lsp_agent.agent.events import Event, Frontend, Result, Started
from lsp_agent.agent.questions import Answer, Question
from lsp_agent.agent.session.session import Session
from lsp_agent.conversation.live import Steering
from lsp_agent.errors import AgentError, UsageError, explain
from lsp_agent.service.requests.request import TaskRequest
from lsp_agent.text.clean import well_formed_data
from lsp_agent.workspace.verdict import Verdict

if TYPE_CHECKING:
    from lsp_agent.service.requests.code_action import CodeAction

logger = logging.getLogger(__name__)


class _Channel:
    """Passes a task's events and questions to its front end as valid Unicode, and notes its conversation."""

    def __init__(self, frontend: Frontend, conversation: str | None) -> None:
        self._frontend = frontend
        self.conversation = conversation

    def emit(self, event: Event) -> None:
        if isinstance(event, Started):
            self.conversation = event.conversation
        self._frontend.emit(well_formed_data(event))

    async def ask(self, question: Question) -> Answer:
        return await self._frontend.ask(well_formed_data(question))


class RunningTask:
    """A task that runs while its front end goes on. Its `outcome` is always a result, never an error."""

    def __init__(self, session: Session, request: TaskRequest, frontend: Frontend) -> None:
        self._session, self._channel = session, _Channel(frontend, request.conversation)
        self.outcome = asyncio.create_task(self._run(request))

    @property
    def conversation(self) -> str | None:
        """The id of its conversation, once that is known."""
        return self._channel.conversation

    def steer(self, text: str, prompt: str | None = None) -> bool:
        """Gives the model the user's message with its next request. `prompt` is what to send, if more than `text`.

        Returns False if the task has no conversation yet, or has ended. A message that the model never gets comes back
        in the result's `unsent`.
        """
        if not self.conversation or self.outcome.done():
            return False
        self._session.conversations.get(self.conversation).steer(Steering(text, prompt or text))
        return True

    def send_to_background(self) -> None:
        """Lets the command that it is waiting for go on in the background."""
        if self.conversation:
            self._session.conversations.get(self.conversation).detach.set()

    async def cancel(self) -> None:
        """Cancels it, and returns once it has stopped."""
        await asyncio.sleep(0)  # a task that has not begun could not say that it was cancelled
        if not self.outcome.cancelling():
            self.outcome.cancel()
        await asyncio.wait([self.outcome])

    async def _run(self, request: TaskRequest) -> Result:
        try:
            result = await _run_request(self._session, request, self._channel)
        except asyncio.CancelledError:
            result = Result("cancelled", "Cancelled.", self.conversation or "")
        except Exception as error:
            kind = error.kind if isinstance(error, AgentError) else None
            result = well_formed_data(Result("failed", explain(error), self.conversation or "", error_kind=kind))
        if not self.conversation:
            return result
        unread = self._session.conversations.get(self.conversation).take_steering()
        return replace(result, unsent=(*result.unsent, *(each.typed for each in unread)))


class Tasks:
    """Runs the tasks of one workspace. Each reports to its own front end, which is given no `Result` event."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._running: set[RunningTask] = set()

    async def run(self, request: TaskRequest, frontend: Frontend) -> Result:
        """Runs a task to its end. Raises `AgentError` if it cannot begin, as with a wrong setting."""
        return await _run_request(self._session, request, _Channel(frontend, request.conversation))

    def start(self, request: TaskRequest, frontend: Frontend) -> RunningTask:
        """Starts a task that can be steered and cancelled."""
        task = RunningTask(self._session, request, frontend)
        self._running.add(task)
        task.outcome.add_done_callback(lambda _: self._running.discard(task))
        return task

    def is_command(self, line: str) -> bool:
        """Says whether a chat line is a slash command or a `!` line, which cannot steer a running task."""
        from lsp_agent.service.chat.registry import command_in

        return line.lstrip().startswith("!") or command_in(self._session, line) is not None

    async def prompt_for(self, action: "CodeAction") -> str:
        """Returns what the model would be sent for a message about a selection, to steer a task with."""
        return (await action.task(self._session)).prompt

    def sarif(self, request: TaskRequest, result: Result) -> bytes:
        """Returns a finished task's findings as SARIF."""
        from lsp_agent.service.sarif import sarif_of_findings, sarif_of_verdict

        workspace = self._session.workspace
        if (findings := request.findings(workspace, result)) is not None:
            return sarif_of_findings(workspace, findings)
        return sarif_of_verdict(workspace, result.proposal.check if result.proposal else Verdict())

    async def close(self) -> None:
        """Cancels every task that was started."""
        await asyncio.gather(*(task.cancel() for task in self._running))


async def _run_request(session: Session, request: TaskRequest, channel: _Channel) -> Result:
    try:
        await session.config.reload_and_ask(channel)
    except UsageError:
        if not request.may_mend_settings:
            raise
    result = await request.run(session, channel)
    cause = "" if result.status == "done" else f": {result.text}"
    logger.info("%s in conversation %s: %s%s", type(request).__name__, result.conversation, result.status, cause)
    return well_formed_data(result)
