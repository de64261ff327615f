"""A stored conversation as the events that a front end would have heard."""

from collections.abc import Iterable, Iterator

from lsp_agent.agent.calls.catalogue import Catalogue
from lsp_agent.agent.calls.validation import Valid, validate
from lsp_agent.agent.events import Event, Result, Started, Steered, Todos
from lsp_agent.agent.gate.reports import finished_event, started_event
from lsp_agent.conversation.records import Began, Ended, Nested, Record
from lsp_agent.conversation.usage import total, usage_of
from lsp_agent.models.messages import AssistantMessage, TextDelta, ToolCall, ToolResult, Usage, UserMessage


def replay(id: str, records: Iterable[Record], catalogue: Catalogue) -> Iterator[Event]:
    """Yields the events of a conversation, from its journal's records."""
    calls: dict[str, tuple[ToolCall, Valid | Exception]] = {}
    spent, answer = Usage(), ""
    for record in records:
        if usage := usage_of(record):
            spent = total([spent, usage])
        match record:
            case Began():
                spent, answer = Usage(), ""
                yield Started(id, record.title, record.prompt)
            case UserMessage() if record.steering:
                yield Steered(record.steering)
            case AssistantMessage():
                answer = record.text
                if record.text:
                    yield TextDelta(record.text)
                for call in record.calls:
                    calls[call.id] = call, validate(call, catalogue)
                    yield started_event(*calls[call.id])
            case ToolResult() if record.call_id in calls:
                yield from _finished(*calls[record.call_id], record)
            case Nested():
                valid = validate(record.call, catalogue)
                yield started_event(record.call, valid)
                yield from _finished(record.call, valid, record.result)
            case Ended():
                yield Result(record.status, record.text or answer, id, usage=spent)


def _finished(call: ToolCall, valid: Valid | Exception, result: ToolResult) -> Iterator[Event]:
    if isinstance(valid, Valid) and valid.tool.name == "TodoWrite" and not result.failed:
        yield Todos(valid.arguments.todos)
    yield finished_event(started_event(call, valid), result)
