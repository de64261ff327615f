"""Gets the user's yes where the permission engine wants one, and before a command runs on an unreviewed draft."""

import asyncio
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from lsp_agent.agent.calls.tool import Effects
from lsp_agent.agent.calls.waiting import Waiting
from lsp_agent.agent.events import NO, YES, Proposed, Question
from lsp_agent.agent.summary import summarize
from lsp_agent.conversation.records import Allowed
from lsp_agent.errors import Refusal
from lsp_agent.permissions.decide import Access, Call, Decision, Policy, decide
from lsp_agent.permissions.paths import denying_rule
from lsp_agent.settings.saved_rules import save_rules, saved_rules
from lsp_agent.storage import digest
from lsp_agent.text.lines import count_of, well_formed
from lsp_agent.workspace.workspace import Workspace

if TYPE_CHECKING:
    from lsp_agent.agent.turn import Turn

ONCE, FOR_TASK, FOR_CONVERSATION, ALWAYS = "Yes, once", "For this task", "This conversation", "Always"


class Consent:
    def __init__(self, turn: "Turn") -> None:
        self._turn = turn
        lead = turn.lead.gate.consent if turn.parent else None  # one user answers for the whole team
        self._asking: asyncio.Lock = lead._asking if lead else asyncio.Lock()
        self.rules: list[str] = lead.rules if lead else list(turn.journal.history.rules)

    def decide(self, tool: str, effects: Effects) -> Decision:
        session = self._turn.session
        call, policy = call_of(tool, effects, session.workspace), self._turn.policy
        decision = decide(replace(policy, allow=(*policy.allow, *self.rules)) if self.rules else policy, call)
        if decision.outcome != "deny" and tool in session.tools.everything.meant(session.settings.ask_tools):
            return replace(decision, outcome="ask", reason=f"you had {tool} ask before every use", rules=())
        return decision

    def withholds(self, path: Path, tool: str = "Read") -> bool:
        """Whether a rule keeps this file from the model, so that prepared context must leave it out too."""
        has_rules = bool(self._turn.session.settings.deny or self._turn.parent)  # a profile may add some
        return has_rules and withholds(self._turn.policy, path, tool)

    async def permit(self, tool: str, effects: Effects, call_id: str = "", *, by_user: bool = False) -> Decision:
        """Returns only if the call may run. A command that may change things then finds the draft on disk.

        With a `call_id`, a question that nobody can answer may put the turn away.
        """
        decision = self.decide(tool, effects)
        if decision.outcome == "deny":
            raise Refusal(f"Not allowed: {decision.reason}.")
        needs_draft = effects.runs_code and not decision.read_only
        users_own = by_user and (effects.runs_code or not effects.always_asks)  # typing the line was their yes
        if (decision.outcome == "ask" or needs_draft) and not users_own:
            async with self._asking:
                if decision.outcome == "ask":  # an answer that came meanwhile may have added a rule
                    decision = self.decide(tool, effects)
                await self._agree(tool, effects, decision, call_id, needs_draft=needs_draft)
        return decision

    async def ask(self, question: Question, call_id: str, about: str = "") -> str | None:
        """An answer given while the turn was put away serves only the question that it was `about`."""
        whole = "\n".join(filter(None, [question.detail, question.text]))
        about = digest(about or whole)
        answer = self._turn.journal.history.answers.get((call_id, about)) or await self._turn.frontend.ask(question)
        if answer is None and call_id and self._turn.session.settings.on_ask == "wait":
            raise Waiting(call_id, whole, about)
        return answer

    async def before_users_command(self, command: str) -> None:
        """The command needs no leave, but the draft that it is to run on does."""
        await self._agree("the command", Effects(command), Decision("allow"), "", needs_draft=True)

    async def _agree(self, tool: str, effects: Effects, decision: Decision, call_id: str, *, needs_draft: bool) -> None:
        turn = self._turn.owner
        if needs_draft and turn.scratch:
            raise Refusal("Commands that may change things cannot run in this task.")
        # Another agent's edit in between would be applied unseen, or be lost.
        async with turn.view.editing if needs_draft else nullcontext():
            review = needs_draft and bool(turn.view.files()) and not (turn.applies_unasked or turn.applies_for_commands)
            if review or decision.outcome == "ask":
                answer = await self._ask(tool, effects, decision, call_id, review=review)
                self._act_on(FOR_TASK if effects.reaches and answer == YES else answer, decision, review=review)
            if needs_draft:
                await turn.put_on_disk()

    async def _ask(self, tool: str, effects: Effects, decision: Decision, call_id: str, *, review: bool) -> str | None:
        turn, asks, subject = self._turn.owner, decision.outcome == "ask", effects.subject
        rules = decision.rules if asks else ()
        text, shown = f"Allow {tool}: {subject}", None
        if review:
            await turn.check()
            shown = summarize(structs.replace(turn.keep(turn.verdict), applied=()), turn.session.workspace)
            turn.frontend.emit(Proposed(turn.journal.id))
            hunks = count_of(len(shown.hunks) if shown else 0, "hunk")
            text = f"Apply {hunks} ({turn.verdict}), then run {tool}: {subject}"
        wider = [FOR_TASK] if review else []  # the answers that hold for more than this call
        if asks:
            text += f"\nAsked because {decision.reason}."
        if rules:
            text += f"\n“{FOR_CONVERSATION}” and “{ALWAYS}” save the rule {', '.join(rules)}"
            wider += [FOR_CONVERSATION, ALWAYS]
        least = (FOR_TASK if effects.reaches else ONCE) if wider else YES  # a yes to a host holds for the task
        question = Question(well_formed(text), (least, *wider, NO), proposal=shown)
        answer = await self.ask(question, call_id, f"{tool}: {subject}: {decision.reason}")
        if review:
            turn.keep()
        return answer

    def _act_on(self, answer: str | None, decision: Decision, *, review: bool) -> None:
        if answer not in (YES, ONCE, FOR_TASK, FOR_CONVERSATION, ALWAYS):
            raise Refusal(_refusal(answer, decision, review=review))
        self._turn.owner.applies_for_commands |= review and answer == FOR_TASK
        if answer not in (YES, ONCE):
            self.rules += decision.rules
        if answer == FOR_CONVERSATION:
            self._turn.lead.journal.append(Allowed(decision.rules))
        if answer == ALWAYS:
            session = self._turn.session.home
            session.saved_rules = [*saved_rules(session.workspace.root), *decision.rules]
            save_rules(session.workspace.root, session.saved_rules)


