"""Asks the user where the permissions want a yes, and before a command runs on a draft that nobody has reviewed."""

from dataclasses import replace
from pathlib import Path

from msgspec import structs

from lsp_agent.agent.calls.tool import Effects
from lsp_agent.agent.calls.waiting import Waiting
from lsp_agent.agent.events import Proposed
from lsp_agent.agent.questions import Answer, Option, Question
from lsp_agent.agent.summary import ProposalSummary, summarize
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.conversation.records import Allowed
from lsp_agent.errors import Refusal
from lsp_agent.permissions.decide import Access, Call, Decision, decide
from lsp_agent.permissions.restricted import is_restricted
from lsp_agent.storage import digest
from lsp_agent.text.lines import count_of
from lsp_agent.workspace.view import View

_YES, _NO = Option("Yes", "yes"), Option("No", "no")
_ONCE = Option("Yes, once", "yes", "Allow it this time")
_FOR_TASK = Option("For this task", "task", "Allow it until this task ends")


class Consent:
    """Decides each of a turn's calls, and asks the user where the decision is to ask."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn

    def decide(self, tool: str, effects: Effects) -> Decision:
        """Decides a call by the turn's permissions and the rules that the user has granted. It asks nothing."""
        turn, session = self._turn, self._turn.session
        policy = turn.scope.policy
        if turn.grants.rules:
            policy = replace(policy, allow=(*policy.allow, *turn.grants.rules))
        if effects.writes_own and policy.mode == "plan":
            return Decision("deny", "this task is read-only")
        decision = decide(policy, call_of(tool, effects, turn.view))
        if decision.outcome != "deny" and tool in session.tools.everything.meant(session.settings.ask_tools):
            return replace(
                decision, outcome="ask", reason=f"you had {tool} ask before every use", rules=(), confinable=False
            )
        if effects.questioned and decision.outcome != "deny":
            return replace(decision, outcome="ask", reason=effects.questioned, rules=(), confinable=False)
        if effects.approved and decision.outcome == "ask" and decision.rules:
            return replace(decision, outcome="allow", reason="a hook allows it", rules=())
        return decision

    def withholds(self, path: Path, tool: str = "Read") -> bool:
        """Says whether a file is secret or denied, so that searches and prepared context must leave it out."""
        policy = self._turn.scope.policy
        return is_restricted(replace(policy, allow=(*policy.allow, *self._turn.grants.rules)), path, tool)

    async def permit(self, tool: str, effects: Effects, call_id: str = "", *, by_user: bool = False) -> Decision:
        """Returns only if the call may run. A command that may change things then finds the draft on disk.

        With a `call_id`, a question that nobody can answer may suspend the turn.
        """
        decision = self.decide(tool, effects)
        if decision.outcome == "deny":
            raise Refusal(f"Not allowed: {decision.reason}.")
        if by_user and (effects.runs_code or not effects.always_asks):  # typing the line was their yes
            return decision
        needs_draft = effects.runs_code and not decision.read_only
        if decision.outcome == "ask" or needs_draft:
            async with self._turn.grants.asking:
                if decision.outcome == "ask":  # an answer that came meanwhile may have added a rule
                    decision = self.decide(tool, effects)
                if needs_draft:
                    await self._permit_and_apply(tool, effects, decision, call_id)
                elif decision.outcome == "ask":
                    await self._get_yes(tool, effects, decision, call_id)
        return decision

    async def apply_draft_for(self, command: str) -> None:
        """Applies the draft for a command that is allowed already, once the user has agreed to that."""
        await self._permit_and_apply("the command", Effects(command), Decision("allow"), "")

    async def ask(self, question: Question, call_id: str, about: str = "") -> Answer:
        """Puts a question to the user. With a `call_id`, one that nobody can answer may suspend the turn.

        An answer that was given while the turn was suspended serves only the question that it was `about`.
        """
        turn = self._turn
        whole = "\n".join(filter(None, [question.detail, question.text]))
        about = digest(about or whole)
        reply = turn.journal.history.answers.get((call_id, about))
        if not reply:
            reply = await turn.frontend.ask(replace(question, call=call_id))
        if reply is None and call_id and turn.scope.can_wait and turn.session.settings.on_ask == "wait":
            raise Waiting(call_id, whole, about)
        return question.read(reply)

    async def _permit_and_apply(self, tool: str, effects: Effects, decision: Decision, call_id: str) -> None:
        draft = self._turn.draft
        async with draft.held_for_applying():
            if draft.view.files() and not (self._turn.scope.applies_unasked or draft.applies_for_commands):
                answer = await self._get_yes(tool, effects, decision, call_id, await self._show_draft())
                draft.applies_for_commands = answer.kind == "task"
            elif decision.outcome == "ask":
                await self._get_yes(tool, effects, decision, call_id)
            await draft.put_on_disk()

    async def _show_draft(self) -> ProposalSummary | None:
        draft = self._turn.draft
        await draft.check()
        proposal = structs.replace(draft.save(draft.verdict), applied=())
        self._turn.lead.frontend.emit(Proposed(draft.id))
        return summarize(proposal, draft.view.workspace)

    async def _get_yes(
        self, tool: str, effects: Effects, decision: Decision, call_id: str, shown: ProposalSummary | None = None
    ) -> Answer:
        """Asks for permission, and to apply the draft that is `shown`. Raises `Refusal` unless the user agrees."""
        question = _question(tool, effects, decision, shown)
        answer = await self.ask(question, call_id, f"{tool}: {effects.subject}: {decision.reason}")
        if shown:
            self._turn.draft.save()  # no longer on show
        if not answer.agrees:
            raise Refusal(_refusal(answer, decision, needs_apply=shown is not None))
        if answer.kind != "yes" or effects.reaches:  # a yes to a host holds for the task
            self._turn.grants.rules += decision.rules
        if answer.kind == "conversation":
            self._turn.lead.journal.append(Allowed(decision.rules))
        if answer.kind == "always":
            self._turn.session.config.save_rules(decision.rules)
        return answer


