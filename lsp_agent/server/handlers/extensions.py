"""The `lspAgent/...` methods that plugins call. docs/reference/protocol.md describes each."""

from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from pygls.exceptions import JsonRpcException

from lsp_agent.errors import AgentError, explain
from lsp_agent.server.components import Components
from lsp_agent.server.handlers.first_run import FirstRunHandler
from lsp_agent.server.handlers.requests import Run, Span, code_action
from lsp_agent.server.protocol import argument_for
from lsp_agent.server.review.hunks import SOURCE
from lsp_agent.server.tasks.frontend import for_plugin
from lsp_agent.service.assist import EditorError
from lsp_agent.service.requests.chat_line import ChatLine
from lsp_agent.service.service import Service

_REQUEST_FAILED = -32803


class Place(msgspec.Struct):
    """The file or conversation that a request is about, and any text to complete."""

    uri: str | None = None
    conversation: str | None = None
    text: str = ""


class Step(msgspec.Struct):
    """The argument of `lspAgent/stepped`. `redo` is None for a jump over several steps."""

    uri: str
    redo: bool | None = None


class Sides(msgspec.Struct):
    """The argument of `lspAgent/sides`: one file of a proposal."""

    proposal: str
    uri: str


class Page(msgspec.Struct):
    """The argument of `lspAgent/servePage`."""

    address: str
    forwarded: str | None = None


class _Reported(msgspec.Struct):
    range: Span
    message: str
    severity: int | None = None
    source: str | None = None
    code: str | int | None = None


class Forwarded(msgspec.Struct):
    """The argument of `lspAgent/diagnostics`: what other language servers report in a file."""

    uri: str
    diagnostics: list[_Reported]


class Extensions:
    """Handles the `lspAgent/...` methods."""

    def __init__(self, components: Components) -> None:
        self._components = components
        handlers: dict[str, Callable[[Any], Awaitable[object]]] = {
            "lspAgent/chat": self.chat,
            "lspAgent/complete": self.complete,
            "lspAgent/transcript": self.transcript,
            "lspAgent/status": self.status,
            "lspAgent/setUp": FirstRunHandler(components).set_up,
            "lspAgent/sides": self.sides,
            "lspAgent/errors": self.errors,
            "lspAgent/servePage": self.serve_page,
            "lspAgent/diagnostics": self.diagnostics,
            "lspAgent/stepped": self.stepped,
        }
        self.methods = {method: _answering(method, handler) for method, handler in handlers.items()}

    async def chat(self, argument: Run) -> object:
        """Starts a task for a chat line, or steers the task that is running in its conversation."""
        components = self._components
        service, _ = components.folders.locate(argument.uri, argument.conversation)
        action = code_action(argument, components)
        if id := components.tasks.of(argument.conversation):
            running = components.tasks.running[id].task
            if service.tasks.is_command(argument.prompt) or argument.attachments:
                raise AgentError("Commands and attachments have to wait until this turn ends.")
            prompt = await service.tasks.prompt_for(action) if argument.has_selection else None
            if running.steer(argument.prompt, prompt):
                return {"task": id, "steered": True}
        request = ChatLine(argument.prompt, action, conversation=argument.conversation)
        return {"task": components.tasks.start(service, request), "steered": False}

    async def complete(self, argument: Place) -> object:
        """Completes a chat message."""
        return await self._service(argument).assist.complete(argument.text)

    async def transcript(self, argument: Place) -> object:
        """Returns a conversation's events, for a plugin to draw again."""
        events = self._service(argument).conversations.transcript(argument.conversation or "")
        return {"events": [for_plugin(event) for event in events]}

    async def status(self, argument: Place) -> object:
        """Returns the model, the mode, and any problem with the set-up."""
        return await self._service(argument).setup.status(argument.conversation)

    async def sides(self, argument: Sides) -> object:
        """Returns a file's text without a proposal and with it."""
        service, proposal = self._components.folders.choose(argument.proposal)
        if not (path := self._components.documents.path_of(argument.uri)):
            raise AgentError("That proposal does not change that file.")
        before, after = service.review.sides(proposal, path)
        return {"before": before, "after": after}

    async def errors(self, argument: Place) -> object:
        """Returns the errors that our checkers find in a file."""
        service, path = self._components.folders.locate(argument.uri, None)
        return await service.assist.errors_in(path) if path else []

    async def serve_page(self, argument: Page) -> None:
        """Starts the page server, so that a link to a published page works again."""
        for service in self._components.folders.services:
            await service.admin.pages.serve_if_own(argument.address, argument.forwarded)

    async def diagnostics(self, argument: Forwarded) -> None:
        """Keeps other language servers' errors and warnings, for a later Fix."""
        service, path = self._components.folders.locate(argument.uri, None)
        errors = [
            EditorError(item.range.start.line, item.message, item.source or "editor", str(item.code or ""))
            for item in argument.diagnostics
            if item.source != SOURCE and (item.severity or 1) <= 2
        ]
        if path:
            service.assist.note_editor_errors(path, errors)

    async def stepped(self, argument: Step) -> None:
        """Notes that a buffer's last change was an undo or a redo."""
        if path := self._components.documents.path_of(argument.uri):
            self._components.editor_undo.stepped(path, argument.redo)

    def _service(self, place: Place) -> Service:
        return self._components.folders.locate(place.uri, place.conversation)[0]


def _answering(method: str, handler: Callable[[Any], Awaitable[object]]) -> Callable[[object], Awaitable[object]]:
    async def answer(params: object) -> object:
        argument = argument_for(handler, params, method)
        try:
            return msgspec.to_builtins(await handler(argument))
        except Exception as error:
            raise JsonRpcException(explain(error), _REQUEST_FAILED) from error

    return answer
