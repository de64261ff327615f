"""Lists, shows and manages a workspace's conversations."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from lsp_agent.agent.events import Event, Frontend
from lsp_agent.agent.session.session import Session
from lsp_agent.conversation.history import History
from lsp_agent.conversation.journal import journal_path, read_records, unknown_conversation
from lsp_agent.conversation.records import Ended, Planning
from lsp_agent.conversation.store import Summary, workspace_of
from lsp_agent.conversation.usage import spent_in
from lsp_agent.errors import UsageError
from lsp_agent.models.messages import Usage
from lsp_agent.workspace.workspace import Workspace


class ConversationState(msgspec.Struct, frozen=True):
    """Where a conversation stands."""

    planning: bool  # the model has entered plan mode
    in_worktree: bool
    spent: Usage
    context_used: int  # tokens, about
    context_window: int  # 0 until a model has been asked


class Conversations:
    """Reads and manages the conversations of one workspace, by their ids."""

    def __init__(self, session: Session) -> None:
        self._session, self._store = session, session.store

    def summaries(self, most: int | None = None) -> list[Summary]:
        """Lists the conversations, the latest first."""
        return self._store.summaries(most)

    def latest(self) -> str | None:
        """Returns the id of the latest conversation."""
        return next(iter(self._store.latest(1)), None)

    def has(self, id: str) -> bool:
        """Says whether the conversation is in this workspace. An unsaved one leaves only its proposal behind."""
        return self._store.has(id) or bool(self._session.home.review.proposals.find(id))

    def require(self, id: str) -> str:
        """Returns `id`. Raises `UsageError` unless that conversation can be resumed."""
        if not self._store.has(id):
            raise unknown_conversation(id)
        return id

    def state(self, id: str | None) -> ConversationState:
        """Reads where a conversation stands from its journal."""
        records = self._store.records(id) if id and self._store.has(id) else []
        history = History(records)
        return ConversationState(
            bool(history.planning), bool(history.folder), spent_in(records), history.tokens, history.window
        )

    def transcript(self, id: str) -> list[Event]:
        """Returns a conversation as the events that a front end would have been sent."""
        from lsp_agent.service.transcript import Runs, replay

        records = self._store.records(id)
        runs: Runs = "nowhere"
        if self._session.conversations.get(id).is_running:
            runs = "here"
        elif not (records and isinstance(records[-1], Ended)) and self._session.home.review.proposals.is_claimed(id):
            runs = "elsewhere"
        return list(replay(id, records, self._session.tools.offered, runs))

    def as_markdown(self, id: str) -> str:
        """Returns a conversation as a Markdown document."""
        from lsp_agent.conversation.export import as_markdown

        return as_markdown(self._store.records(id))

    def rename(self, id: str, title: str) -> None:
        """Gives a conversation a title."""
        self._store.rename(id, title)

    def delete(self, id: str) -> None:
        """Deletes a conversation and its pending draft."""
        self._store.delete(id)

    def branch(self, id: str, turns: int | None = None) -> str:
        """Copies a conversation, or its first `turns` turns, and returns the copy's id."""
        return self._store.branch(id, turns)

    def set_mode(self, id: str | None, mode: str) -> None:
        """Sets the mode for as long as this process runs. That also ends a plan mode that the model began."""
        self._session.config.override(mode=mode)
        if id and self._store.history(id).planning:
            self._store.note(id, Planning(None))

    def flags_of_last_request(self, id: str) -> Mapping[str, Any]:
        """Returns the flags of the run that last asked the model."""
        turn = self._store.last_request(id).turn
        return turn.flags if turn else {}

    async def last_request(self, id: str, frontend: Frontend) -> bytes:
        """Returns the body of the last request that was sent, given the same flags."""
        history = self._store.last_request(id)
        model = await self._session.model(frontend, history.turn.model if history.turn else None)
        return model.body(history.request())


def find_waiting(id: str) -> tuple[Path, Mapping[str, Any]]:
    """Finds a conversation that waits for an answer, in any workspace. Returns that root, and the flags of its run."""
    root = workspace_of(id)
    if root is None:
        raise UsageError(f"There is no conversation {id}.")
    history = History(read_records(journal_path(Workspace(root).state, id)))
    if not (history.waiting and history.turn):
        raise UsageError(f"Conversation {id} is not waiting for an answer.")
    return root, history.turn.flags
