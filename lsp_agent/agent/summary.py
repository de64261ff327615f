"""Proposals and costs as front ends show them."""

import msgspec

from lsp_agent.models.messages import Usage
from lsp_agent.text.lines import count_of
from lsp_agent.workspace.diffs import display_diff
from lsp_agent.workspace.proposals import Proposal
from lsp_agent.workspace.verdict import Verdict
from lsp_agent.workspace.workspace import Workspace


class HunkSummary(msgspec.Struct, frozen=True):
    """Where one hunk of a proposal is."""

    id: str
    path: str
    line: int
    conflict: bool


class ProposalSummary(msgspec.Struct, frozen=True):
    """A proposal as plain data: its diff, its hunks and its verdict."""

    id: str
    title: str
    applied: bool
    diff: str
    hunks: tuple[HunkSummary, ...]
    check: Verdict


def summarize(proposal: Proposal, workspace: Workspace) -> ProposalSummary | None:
    """Describes a proposal, unless it is empty. The diff is the whole task's.

    The hunks are those left to review, if any are. Among applied ones an empty file, which has no lines to point to,
    is only listed if there is nothing else.
    """
    pending = proposal.view(workspace).files()
    whole = proposal.whole(workspace).files() if proposal.applied else pending
    with_content = {path: file for path, file in whole.items() if file.base or file.text or file.whole or file.mode}
    hunks = tuple(
        HunkSummary(hunk.id, workspace.name(path), hunk.start + 1, hunk.conflict)
        for path, file in (pending or with_content or whole).items()
        for hunk in file.hunks
    )
    if not hunks:
        return None
    verdict = proposal.verdict or Verdict()
    return ProposalSummary(proposal.id, proposal.title, not pending, display_diff(workspace, whole), hunks, verdict)


def outcome(proposal: ProposalSummary) -> str:
    """Sums a proposal up in one line."""
    paths = list(dict.fromkeys(hunk.path for hunk in proposal.hunks))
    where = ", ".join(paths) if len(paths) <= 3 else count_of(len(paths), "file")
    state = "applied" if proposal.applied else "to review"
    return f"{count_of(len(proposal.hunks), 'hunk')} {state} in {where}. {proposal.check}"


def spending(usage: Usage) -> str:
    """Puts tokens and cost into words."""
    if not usage.input_tokens:
        return ""
    cached = f" ({usage.cache_read_tokens:,} cached)" if usage.cache_read_tokens else ""
    cost = f", ${usage.cost:.4f}" if usage.cost else ""
    return f"{usage.input_tokens:,} tokens in{cached}, {usage.output_tokens:,} out{cost}"
