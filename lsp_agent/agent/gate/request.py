"""Words the question about a call, and the refusal that the model gets after a no."""

import shlex

import msgspec

from lsp_agent.agent.calls.tool import Effects
from lsp_agent.agent.questions import NO, YES, Answer, Option, Question
from lsp_agent.agent.summary import ProposalSummary
from lsp_agent.errors import NotAllowed
from lsp_agent.permissions.decide import Decision
from lsp_agent.permissions.rules import parse_rule
from lsp_agent.process.job import Place
from lsp_agent.text.lines import count_of

TRUST = Option(
    "trust", "Trust this workspace", "other", "Run it and later commands unasked, confined to a private copy"
)
_ONCE = Option("yes", "Yes, once", "yes", "Allow it this time")
_FOR_TASK = Option("task", "For this task", "task", "Allow it until this task ends")
_WHERE = {
    "disk": "It will run on your real files.",
    "shadow": "It will run on the draft, with the network and your other files.",
    "confined": "It will run on the draft, confined.",
}


class PermissionRequest(msgspec.Struct, frozen=True):
    """A call that needs the user's yes."""

    tool: str
    effects: Effects
    decision: Decision
    place: Place | None = None  # for a command
    why_no_shadow: str = ""  # for a command that would otherwise have run on the draft
    offers_trust: bool = False
    shown: ProposalSummary | None = None  # the draft that a yes would apply

    def question(self) -> Question:
        """Returns what the user is asked."""
        tool, subject, decision, shown = self.tool, self.effects.subject, self.decision, self.shown
        heading = f"Allow {tool}: {subject}"
        wider: list[Option] = []  # the answers that hold for more than this call
        if shown:
            heading = f"Apply {count_of(len(shown.hunks), 'hunk')}, then run {tool}: {subject}\n{shown.check}"
        if shown or self.why_no_shadow:
            wider.append(_FOR_TASK)
        reasons = [f"Asked because {decision.reason}."] if decision.outcome == "ask" else []
        if self.why_no_shadow:
            reasons.append(self.why_no_shadow)
        if self.place:
            reasons.append(_WHERE[self.place])
        reason = " ".join(reasons)
        text = short_text = f"{heading}\n{reason}".removesuffix("\n")
        if decision.outcome == "ask" and decision.rules:
            covered = " and ".join(map(_in_words, decision.rules))
            text += f"\n“This conversation” and “Always” go on allowing {covered}."
            wider.append(
                Option("conversation", "This conversation", "conversation", f"Allow {covered} in this conversation")
            )
            wider.append(Option("always", "Always", "always", f"Always allow {covered} in this workspace"))
        if self.offers_trust:
            wider.append(TRUST)
        narrowest = YES
        if wider:
            narrowest = _FOR_TASK if self.effects.reaches else _ONCE
        if shown:
            reason = f"{reason} Allowing it first applies {count_of(len(shown.hunks), 'hunk')}. {shown.check}".lstrip()
        return Question(
            text,
            (narrowest, *wider, NO),
            kind="permission",
            short_text=short_text,
            tool=tool,
            subject=subject,
            reason=reason,
            proposal=shown,
        )

    def refusal(self, answer: Answer) -> NotAllowed:
        """Returns the error that the model gets when the user has not agreed."""
        causes, flags = [], []
        if self.decision.outcome == "ask":
            causes.append(self.decision.reason)
            flags += [f"--allow {shlex.quote(rule)}" for rule in self.decision.rules]
        if self.why_no_shadow:
            causes.append(f"the command would run on the real files ({self.why_no_shadow.removesuffix('.')})")
        elif self.shown:
            causes.append("the command needs the draft applied first")
        if self.shown or self.why_no_shadow:
            flags.append("--apply")
        remedies = " ".join(flags)
        if self.offers_trust:
            remedies = f"--trust, or {remedies}" if remedies else "--trust"
        if answer.kind == "nobody":
            outcome = "nobody is here to agree" + (f" (the user could pass {remedies})" if remedies else "")
        else:
            outcome = "the user said no" + (f": {answer.text}" if answer.text else "")
        return NotAllowed(f"{' and '.join(causes)}, and {outcome}", "Do not try to get around this.")


def _in_words(text: str) -> str:
    rule = parse_rule(text)
    if not rule.pattern:
        return rule.tool
    if rule.pattern.endswith(" *"):
        return f"commands that start with `{rule.pattern.removesuffix(' *')}`"
    return f"`{rule.pattern}`" if rule.tool == "Bash" else f"{rule.tool} of `{rule.pattern}`"
