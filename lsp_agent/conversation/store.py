"""A workspace's conversations: on disk, or under `--no-save` in memory."""

import time
from collections.abc import Callable, Iterable
from contextlib import closing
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
from lsp_agent.conversation.records import Answered, Began, Charged, Ended, Record, Renamed, Rewound, turn_starts
from lsp_agent.conversation.usage import spent_in
from lsp_agent.errors import AgentError, UsageError
from lsp_agent.models.messages import AssistantMessage, Usage, UserMessage
from lsp_agent.text.lines import count_of
from lsp_agent.workspace.proposals import Proposals
from lsp_agent.workspace.workspace import Workspace

# The folders whose files start with an id.
_TRACES = ("overflow", "answers", "offers", "snapshots", "teams", "scripts", "guests")


class Summary(msgspec.Struct, frozen=True):
    """Describes a conversation in a list."""

    id: str
    title: str
    updated: float
    turns: int = 0
    status: str = "unreadable"
    question: str | None = None  # the one that it waits on
    usage: Usage = Usage()


class ConversationStore:
    """Creates, opens, lists and deletes the journals of one workspace."""

    def __init__(self, workspace: Workspace, proposals: Proposals, saves: Callable[[], bool]) -> None:
        """Where `saves` returns false, what is added to a conversation stays in memory."""
        self._workspace, self._proposals = workspace, proposals
        self._unsaved: dict[str, Journal] = {}
        self._saved_traces: set[Path] = set()  # of stored conversations that go on unsaved
        self._saves = saves

    def path(self, id: str) -> Path:
        """Returns the file of a conversation's journal."""
        return journal_path(self._workspace.state, id)

    def has(self, id: str) -> bool:
        """Says whether the conversation exists."""
        return id in self._unsaved or self.path(id).is_file()

    def is_saved(self, id: str) -> bool:
        """Says whether the conversation's new records go to the disk."""
        return id not in self._unsaved

    def records(self, id: str) -> list[Record]:
        """Reads the records that are in force."""
        return self._unsaved[id].records if id in self._unsaved else read_records(self.path(id))

    def history(self, id: str | None) -> History:
        """Reads a conversation's state, which is empty where there is no such conversation."""
        return History(self.records(id) if id and self.has(id) else ())

    def create(self, id: str, records: Iterable[Record] = ()) -> Journal:
        """Starts a journal, and opens it."""
        if self._saves():
            create_journal(self.path(id), self._workspace.root, records)
        else:
            self._unsaved[id] = Journal(id, None, records)
        return self.open(id)

    def open(self, id: str) -> Journal:
        """Opens the journal of a conversation that the caller has claimed."""
        if not self._saves() and id not in self._unsaved:
            self._unsaved[id] = Journal(id, None, self.records(id))
            self._saved_traces.update(self._traces(id))
        return self._journal(id)

    def note(self, id: str, record: Record) -> None:
        """Adds a record between turns."""
        with self._proposals.claim(id), closing(self.open(id)) as journal:
            journal.append(record)

    def latest(self, most: int | None = None) -> list[str]:
        """Lists ids, the latest first. A subagent's has its lead's id, `_` and its name, and is left out."""
        paths = [path for path in self.path("any").parent.glob("*.jsonl") if "_" not in path.stem]
        return [path.stem for path in sorted(paths, key=lambda path: -path.stat().st_mtime)[:most]]

    def summaries(self, most: int | None = None) -> list[Summary]:
        """Describes the conversations, the latest first."""
        return [self.summary(id) for id in self.latest(most)]

    def summary(self, id: str) -> Summary:
        """Describes one conversation."""
        if not self.has(id):
            raise unknown_conversation(id)
        updated = self.path(id).stat().st_mtime if self.is_saved(id) else time.time()
        try:
            records = self.records(id)
        except AgentError as error:
            return Summary(id, str(error), updated)
        history = History(records)
        last = next((r for r in reversed(records) if isinstance(r, Began | Answered | Ended)), None)
        status = last.status if isinstance(last, Ended) else "unfinished"
        turns = sum(isinstance(record, Began) for record in records)
        question = history.waiting.question if history.waiting else None
        return Summary(id, history.title, updated, turns, status, question, spent_in(records))

    def rename(self, id: str, title: str) -> None:
        """Gives a conversation a title."""
        if not title.strip():
            raise UsageError("The title is empty.")
        with self._proposals.claim(id), closing(self._journal(id)) as journal:
            journal.append(Renamed(" ".join(title.split())))

    def delete(self, id: str) -> None:
        """Deletes a conversation with its pending draft. What it applied can still be undone."""
        with self._proposals.claim(id):
            if not self.path(id).exists():
                raise unknown_conversation(id)
            self._proposals.delete(id)
            for path in (self.path(id), *self._traces(id)):
                path.unlink()

    def branch(self, id: str, turns: int | None = None) -> str:
        """Makes a new conversation from the first `turns` turns of this one, or all of them, with an empty draft."""
        records = self.records(id)
        starts = turn_starts(records)
        if turns is not None and not 1 <= turns <= len(starts):
            raise UsageError(f"Conversation {id} has {count_of(len(starts), 'turn')}, counted from 1.")
        kept = records[: starts[turns]] if turns and turns < len(starts) else records
        with closing(self.create(storage.new_id(), kept)) as journal:
            journal.answer_the_rest("Not run: the conversation was branched here.")  # or it could be approved twice
            journal.append(Renamed(f"{journal.history.title} (branch)"))
            journal.append(UserMessage("This is a branch. Edits above that the user had not accepted are not in it."))
        return journal.id

    def rewind(self, id: str, kept: int) -> None:
        """Takes back all but the first `kept` records of a claimed conversation. Its name and its cost stay."""
        records = self.records(id)
        names = [record for record in records[kept:] if isinstance(record, Renamed)]
        lasting: list[Record] = [Charged(spent_in(records[kept:])), *names]
        with closing(self.open(id)) as journal:
            for record in (Rewound(kept), *lasting):
                journal.append(record)
            journal.sync()
        if id in self._unsaved:
            self._unsaved[id] = Journal(id, None, [*records[:kept], *lasting])

    def last_request(self, id: str) -> History:
        """Returns the history as it was when the model was last asked."""
        records = self.records(id)
        for index, record in reversed(list(enumerate(records))):
            if isinstance(record, AssistantMessage) or (isinstance(record, Ended) and record.unanswered_request):
                return History(records[:index])
        raise AgentError(f"Conversation {id} has made no request.")

    def close(self) -> None:
        """Removes every trace of the turns that were not saved."""
        for path in {path for id in self._unsaved for path in self._traces(id)} - self._saved_traces:
            path.unlink(missing_ok=True)

    def _journal(self, id: str) -> Journal:
        return self._unsaved.get(id) or Journal(id, self.path(id))

    def _traces(self, id: str) -> list[Path]:
        """Its subagents' journals, and all else that is kept for it but its draft."""
        kept = [path for folder in _TRACES for path in (self._workspace.state / folder).glob(f"{id}*")]
        return [*self.path(id).parent.glob(f"{id}_*"), *kept]


def workspace_of(id: str) -> Path | None:
    """Finds the root of the workspace that holds a conversation, wherever that is."""
    found = next(storage.home("state").glob(f"workspaces/*/conversations/{storage.valid_id(id)}.jsonl"), None)
    return Path(read_header(found).root) if found else None
