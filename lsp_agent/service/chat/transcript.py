"""A stored conversation as the events that a front end would have heard."""

from collections.abc import Iterable, Iterator

from lsp_agent.agent.calls.catalogue import Catalogue
from lsp_agent.agent.calls.validation import Valid, validate
from lsp_agent.agent.events import Event, Result, Started, Todos, ToolFinished, ToolStarted
from lsp_agent.conversation.records import Began, Ended, Nested, Record
from lsp_agent.conversation.usage import total, usage_of
from lsp_agent.models.messages import AssistantMessage, TextDelta, ToolCall, ToolResult, Usage


def replay(id: str, records: Iterable[Record], catalogue: Catalogue) -> Iterator[Event]:
    calls: dict[str, tuple[ToolCall, Valid | Exception]] = {}
    spent, answer = Usage(), ""
    for record in records:
        if usage := usage_of(record):
            spent = total([spent, usage])
        match record:
            case Began():
                spent, answer = Usage(), ""
                yield Started(id, record.title, record.prompt)
            case AssistantMessage():
                answer = record.text
                if record.text:
                    yield TextDelta(record.text)
                for call in record.calls:
                    calls[call.id] = call, validate(call, catalogue)
                    yield _started(*calls[call.id])
            case ToolResult() if record.call_id in calls:
                yield from _finished(*calls[record.call_id], record)
            case Nested():
                valid = validate(record.call, catalogue)
                yield _started(record.call, valid)
                yield from _finished(record.call, valid, record.result)
            case Ended():
                yield Result(record.status, record.text or answer, id, usage=spent)


def _started(call: ToolCall, valid: Valid | Exception) -> ToolStarted:
    if isinstance(valid, Valid):
        return ToolStarted(call.id, valid.tool.name, valid.effects.subject)
    return ToolStarted(call.id, call.name, "")


def _finished(call: ToolCall, valid: Valid | Exception, result: ToolResult) -> Iterator[Event]:
    if isinstance(valid, Valid) and valid.tool.name == "TodoWrite" and not result.failed:
        yield Todos(valid.arguments.todos)
    yield ToolFinished.of(_started(call, valid), result)