def call_of(tool: str, effects: Effects, view: View) -> Call:
    """Turns effects into what the permission engine takes, with their paths resolved."""
    return Call(
        tool,
        accesses=tuple(
            Access(view.workspace.spelled(name), view.resolve(name), edits)
            for names, edits in ((effects.reads, False), (effects.edits, True))
            for name in names
        ),
        acts=effects.acts,
        subject=effects.subject,
        command=effects.command,
        cwd=view.resolve(effects.cwd) if effects.cwd else None,
        opaque=effects.opaque,
        always_asks=effects.always_asks,
        reaches=effects.reaches,
    )


def _question(tool: str, effects: Effects, decision: Decision, shown: ProposalSummary | None) -> Question:
    lines = [f"Allow {tool}: {effects.subject}"]
    wider: list[Option] = []  # the answers that hold for more than this call
    if shown:
        lines = [f"Apply {count_of(len(shown.hunks), 'hunk')} ({shown.check}), then run {tool}: {effects.subject}"]
        wider.append(_FOR_TASK)
    if decision.outcome == "ask":
        lines.append(f"Asked because {decision.reason}.")
    if decision.outcome == "ask" and decision.rules:
        rules = ", ".join(decision.rules)
        lines.append(f"“This conversation” and “Always” save the rule {rules}")
        wider.append(Option("This conversation", "conversation", f"Allow {rules} in this conversation"))
        wider.append(Option("Always", "always", f"Always allow {rules} in this workspace"))
    narrowest = _YES
    if wider:
        narrowest = _FOR_TASK if effects.reaches else _ONCE
    choices = (narrowest, *wider, _NO)
    return Question.of("\n".join(lines), choices, kind="permission", tool=tool, subject=effects.subject, proposal=shown)


def _refusal(answer: Answer, decision: Decision, *, needs_apply: bool) -> str:
    causes, flags = [], []
    if decision.outcome == "ask":
        causes.append(decision.reason)
        flags += [f"--allow '{rule}'" for rule in decision.rules]
    if needs_apply:
        causes.append("the command needs the draft applied first")
        flags.append("--apply")
    if answer.kind == "nobody":
        outcome = "nobody is here to agree" + (f" (the user could pass {' '.join(flags)})" if flags else "")
    else:
        outcome = "the user said no" + (f": {answer.text}" if answer.text else "")
    return f"Not allowed: {' and '.join(causes)}, and {outcome}. Do not try to get around this."
