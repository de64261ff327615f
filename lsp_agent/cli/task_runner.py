"""What `run`, `fix` and `approve` share: the front end, the files to write, the review, and the exit status."""

import os
from argparse import Namespace
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING

from lsp_agent.agent.events import Event, Frontend, Proposed, Question, Result
from lsp_agent.agent.session import Session
from lsp_agent.cli.display.output import HOW_TO_UNDO, JsonLines, note
from lsp_agent.cli.main import ADDS_ERRORS, DONE, FAILED, INTERRUPTED, WAITING
from lsp_agent.cli.wiring import text_output, with_session
from lsp_agent.errors import UsageError
from lsp_agent.workspace.diffs import git_patch

if TYPE_CHECKING:
    from lsp_agent.fixing.fix import Finding

_APPLY, _REJECT, _LATER = "Apply", "Reject", "Later"
_STATUS = {"done": DONE, "failed": FAILED, "cancelled": INTERRUPTED, "waiting": WAITING}


def carry_out(
    arguments: Namespace,
    work: Callable[[Session, Frontend], Awaitable[Result]],
    findings: Callable[[], "list[Finding]"] | None = None,
) -> int:
    """`findings` are for `--sarif`. By default they are the errors that the change adds."""
    patch, sarif = _writable("--patch", arguments.patch), _writable("--sarif", arguments.sarif)

    async def command(session: Session) -> int:
        with JsonLines() if arguments.json else text_output() as output:
            taker = _PatchTaker(output, session)
            await session.prepare(output)
            result = await work(session, taker if patch else output)
            if patch:
                patch.write_bytes(taker.patch)
            if sarif:
                sarif.write_bytes(_sarif(session, result, findings))
            output.emit(result)
            if result.proposal and not result.proposal.applied and not arguments.json and result.status != "waiting":
                await _review(session, result, output)
        adds_errors = result.status == "done" and result.proposal and result.proposal.check.added
        return ADDS_ERRORS if adds_errors else _STATUS[result.status]

    return with_session(arguments, command)


def _writable(option: str, name: str | None) -> Path | None:
    if name and (os.path.isdir(name) or not os.access(Path(name).parent, os.W_OK)):
        raise UsageError(f"{option}: {name} cannot be written. Name a file in a folder that exists.")
    return Path(name) if name else None


def _sarif(session: Session, result: Result, findings: Callable[[], "list[Finding]"] | None) -> bytes:
    from lsp_agent.checks.diagnostics import Diagnostic
    from lsp_agent.cli.display.sarif import sarif
    from lsp_agent.fixing.fix import Finding

    added = result.proposal.check.added if result.proposal else ()
    errors = [Diagnostic(session.workspace.resolve(p.path), p.line - 1, p.message, p.source) for p in added]
    return sarif(session.workspace, findings() if findings else [Finding(e, "added by the change") for e in errors])


async def _review(session: Session, result: Result, output: Frontend) -> None:
    id = result.conversation
    question = Question("Apply this change?", (_APPLY, _REJECT, _LATER))
    answer = await output.ask(question) if result.status == "done" else None
    if answer == _APPLY:
        await session.review.accept(id)
        note(f"Applied. {HOW_TO_UNDO}")
    elif answer == _REJECT:
        await session.review.reject(id)
        note("Rejected.")
    else:
        note(f"Not applied. `lsp-agent accept {id}` applies it.")


class _PatchTaker:
    """Takes the patch before `--apply` changes the files that it is made from."""

    def __init__(self, output: Frontend, session: Session) -> None:
        self._output, self._session = output, session
        self.patch = b""

    def emit(self, event: Event) -> None:
        if isinstance(event, Proposed) and (proposal := self._session.proposals.find(event.proposal)):
            self.patch = git_patch(self._session.workspace, proposal.whole(self._session.workspace).files())
        self._output.emit(event)

    async def ask(self, question: Question) -> str | None:
        return await self._output.ask(question)
