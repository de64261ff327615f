"""A stored conversation as the events that a front end would have heard."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Literal

import msgspec
from msgspec.structs import replace

from lsp_agent.agent.calls.catalogue import Catalogue
from lsp_agent.agent.calls.validation import Valid, validate
from lsp_agent.agent.events import Event, Result, Started, Steered, Todos
from lsp_agent.agent.gate.reports import finished_event, started_event
from lsp_agent.conversation.records import Began, Ended, Nested, Opened, Record, Shown
from lsp_agent.conversation.usage import total, usage_of
from lsp_agent.models.messages import AssistantMessage, TextDelta, ToolCall, ToolResult, Usage, UserMessage

_INTERRUPTED = "This turn did not finish, since lsp-agent stopped. /retry goes on with it."
_ELSEWHERE = "This turn is still running in another lsp-agent."

Runs = Literal["here", "elsewhere", "nowhere"]


def replay(id: str, records: Sequence[Record], catalogue: Catalogue, runs: Runs) -> Iterator[Event]:
    """Yields the events of a conversation. Every turn ends in a result, except the last if it `runs` here."""
    first_stored = next((index for index, each in enumerate(records) if isinstance(each, Opened)), len(records))
    stored = [each.event for each in records[first_stored:] if isinstance(each, Shown)]
    is_open = False
    for event in chain(_from_messages(id, records[:first_stored], catalogue), msgspec.convert(stored, list[Event])):
        if isinstance(event, Started | Result):
            if is_open and isinstance(event, Started):
                yield Result("failed", _INTERRUPTED, id)
            is_open = isinstance(event, Started)
            event = replace(event, conversation=id)  # a branch has a copy of another's events
        yield event
    if is_open and runs != "here":
        yield Result("failed", _ELSEWHERE if runs == "elsewhere" else _INTERRUPTED, id)


def _from_messages(id: str, records: Iterable[Record], catalogue: Catalogue) -> Iterator[Event]:
    """Works the events out for turns of version 1 of the journal, which stored none."""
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
