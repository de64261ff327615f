"""The `lspAgent/...` methods that plugins call. docs/reference/protocol.md describes each."""

from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from pygls.exceptions import JsonRpcException

from lsp_agent.errors import AgentError, explain
from lsp_agent.server.handlers.requests import Run, Span, code_action
from lsp_agent.server.parts import Parts
from lsp_agent.server.protocol import argument_for
from lsp_agent.server.review.hunks import SOURCE
from lsp_agent.server.tasks.frontend import for_plugin
from lsp_agent.service.assist import EditorError
from lsp_agent.service.requests.chat_line import ChatLine
from lsp_agent.service.service import Service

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


class Page(msgspec.Struct):
    address: str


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
        handlers: dict[str, Callable[[Any], Awaitable[object]]] = {
            "lspAgent/chat": self.chat,
            "lspAgent/complete": self.complete,
            "lspAgent/transcript": self.transcript,
            "lspAgent/status": self.status,
            "lspAgent/sides": self.sides,
            "lspAgent/errors": self.errors,
            "lspAgent/servePage": self.serve_page,
            "lspAgent/diagnostics": self.diagnostics,
            "lspAgent/stepped": self.stepped,
        }
        self.methods = {method: _answering(method, handler) for method, handler in handlers.items()}

    async def chat(self, argument: Run) -> object:
        parts = self._parts
        service, _ = parts.folders.locate(argument.uri, argument.conversation)
        action = code_action(argument, parts)
        if id := parts.tasks.of(argument.conversation):
            running = parts.tasks.running[id].task
            if service.tasks.is_command(argument.prompt) or argument.attachments:
                raise AgentError("Commands and attachments have to wait until this turn ends.")
            prompt = await service.tasks.prompt_for(action) if argument.has_selection else None
            if running.steer(argument.prompt, prompt):
                return {"task": id, "steered": True}
        request = ChatLine(argument.prompt, action, conversation=argument.conversation)
        return {"task": parts.tasks.start(service, request), "steered": False}

    async def complete(self, argument: Place) -> object:
        return await self._service(argument).assist.complete(argument.text)

    async def transcript(self, argument: Place) -> object:
        events = self._service(argument).conversations.transcript(argument.conversation or "")
        return {"events": [for_plugin(event) for event in events]}

    async def status(self, argument: Place) -> object:
        return await self._service(argument).setup.status(argument.conversation)

    async def sides(self, argument: Sides) -> object:
        service, proposal = self._parts.folders.choose(argument.proposal)
        if not (path := self._parts.documents.path_of(argument.uri)):
            raise AgentError("That proposal does not change that file.")
        before, after = service.review.sides(proposal, path)
        return {"before": before, "after": after}

    async def errors(self, argument: Place) -> object:
        service, path = self._parts.folders.locate(argument.uri, None)
        return await service.assist.errors_in(path) if path else []

    async def serve_page(self, argument: Page) -> None:
        for service in self._parts.folders.services:
            await service.admin.pages.serve_if_own(argument.address)

    async def diagnostics(self, argument: Forwarded) -> None:
        service, path = self._parts.folders.locate(argument.uri, None)
        errors = [
            EditorError(item.range.start.line, item.message, item.source or "editor", str(item.code or ""))
            for item in argument.diagnostics
            if item.source != SOURCE and (item.severity or 1) <= 2
        ]
        if path:
            service.assist.note_editor_errors(path, errors)

    async def stepped(self, argument: Step) -> None:
        if path := self._parts.documents.path_of(argument.uri):
            self._parts.editor_undo.stepped(path, argument.redo)

    def _service(self, place: Place) -> Service:
        return self._parts.folders.locate(place.uri, place.conversation)[0]


def _answering(method: str, handler: Callable[[Any], Awaitable[object]]) -> Callable[[object], Awaitable[object]]:
    async def answer(params: object) -> object:
        argument = argument_for(handler, params, method)
        try:
            return msgspec.to_builtins(await handler(argument))
        except Exception as error:
            raise JsonRpcException(explain(error), _REQUEST_FAILED) from error

    return answer
