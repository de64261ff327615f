"""A workspace's stored conversations, as the user lists and manages them."""

import json
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from lsp_agent import storage
from lsp_agent.conversation.history import History
from lsp_agent.conversation.journal import (
    Journal,
    create_journal,
    journal_path,
    read_header,
    read_records,
    unknown_conversation,
)
from lsp_agent.conversation.records import Answered, Began, Ended, Record, Renamed
from lsp_agent.conversation.usage import spent_in
from lsp_agent.errors import AgentError, UsageError
from lsp_agent.models.messages import AssistantMessage, ToolResult, Usage, UserMessage
from lsp_agent.text.lines import count_of, fenced, well_formed
from lsp_agent.text.markdown import inert, literal
from lsp_agent.workspace.proposals import Proposals
from lsp_agent.workspace.workspace import Workspace


class Summary(msgspec.Struct, frozen=True):
    id: str
    title: str
    updated: float
    turns: int = 0
    status: str = "unreadable"
    question: str | None = None  # the one that it waits on
    usage: Usage = Usage()


class Store:
    def __init__(self, workspace: Workspace, proposals: Proposals) -> None:
        self._workspace, self._proposals = workspace, proposals

    def path(self, id: str) -> Path:
        return journal_path(self._workspace.state, id)

    def summaries(self, most: int | None = None) -> list[Summary]:
        """The latest first. A subagent's has its lead's id, `_` and its name, and is left out."""
        found = sorted(
            (path for path in self.path("any").parent.glob("*.jsonl") if "_" not in path.stem),
            key=lambda path: -path.stat().st_mtime,
        )
        return [self.summary(path.stem) for path in found[:most]]

    def summary(self, id: str) -> Summary:
        if not self.path(id).exists():
            raise unknown_conversation(id)
        updated = self.path(id).stat().st_mtime
        try:
            records = read_records(self.path(id))
        except AgentError as error:
            return Summary(id, str(error), updated)
        history = History(records)
        last = next((r for r in reversed(records) if isinstance(r, Began | Answered | Ended)), None)
        status = last.status if isinstance(last, Ended) else "unfinished"
        turns = sum(isinstance(record, Began) for record in records)
        usage = spent_in(records)
        return Summary(
            id, history.title, updated, turns, status, history.waiting.question if history.waiting else None, usage
        )

    def rename(self, id: str, title: str) -> None:
        if not title.strip():
            raise UsageError("The title is empty.")
        with self._proposals.claim(id), closing(Journal(id, self.path(id))) as journal:
            journal.append(Renamed(well_formed(" ".join(title.split()))))

    def delete(self, id: str) -> None:
        """With its pending draft. What it applied can still be undone."""
        with self._proposals.claim(id):
            if not self.path(id).exists():
                raise unknown_conversation(id)
            self.path(id).unlink()
            self._proposals.path(id).unlink(missing_ok=True)
            self.remove_traces(id)

    def remove_traces(self, id: str) -> None:
        """Removes all else that was kept for a conversation, and its subagents' journals."""
        for child in self.path(id).parent.glob(f"{id}_*"):
            child.unlink()
        for folder in ("overflow", "answers", "offers", "teams", "scripts"):
            for kept in (self._workspace.state / folder).glob(f"{id}*"):
                kept.unlink()

    def branch(self, id: str, turns: int | None = None) -> str:
        """A new conversation with the first `turns` turns of this one, or all of them, and an empty draft."""
        records = read_records(self.path(id))
        starts = [index for index, record in enumerate(records) if isinstance(record, Began)]
        if turns is not None and not 1 <= turns <= len(starts):
            raise UsageError(f"Conversation {id} has {count_of(len(starts), 'turn')}, counted from 1.")
        kept = records[: starts[turns]] if turns and turns < len(starts) else records
        copy = storage.new_id()
        create_journal(self.path(copy), self._workspace.root, kept)
        with closing(Journal(copy, self.path(copy))) as journal:
            journal.answer_the_rest("Not run: the conversation was branched here.")  # or it could be approved twice
            journal.append(Renamed(f"{journal.history.title} (branch)"))
            journal.append(UserMessage("This is a branch. Edits above that the user had not accepted are not in it."))
        return copy

    def last_request(self, id: str) -> History:
        """The history as it was when the model was last asked."""
        records = read_records(self.path(id))
        for index, record in reversed(list(enumerate(records))):
            if isinstance(record, AssistantMessage) or (isinstance(record, Ended) and record.unanswered_request):
                return History(records[:index])
        raise AgentError(f"Conversation {id} has made no request.")

    def markdown(self, id: str) -> str:
        records = read_records(self.path(id))
        return "\n\n".join([f"# {literal(History(records).title)}", *_sections(records)]) + "\n"


def workspace_of(id: str) -> Path | None:
    """The root of the workspace that holds a conversation, wherever that is."""
    found = next(storage.home("state").glob(f"workspaces/*/conversations/{storage.valid_id(id)}.jsonl"), None)
    return Path(read_header(found).root) if found else None


def _sections(records: list[Record]) -> Iterator[str]:
    turns = 0
    for record in records:
        match record:
            case Began():
                yield f"## Turn {(turns := turns + 1)}: {literal(record.title)}"
            case UserMessage():
                yield "> " + inert(record.text).replace("\n", "\n> ")
            case AssistantMessage():
                yield from [inert(record.text)] * bool(record.text)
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
