"""A pending hunk, in the forms that standard LSP has for it."""

from pathlib import Path

import msgspec
from lsprotocol import types as lsp

from lsp_agent.server.client import to_range
from lsp_agent.service.findings import findings
from lsp_agent.text.diffs.diff import unified_hunk
from lsp_agent.text.lines import bare, fenced, to_lf
from lsp_agent.text.markdown import literal, marked_words
from lsp_agent.text.positions import width
from lsp_agent.workspace.draft import FileDraft, Hunk
from lsp_agent.workspace.proposals import Proposal

SOURCE = "lsp-agent"
_MOST_FINDINGS = 20


class PendingHunk(msgspec.Struct, frozen=True):
    """One hunk of a pending proposal, placed in its file's present text."""

    proposal: Proposal
    verdict: str
    path: Path
    file: FileDraft
    hunk: Hunk

    @property
    def rows(self) -> range:
        """The rows that it is shown on. A hunk that only adds is shown on the line before."""
        last = max(len(self.file.lines) - 1, 0)
        first = min(max(self.hunk.start - (not self.hunk.changes[0].old), 0), last)
        return range(first, min(max(self.hunk.end, first + 1), last + 1))

    def span(self, encoding: str) -> lsp.Range:
        """Returns its rows as an LSP range."""
        last = self.rows[-1]
        return to_range((self.rows[0], 0), (last, width(bare("".join(self.file.lines[last : last + 1])), encoding)))

    def diagnostic(self, encoding: str) -> lsp.Diagnostic:
        """Returns the diagnostic that marks it: a hint, or a warning if it conflicts."""
        if self.hunk.conflict:
            severity, text = lsp.DiagnosticSeverity.Warning, "Conflicts with your change"
        else:
            severity, text = lsp.DiagnosticSeverity.Hint, self._gist()
        message = f"{text} — {self.verdict}"
        return lsp.Diagnostic(self.span(encoding), message, severity, source=SOURCE)

    def hover(self) -> str:
        """Returns the Markdown of its hover: the verdict, the diff and the findings."""
        changes = self.hunk.changes
        parts = [f"**{literal(self.proposal.title)}** — {literal(self.verdict)}"]
        if self.hunk.conflict:
            parts.append("You changed these lines too. Take your change back, or redo or reject this hunk.")
        if self.hunk.note:
            parts.append(literal(self.hunk.note))
        if changes[0].old != changes[0].new:
            parts.append(fenced(to_lf(unified_hunk(self.file.lines, changes, 0).partition("\n")[2]), "diff"))
        if reworded := [marked_words("".join(c.old), "".join(c.new)) for c in changes if c.old and c.new]:
            parts.append(fenced(to_lf("".join(reworded)), "text"))
        if verdict := self.proposal.verdict:
            parts += [f"- {literal(line)}" for line in findings(verdict)[:_MOST_FINDINGS]]
        return "\n\n".join(parts)

    def commands(self) -> list[lsp.Command]:
        """Returns the commands that accept or redo it, and reject it."""
        argument = [{"proposal": self.proposal.id, "hunks": [self.hunk.id]}]
        verbs = ("Redo" if self.hunk.conflict else "Accept", "Reject")
        return [lsp.Command(f"{verb} this hunk", f"lspAgent.{verb.lower()}", arguments=argument) for verb in verbs]

    def _gist(self) -> str:
        if self.hunk.note:
            return f"Proposed: {self.hunk.note}"
        if self.file.base is None or self.file.deletes:
            return "Proposed: delete this file" if self.file.deletes else "Proposed: new file"
        new = [line.strip() for change in self.hunk.changes for line in change.new if line.strip()]
        if not new:
            return "Proposed: remove these lines"
        more = " …" if len(new) > 1 else ""
        return f"Proposed: {new[0][:100]}{more}"


def whole_proposal_commands(proposal: Proposal, verdict: str) -> list[lsp.Command]:
    """Returns the commands that accept, reject and preview a whole proposal."""
    titles = {
        "accept": f"Accept all: {proposal.title} — {verdict}",
        "reject": f"Reject all: {proposal.title}",
        "preview": f"Preview: {proposal.title}",
    }
    argument = [{"proposal": proposal.id}]
    return [lsp.Command(title, f"lspAgent.{name}", arguments=argument) for name, title in titles.items()]
