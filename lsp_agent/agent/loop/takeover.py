"""Makes a turn's draft refine the other pending proposals that change the same lines."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from lsp_agent.agent.gate.consent import Consent
from lsp_agent.agent.prompting.feedback import quoted_changes
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.errors import AgentError
from lsp_agent.models.messages import Notice
from lsp_agent.text.diffs.diff import Change
from lsp_agent.workspace.joining import can_refine, join
from lsp_agent.workspace.proposals import Proposal

_KEEP_THEM = (
    "I had not yet accepted an earlier change to the same lines. It is now part of your draft, except for these parts, "
    "which your edit replaced:\n{}\nEdit those lines again to keep what these parts did, unless my request overrides "
    "it. If there is nothing to keep, say so in a few words."
)
_TAKEN = "The user refined your pending change in another conversation, which has it now."


class Takeover:
    """A reviewer that moves such proposals into the draft, so that the user has one to review and not two rivals."""

    def __init__(self, turn: Turn) -> None:
        self._turn, self._proposals = turn, turn.draft.checkout.review.proposals
        self._seen = turn.view.draft

    async def objection(self) -> str | None:
        """Returns the parts of them that the model's edit replaced, for it to work in again."""
        turn = self._turn
        # What is applied without a review must not take along a change that the user has not accepted.
        if turn.view.draft is self._seen or turn.scope.applies_unasked or turn.draft.applies_for_commands:
            return None
        replaced: list[tuple[Path, list[Change]]] = []
        for other in self._proposals.pending():
            if other.id != turn.draft.id and self._can_take(other):
                with suppress(AgentError), self._proposals.claim(other.id):  # refused while its own task runs
                    if self._proposals.find(other.id) == other:
                        replaced += (await self._take(other)).items()
        self._seen = turn.view.draft
        name, withholds = turn.view.workspace.name, Consent(turn).withholds
        quoted = [f"{name(path)}:\n{quoted_changes(changes)}" for path, changes in replaced if not withholds(path)]
        return _KEEP_THEM.format("\n".join(quoted)) if quoted else None

    def _can_take(self, other: Proposal) -> bool:
        view, store = self._turn.view, self._turn.session.store
        if other.applied or not can_refine(view.files(), other.view(view.workspace).files()):
            return False
        return not (store.has(other.id) and store.history(other.id).waiting)

    async def _take(self, other: Proposal) -> dict[Path, list[Change]]:
        turn = self._turn
        replaced = await turn.view.edit(partial(join, earlier=other.view(turn.view.workspace).files()))
        turn.draft.save()  # first, so that a crash loses neither
        self._proposals.hand_over(other, turn.draft.id)
        turn.draft.checkout.shadows.drop_soon(other.id)
        turn.session.conversations.get(other.id).tell(_TAKEN)
        turn.frontend.emit(Notice(f"“{other.title}” changes the same lines, so it is now part of this change."))
        return replaced
