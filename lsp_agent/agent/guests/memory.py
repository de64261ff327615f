"""Remembers a guest's own session, so that the conversation's next turn can go on in it."""

from pathlib import Path

import msgspec

from lsp_agent import storage
from lsp_agent.agent.turn.turn import Turn

_VERSION = 1


class GuestSession(msgspec.Struct, frozen=True):
    """The session in which a guest last worked for a conversation."""

    id: str
    guest: str
    folder: str  # a digest of where it worked, since guests keep their sessions by that
    history: str  # a digest of the conversation's messages that it knows


def remember(turn: Turn, guest: str, folder: Path, id: str) -> None:
    """Stores a session as one that knows the whole conversation so far."""
    storage.write_private(_path(turn), storage.encode(_as_of_now(turn, guest, folder, id), _VERSION))


def recall(turn: Turn, guest: str, folder: Path) -> str | None:
    """Returns the stored session's id, unless the conversation has been rewound or has gone on without the guest."""
    if not _path(turn).exists():
        return None
    stored = storage.load(_path(turn), GuestSession, _VERSION)
    return stored.id if stored == _as_of_now(turn, guest, folder, stored.id) else None


def _as_of_now(turn: Turn, guest: str, folder: Path, id: str) -> GuestSession:
    history = storage.digest(*(message.text for message in turn.journal.history.messages))
    return GuestSession(id, guest, storage.digest(folder), history)


def _path(turn: Turn) -> Path:
    return turn.session.workspace.state / "guests" / f"{turn.journal.id}.json"
