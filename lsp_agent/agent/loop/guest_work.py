"""A guest agent's way to do a turn's work. It answers to the same reviewers as our own loop."""

from collections.abc import Sequence

from lsp_agent.agent.guests.worker import Worker
from lsp_agent.agent.loop.loop import Reviewer, Style, deliver_messages, work_until_approved
from lsp_agent.agent.turn.turn import Turn


async def run_guest(turn: Turn, worker: Worker, quick: Style | None, reviewers: Sequence[Reviewer]) -> str:
    """Returns the guest's last answer. `quick` takes the code from an answer to a quick action that edited nothing."""

    async def work() -> str:
        while True:
            await deliver_messages(turn)
            before = turn.view.draft
            answer = await worker.answer()
            if not quick or turn.view.draft is not before or await quick.ends_after_answer(answer):
                return answer

    async with worker.running():
        return await work_until_approved(turn, work, reviewers)
