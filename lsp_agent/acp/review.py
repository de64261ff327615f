"""Offers a finished change for review: its diffs, its verdict, and one question."""

from pathlib import Path

from lsp_agent import storage
from lsp_agent.acp.client import Client, Json
from lsp_agent.acp.content import diff_content, text_content
from lsp_agent.agent.summary import ProposalSummary, outcome
from lsp_agent.errors import AgentError, explain
from lsp_agent.service.findings import findings
from lsp_agent.service.service import Service
from lsp_agent.text.markdown import literal

STILL_PENDING = "The change is kept as a draft. Send /accept or /reject, or a message to refine it."
_OPTIONS = (
    {"optionId": "accept", "name": "Accept", "kind": "allow_once"},
    {"optionId": "reject", "name": "Reject", "kind": "reject_once"},
    {"optionId": "keep", "name": "Keep as a draft", "kind": "reject_once"},
)


class Offer:
    """One proposal, shown in the editor as a tool call that waits for permission."""

    def __init__(self, client: Client, service: Service, summary: ProposalSummary) -> None:
        self._client, self._service, self._summary = client, service, summary
        self._id = storage.new_id()

    async def ask(self) -> str | None:
        """Shows the change, and returns the user's choice."""
        call = self._as_call()
        self._client.update("tool_call", **call)
        return await self._client.choose(call, _OPTIONS)

    async def accept_or_reject(self, choice: str | None) -> None:
        """Accepts or rejects the change, and says what became of it. Any other choice leaves it pending."""
        review, status, report = self._service.review, "failed", STILL_PENDING
        try:
            if choice == "accept":
                accepted = await review.accept(self._summary.id)
                status, report = "completed", f"Applied. {literal(accepted.warning)}".rstrip()
            elif choice == "reject":
                report = literal((await review.reject(self._summary.id)).report)
        except (AgentError, OSError) as error:
            report = f"{literal(explain(error))}\n\n{STILL_PENDING}"
        self._client.update("tool_call_update", toolCallId=self._id, status=status)
        self._client.say(f"\n\n{report}")

    def _as_call(self) -> Json:
        review, workspace, summary = self._service.review, self._service.workspace, self._summary
        proposal = review.choose(summary.id)
        content = [text_content(verdict_in_markdown(summary))]
        locations = []
        for path in map(Path, proposal.files):
            if not (file := review.file(proposal, path)):
                continue
            locations.append({"path": str(path), "line": file.hunks[0].start + 1})
            notes = [hunk.note for hunk in file.hunks if hunk.note]
            if file.kind == "delete":
                notes.append("deleted")
            if notes:
                content.append(text_content(literal(f"{workspace.name(path)}: {', '.join(notes)}")))
            old, new = review.sides(proposal, path)
            if old != new or not notes:
                content.append(diff_content(path, None if file.kind == "create" else old, new))
        return {
            "toolCallId": self._id,
            "title": outcome(summary),
            "kind": "edit",
            "status": "pending",
            "content": content,
            "locations": locations,
        }


def verdict_in_markdown(summary: ProposalSummary) -> str:
    """Gives a change's verdict, with a list of what the checks found."""
    return "\n".join([literal(outcome(summary)), *(f"- {literal(line)}" for line in findings(summary.check))])
