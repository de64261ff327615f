"""Tells the model what the user made of its last proposal."""

from collections.abc import Iterable, Iterator

from lsp_agent.text.diffs.diff import Change
from lsp_agent.text.lines import fenced, shortened, to_lf
from lsp_agent.workspace.draft import FileDraft, Hunk
from lsp_agent.workspace.proposals import Proposal
from lsp_agent.workspace.view import View

_LONGEST_QUOTE, _LONGEST = 600, 6000


def review_feedback(offered: Proposal, view: View) -> str:
    """Describes the offered hunks that the user has rejected or rewritten.

    It is worked out from the text itself, so it holds however the user went about it: reject, undo or retyping.
    """
    pending = {hunk.id for file in view.draft.values() for hunk in file.hunks}
    notes = [
        note
        for path, file in offered.view(view.workspace).files().items()  # hunks that the text has are not among them
        for hunk in file.hunks
        for note in _note(f"{view.workspace.name(path)}:{hunk.start + 1}", file, hunk, hunk.id in pending)
    ]
    return shortened("\n".join(["Since your last turn:", *notes]), _LONGEST) if notes else ""


def _note(place: str, file: FileDraft, hunk: Hunk, pending: bool) -> Iterator[str]:
    if hunk.conflict:
        size = max(sum(len(change.new) for change in hunk.changes), hunk.end - hunk.start)
        now = "".join(file.lines[hunk.start : hunk.start + size + 1])
        yield f"The user rewrote what you proposed at {place}. It now reads:\n{_quoted(now)}"
    elif not pending:
        rejected = quoted_changes(hunk.changes)
        yield f"The user rejected your change at {place}, so do not make it again:\n{rejected}"


def _quoted(text: str) -> str:
    return fenced(shortened(to_lf(text), _LONGEST_QUOTE))


def quoted_changes(changes: Iterable[Change]) -> str:
    """Returns the changed lines with their signs, as a fenced block that is cut if it is long."""
    return _quoted(signed_lines(changes))


def signed_lines(changes: Iterable[Change]) -> str:
    """Returns the changed lines, each after its `-` or `+`."""
    return "".join(sign + line for c in changes for sign, side in (("-", c.old), ("+", c.new)) for line in side)
