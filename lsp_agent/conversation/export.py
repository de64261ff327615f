"""A conversation as Markdown."""

import json
from collections.abc import Iterator
from contextlib import suppress

from lsp_agent.conversation.history import History
from lsp_agent.conversation.records import Began, Ended, Record
from lsp_agent.models.messages import AssistantMessage, ToolResult, UserMessage
from lsp_agent.text.lines import fenced, well_formed
from lsp_agent.text.markdown import inert, literal


def as_markdown(records: list[Record]) -> str:
    """Writes a conversation as a document."""
    return "\n\n".join([f"# {literal(History(records).title)}", *_sections(records)]) + "\n"


def _sections(records: list[Record]) -> Iterator[str]:
    turns = 0
    for record in records:
        match record:
            case Began():
                yield f"## Turn {(turns := turns + 1)}: {literal(record.title)}"
            case UserMessage():
                yield "> " + inert(record.text).replace("\n", "\n> ")
            case AssistantMessage():
                if record.text:
                    yield inert(record.text)
                for call in record.calls:
                    yield f"**{literal(call.name)}**\n\n{fenced(_pretty(call.arguments), 'json')}"
            case ToolResult():
                yield fenced(record.text, "text")
            case Ended() if record.status != "done":
                yield f"*{record.status.capitalize()}: {literal(record.text)}*"


def _pretty(arguments: str) -> str:
    with suppress(ValueError):
        return well_formed(json.dumps(json.loads(arguments), indent=2, ensure_ascii=False))
    return arguments
