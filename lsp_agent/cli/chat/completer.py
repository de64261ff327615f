"""The core's completions, and those of the commands that only a terminal has."""

from collections.abc import AsyncGenerator, Callable, Iterable
from contextlib import suppress

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from lsp_agent.cli.display.drawings import flattened
from lsp_agent.errors import AgentError
from lsp_agent.service import completion
from lsp_agent.service.service import Service
from lsp_agent.text.terminal import escape_controls

OWN_COMMANDS = {"/review": "Reviews the pending change, whole or hunk by hunk.", "/quit": "Leaves the chat."}


class ChatCompleter(Completer):
    """Offers completions for the input, while they are `wanted`."""

    def __init__(self, service: Callable[[], Service], wanted: Callable[[], bool]) -> None:
        self._service, self._wanted = service, wanted

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        return ()

    async def get_completions_async(
        self, document: Document, complete_event: CompleteEvent
    ) -> AsyncGenerator[Completion, None]:
        if not self._wanted():
            return
        text, found = document.text_before_cursor, []
        with suppress(AgentError, OSError):
            found = await self._service().assist.complete(text)
        own = [completion.Completion(text, *each) for each in OWN_COMMANDS.items() if text and each[0].startswith(text)]
        for each in (*found, *own):
            yield Completion(escape_controls(each.text), -len(each.replaces), display_meta=flattened(each.detail))
