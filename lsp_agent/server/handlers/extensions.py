"""The `lspAgent/...` methods that plugins call. docs/reference/protocol.md describes each."""

from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from pygls.exceptions import JsonRpcException

from lsp_agent.agent.events import Frontend, Result
from lsp_agent.checks.diagnostics import Diagnostic
from lsp_agent.errors import AgentError, explain
from lsp_agent.models.providers import describe
from lsp_agent.server.handlers.requests import Run, Span, task_for
from lsp_agent.server.parts import Parts
from lsp_agent.server.protocol import argument_for
from lsp_agent.server.review.hunks import SOURCE
from lsp_agent.service.chat.chat import Chat
from lsp_agent.service.chat.completion import complete
from lsp_agent.service.chat.transcript import replay
from lsp_agent.text.lines import well_formed

_REQUEST_FAILED = -32803


class Place(msgspec.Struct):
    uri: str | None = None
    conversation: str | None = None
    text: str = ""


class Step(msgspec.Struct):
    uri: str
    redo: bool | None = None


class Sides(msgspec.Struct):
    proposal: str
    uri: str


class _Reported(msgspec.Struct):
    range: Span
    message: str
    severity: int | None = None
    source: str | None = None
    code: str | int | None = None


class Forwarded(msgspec.Struct):
    uri: str
    diagnostics: list[_Reported]


class Extensions:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        handlers = (self.chat, self.complete, self.transcript, self.status, self.sides, self.diagnostics, self.stepped)
        self.methods = {f"lspAgent/{handler.__name__}": _answering(handler) for handler in handlers}

    async def chat(self, argument: Run) -> object:
        parts = self._parts
        session, _ = parts.folders.locate(argument.uri, argument.conversation)
        if argument.conversation and (running := parts.tasks.of(argument.conversation)):
            if argument.prompt.lstrip().startswith(("/", "!")) or argument.attachments:
                raise AgentError("Commands and attachments have to wait until this turn ends.")
            said = (await task_for(argument, session, parts)).prompt if argument.has_selection else argument.prompt
            session.conversation(argument.conversation).tell(said)
            return {"task": running, "steered": True}

        async def work(frontend: Frontend) -> Result:
            task = await task_for(argument, session, parts)
            return await Chat(session, frontend, argument.conversation).submit(argument.prompt, task)

        return {"task": parts.tasks.start(session, work, conversation=argument.conversation), "steered": False}

    async def complete(self, argument: Place) -> object:
        return await complete(self._parts.folders.locate(argument.uri, argument.conversation)[0], argument.text)

    async def transcript(self, argument: Place) -> object:
        session, _ = self._parts.folders.locate(argument.uri, argument.conversation)
        id = argument.conversation or ""
        return {"events": list(replay(id, session.records(id), session.catalogue))}

    async def status(self, argument: Place) -> object:
        session, _ = self._parts.folders.locate(argument.uri, argument.conversation)
        try:
            session.reload()
            found = await describe(session.settings)
            model, problem = found.model, found.problem
        except AgentError as error:
            model, problem = session.settings.model, str(error)
        root, mode = well_formed(str(session.workspace.root)), session.settings.mode
        return {"root": root, "model": model, "mode": mode, "trusted": session.workspace.trusted, "problem": problem}

    async def sides(self, argument: Sides) -> object:
        session, proposal = self._parts.folders.choose(argument.proposal)
        path, view = self._parts.documents.path_of(argument.uri), proposal.view(session.workspace)
        if path is None or path not in view.draft:
            raise AgentError("That proposal does not change that file.")
        before, after = view.live(path), view.with_conflicts_taken(path)
        return {"before": well_formed(before or ""), "after": well_formed(after or "")}

    async def diagnostics(self, argument: Forwarded) -> None:
        session, path = self._parts.folders.locate(argument.uri, None)
        if path:
            session.checker.forwarded[path] = [
                Diagnostic(path, item.range.start.line, item.message, item.source or "editor", str(item.code or ""))
                for item in argument.diagnostics
                if item.source != SOURCE and (item.severity or 1) <= 2
            ]

    async def stepped(self, argument: Step) -> None:
        if path := self._parts.documents.path_of(argument.uri):
            self._parts.editor_undo.stepped(path, argument.redo)


def _answering(handler: Callable[[Any], Awaitable[object]]) -> Callable[[object], Awaitable[object]]:
    async def answer(params: object) -> object:
        argument = argument_for(handler, params, f"lspAgent/{handler.__name__}")
        try:
            return msgspec.to_builtins(await handler(argument))
        except Exception as error:
            raise JsonRpcException(explain(error), _REQUEST_FAILED) from error

    return answer
