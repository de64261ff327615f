"""What `run`, `fix` and `approve` share: the front end, the files to write, the review, and the exit status."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from lsp_agent.agent.events import Event, Frontend, Proposed, Result
from lsp_agent.agent.questions import NOBODY, Answer, Option, Question
from lsp_agent.cli.display.output import HOW_TO_UNDO, JsonLines, note
from lsp_agent.cli.exit_status import ADDS_ERRORS, DONE, FAILED, INTERRUPTED, WAITING
from lsp_agent.cli.wiring import text_output, with_service
from lsp_agent.errors import UsageError, explain
from lsp_agent.service.requests.request import TaskRequest
from lsp_agent.service.review_results import Accepted
from lsp_agent.service.service import Service
from lsp_agent.text.lines import well_formed

_APPLY, _REJECT, _LATER = Option("yes", "Apply", "yes"), Option("no", "Reject", "no"), Option("later", "Later")
_NEED_A_MODEL = ("cli.commands.run:run", "cli.commands.fix:fix")
_STATUS = {"done": DONE, "failed": FAILED, "cancelled": INTERRUPTED, "waiting": WAITING}


async def set_up_if_new(service: Service) -> None:
    """Asks the questions of a first run, if there is no model and a person is there to answer."""
    if sys.stdin.isatty() and sys.stdout.isatty() and not await service.admin.has_model():
        from lsp_agent.cli.first_run import ask_everything

        await ask_everything(service)


def run_and_review(arguments: Namespace, make_request: Callable[[Service], TaskRequest]) -> int:
    """Runs a task, writes the files that the arguments ask for, offers its change, and returns the exit status."""
    patch, sarif = writable("--patch", arguments.patch), writable("--sarif", arguments.sarif)

    async def command(service: Service) -> int:
        request = make_request(service)
        if arguments.handler in _NEED_A_MODEL and not arguments.json:
            await set_up_if_new(service)
        with JsonLines() if arguments.json else text_output() as output:
            taker = _PatchTaker(output, service)
            result = await run_to_result(service, request, taker if patch else output)
            if patch:
                patch.write_bytes(taker.patch)
            if sarif:
                sarif.write_bytes(service.tasks.sarif(request, result))
            output.emit(result)
            has_problems = result.proposal is not None and result.proposal.check.state == "problems"
            if result.proposal and not result.proposal.applied and not arguments.json and result.status != "waiting":
                accepted = await _review(service, result, output)
                has_problems = accepted.has_problems if accepted else has_problems
        return ADDS_ERRORS if has_problems and result.status == "done" else _STATUS[result.status]

    return with_service(arguments, command)


async def run_to_result(service: Service, request: TaskRequest, frontend: Frontend) -> Result:
    """Turns a failure outside the turn, such as a full disk, into a result too. A wrong setting is still raised."""
    try:
        return await service.tasks.run(request, frontend)
    except (UsageError, BrokenPipeError):
        raise
    except Exception as error:
        return Result("failed", well_formed(explain(error)), request.conversation or "")


def writable(option: str, name: str | None) -> Path | None:
    """Returns the file that an option names, once it is known that it can be written."""
    if name and (os.path.isdir(name) or not os.access(Path(name).parent, os.W_OK)):
        raise UsageError(f"{option}: {name} cannot be written. Name a file in a folder that exists.")
    return Path(name) if name else None


async def _review(service: Service, result: Result, output: Frontend) -> Accepted | None:
    id = result.conversation
    question = Question("Apply this change?", (_APPLY, _REJECT, _LATER), kind="review")
    answer = await output.ask(question) if result.status == "done" else NOBODY
    if answer.agrees:
        accepted = await service.review.accept(id)
        note(f"Applied. {HOW_TO_UNDO}\n{accepted.warning}".rstrip())
        return accepted
    if answer.kind == "no":
        rejected = await service.review.reject(id)
        note(f"Rejected. {rejected.details}".rstrip())
    else:
        note(f"Not applied. `lsp-agent accept {id}` applies it.")
    return None


class _PatchTaker:
    """Takes the patch before `--apply` changes the files that it is made from."""

    def __init__(self, output: Frontend, service: Service) -> None:
        self._output, self._service = output, service
        self.patch = b""

    def emit(self, event: Event) -> None:
        if isinstance(event, Proposed) and (proposal := self._service.review.find(event.proposal)):
            self.patch = self._service.review.patch(proposal)
        self._output.emit(event)

    async def ask(self, question: Question) -> Answer:
        return await self._output.ask(question)
