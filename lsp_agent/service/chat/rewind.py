"""`/rewind`, which takes back a conversation's last turns together with their code."""

from pathlib import Path

import msgspec

from lsp_agent.agent.events import Redraw, Result
from lsp_agent.agent.questions import Option
from lsp_agent.conversation.records import Began, Moved, Opened, Record, turn_starts
from lsp_agent.errors import UsageError
from lsp_agent.service.chat.chat import Chat
from lsp_agent.service.chat.command import command, moment
from lsp_agent.text.markdown import literal
from lsp_agent.workspace.diffs import display_diff
from lsp_agent.workspace.reversal import whole_change
from lsp_agent.workspace.review.review import Review
from lsp_agent.workspace.view import View


class _Point(msgspec.Struct, frozen=True):
    """The moment before a turn."""

    index: int  # of the turn's first record
    opened: Opened
    began: Began


@command("rewind", "[TURN]")
async def rewind(chat: Chat, turn: str) -> str | Result:
    """Takes the conversation and your code back to before one of your messages."""
    session, id = chat.session, chat.current()
    records = session.store.records(id)
    points = _points(records)
    if not points:
        raise UsageError("There is no turn here to go back to.")
    rows = [
        Option(number, point.began.title, description=f"Turn {number} · {moment(point.opened.at / 1e9)}")
        for number, point in reversed(points.items())
    ]
    if not (chosen := turn or await chat.pick("Go back to before which message?", rows)):
        return ""
    if not (point := points.get(chosen)):
        raise UsageError(f"Give a turn from {min(map(int, points))} to {max(map(int, points))}, or none for a list.")

    review = _review_of(chat)
    with review.proposals.claim(id):
        if session.store.records(id) != records:
            raise UsageError("The conversation changed while you were choosing. Run /rewind again.")
        earlier = review.proposals.snapshot(id, point.opened.at) if point.opened.had_draft else None
        taken = await review.rewind(id, point.opened.at, earlier)
        session.store.rewind(id, point.index)
    session.conversations.get(id).forget_files()
    session.home.shadows.drop_soon(id)
    chat.frontend.emit(Redraw(id))
    report = f'Went back to before "{point.began.title}". {taken.details}'.rstrip()
    return Result("done", literal(report), id, unsent=(point.began.prompt,) if point.began.prompt else ())


def applied_diff(chat: Chat) -> str:
    """Returns the diff of all that the conversation has put in the files and is still there."""
    review = _review_of(chat)
    applied = review.undo_stack.applied_by(chat.current())
    return display_diff(review.workspace, whole_change(View(review.workspace), applied).files())


def _points(records: list[Record]) -> dict[str, _Point]:
    """By the turns' numbers. A rewind cannot cross a move into or out of a worktree."""
    last_move = max((index for index, record in enumerate(records) if isinstance(record, Moved)), default=-1)
    begun = [record for record in records if isinstance(record, Began)]
    return {
        str(number): _Point(index, first, began)
        for number, (index, began) in enumerate(zip(turn_starts(records), begun, strict=True), 1)
        if isinstance(first := records[index], Opened) and index > last_move
    }


def _review_of(chat: Chat) -> Review:
    folder = chat.history().folder
    return (chat.session.worktree(Path(folder)) if folder and Path(folder).is_dir() else chat.session.home).review
