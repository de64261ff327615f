"""Takes the user through a proposal, whole or hunk by hunk."""

import msgspec

from lsp_agent.agent.questions import NO, YES, Option, Question
from lsp_agent.cli.chat.asker import Asker
from lsp_agent.cli.chat.feed import Feed
from lsp_agent.service.review import Reviews
from lsp_agent.text.lines import count_of
from lsp_agent.workspace.proposals import Proposal

_BY_HUNK, _LATER = Option("hunks", "Hunk by hunk"), Option("later", "Later")


class Reviewer(msgspec.Struct):
    """Asks the user about a proposal, and accepts or rejects it as they say."""

    reviews: Reviews
    asker: Asker
    feed: Feed

    async def reopen(self, id: str | None) -> str:
        """Reviews that proposal, or else the newest, with a verdict on the files as they are now."""
        proposal = await self.reviews.with_current_verdict(self.reviews.choose(id))
        if summary := self.reviews.summary(proposal):
            self.feed.show(summary)
        return await self.review(proposal.id)

    async def review(self, id: str) -> str:
        """Returns the user's own words, if they typed any. Those are their next message."""
        proposal = self.reviews.choose(id)
        hunks = [hunk.id for _, hunk in self.reviews.sections(proposal) if hunk]
        options = (YES, _BY_HUNK, NO, _LATER) if len(hunks) > 1 else (YES, NO, _LATER)
        answer = await self.asker.ask(Question("Apply this change?", options, free_text=True), echo_words=False)
        if answer.text:
            return answer.text  # the draft stays, for those words to refine
        (choice,) = answer.chosen
        answers, reasons = await self._by_hunk(proposal) if choice == _BY_HUNK else (dict.fromkeys(hunks, choice), "")
        applied, rejected = ([hunk for hunk in answers if answers[hunk] == kind] for kind in (YES, NO))
        if applied and not await self._can_stand_alone(proposal, applied):
            applied = rejected = []
        if applied:
            accepted = await self.reviews.accept(id, applied)
            self.feed.note(f"Applied {count_of(len(applied), 'hunk')}. /undo reverses it.", "green")
            if accepted.warning and not accepted.needs_the_rest:  # of which the user has been asked
                self.feed.note(accepted.warning, "yellow")
        if rejected:
            details = (await self.reviews.reject(id, rejected)).details
            self.feed.note(f"Rejected {count_of(len(rejected), 'hunk')}. {details}".rstrip())
        if left := len(hunks) - len(applied) - len(rejected):
            self.feed.note(f"Not applied: {count_of(left, 'hunk')}. /review comes back to it.")
        return reasons

    async def _by_hunk(self, proposal: Proposal) -> tuple[dict[str, Option], str]:
        """Nothing is applied until the last answer, so Esc leaves it all as it was."""
        sections = list(self.reviews.sections(proposal))
        summary = self.reviews.summary(proposal)
        places = {hunk.id: f"{hunk.path}:{hunk.line}" for hunk in summary.hunks} if summary else {}
        answers: dict[str, Option] = {}
        header, reasons = "", []
        for text, hunk in sections:
            if hunk is None:
                header = text
                continue
            self.feed.show_diff(header + text)
            which = f"hunk {len(answers) + 1} of {len(places)}"
            question = Question(f"Apply {which}?", (YES, NO, _LATER))
            if hunk.conflict:
                question = Question(
                    f"Cannot apply {which}: its lines have changed. Keep it for later, or answer No to reject it.",
                    (_LATER, NO),
                )
            answer = await self.asker.ask(question)
            answers[hunk.id] = answer.chosen[0]
            if answer.text:
                reasons.append(f"{places[hunk.id]}: {answer.text}")
        return answers, "\n".join(reasons)

    async def _can_stand_alone(self, proposal: Proposal, hunks: list[str]) -> bool:
        if not (problems := await self.reviews.needs_the_rest(proposal, hunks)):
            return True
        text = f"Without the other hunks, this adds {count_of(len(problems), 'error')}. Apply it anyway?"
        return (await self.asker.ask(Question("\n  ".join([text, *map(str, problems)]), (NO, YES)))).agrees