def call_of(tool: str, effects: Effects, workspace: Workspace) -> Call:
    """The effects as the permission engine takes them, with their paths resolved."""
    return Call(
        tool,
        accesses=tuple(
            Access(workspace.spelled(name), workspace.resolve(name), edits)
            for names, edits in ((effects.reads, False), (effects.edits, True))
            for name in names
        ),
        acts=effects.acts,
        subject=effects.subject,
        command=effects.command,
        cwd=workspace.resolve(effects.cwd) if effects.cwd else None,
        opaque=effects.opaque,
        always_asks=effects.always_asks,
        reaches=effects.reaches,
    )


def withholds(policy: Policy, path: Path, tool: str = "Read") -> bool:
    return bool(policy.deny) and denying_rule(policy, tool, Access(path, path, edits=False)) is not None


def _refusal(answer: str | None, decision: Decision, *, review: bool) -> str:
    causes, flags = [], []
    if decision.outcome == "ask":
        causes.append(decision.reason)
        flags += [f"--allow '{rule}'" for rule in decision.rules]
    if review:
        causes.append("the command needs the draft applied first")
        flags.append("--apply")
    if answer is None:
        outcome = "nobody is here to agree" + (f" (the user could pass {' '.join(flags)})" if flags else "")
    else:
        reason = answer.removeprefix(NO).lstrip(": ")
        outcome = "the user said no" + (f": {reason}" if reason else "")
    return f"Not allowed: {' and '.join(causes)}, and {outcome}. Do not try to get around this."
