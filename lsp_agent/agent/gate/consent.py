"""Asks the user where the permissions want a yes, and before a draft is applied for a command on the real files."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import structs
from msgspec.structs import replace

from lsp_agent.agent.calls.tool import Effects
from lsp_agent.agent.calls.waiting import Waiting
from lsp_agent.agent.events import Proposed
from lsp_agent.agent.gate.placement import Placement
from lsp_agent.agent.gate.request import TRUST, PermissionRequest
from lsp_agent.agent.questions import Answer, Question
from lsp_agent.agent.summary import ProposalSummary, summarize
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.conversation.records import Allowed
from lsp_agent.errors import NotAllowed
from lsp_agent.permissions.decide import Access, Call, Decision, decide
from lsp_agent.permissions.restricted import is_restricted
from lsp_agent.process.job import Place
from lsp_agent.storage import digest
from lsp_agent.workspace.view import View


class Permit(NamedTuple):
    """A call may run. For a command, `place` says where."""

    decision: Decision
    place: Place = "disk"
    paths: Sequence[Path] = ()  # for a file tool, those that it reads or edits


class Consent:
    """Decides each of a turn's calls, and asks the user where the decision is to ask."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn

    def decide(self, tool: str, effects: Effects) -> Decision:
        """Decides a call by the turn's permissions and the rules that the user has granted. It asks nothing."""
        return self._decide(call_of(tool, effects, self._turn.view), effects)

    def _decide(self, call: Call, effects: Effects) -> Decision:
        turn, session, tool = self._turn, self._turn.session, call.tool
        policy = turn.scope.policy
        if turn.grants.rules:
            policy = replace(policy, allow=(*policy.allow, *turn.grants.rules))
        if effects.writes_own and policy.mode == "plan":
            return Decision("deny", "this task is read-only")
        decision = decide(policy, call)
        if decision.outcome != "deny" and tool in session.tools.everything.meant(session.settings.ask_tools):
            return replace(
                decision, outcome="ask", reason=f"you set {tool} to ask before every use", rules=(), confinable=False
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

    async def permit(self, tool: str, effects: Effects, call_id: str = "", *, by_user: bool = False) -> Permit:
        """Decides a call, and asks the user if need be. Raises `Refusal` unless it may run.

        A command that is to change the real files finds the draft applied there. With a `call_id`, a question that
        nobody can answer may suspend the turn.
        """
        call = call_of(tool, effects, self._turn.view)
        decision = self._decide(call, effects)
        if decision.outcome == "deny":
            raise NotAllowed(decision.reason)
        if effects.runs_code:
            return await self._permit_command(tool, effects, decision, call_id, by_user=by_user)
        if decision.outcome == "ask" and (effects.always_asks or not by_user):  # typing the line was their yes
            async with self._turn.grants.asking:
                decision = self.decide(tool, effects)  # an answer that came meanwhile may have added a rule
                if decision.outcome == "ask":
                    await self._get_yes(PermissionRequest(tool, effects, decision), call_id)
        paths = [access.real for access in call.accesses]
        await self._turn.view.workspace.fetch_buffers(paths)
        return Permit(decision, paths=paths)

    async def place_allowed(self, effects: Effects) -> Place:
        """Returns the place for a command that is allowed already. For the real files, it has the draft applied."""
        decision = Decision("allow", changes_real_state=self.decide("Bash", effects).changes_real_state)
        place = await self._placement.permitted(decision, effects)
        if place == "disk":
            await self.apply_draft_for(effects.subject, await self._placement.why_displaced(decision, effects))
        return place

    async def apply_draft_for(self, command: str, why_no_shadow: str = "") -> None:
        """Applies the draft for a command that is allowed already, once the user has agreed to that."""
        request = PermissionRequest("the command", Effects(command), Decision("allow"), "disk", why_no_shadow)
        await self._permit_and_apply(request, "")

    async def ask(self, question: Question, call_id: str, about: str = "") -> Answer:
        """Puts a question to the user. With a `call_id`, one that nobody can answer may suspend the turn.

        An answer that was given while the turn was suspended serves only the question that it was `about`.
        """
        turn = self._turn
        whole = "\n".join(filter(None, [question.detail, question.text]))
        about = digest(about or whole)
        if given := turn.journal.history.answers.get((call_id, about)):
            return question.read(given)
        answer = await turn.frontend.ask(replace(question, call=call_id))
        if answer.kind == "nobody" and call_id and turn.scope.can_wait and turn.session.settings.on_ask == "wait":
            raise Waiting(call_id, whole, about)
        return answer

    @property
    def _placement(self) -> Placement:
        turn = self._turn
        return Placement(turn.draft.checkout, turn.view, turn.draft.id, turn.scope.applies_unasked)

    async def _permit_command(
        self, tool: str, effects: Effects, decision: Decision, call_id: str, *, by_user: bool
    ) -> Permit:
        placement = self._placement
        if not by_user and await placement.confines(decision, effects):
            return Permit(decision, "confined")
        place = await placement.permitted(decision, effects, by_user=by_user)
        if place == "shadow" and placement.may_hold_traps() and self._is_plain_read(tool, effects, decision):
            place = "confined"
        needs_draft = place == "disk" and not decision.read_only
        if by_user or not (decision.outcome == "ask" or needs_draft):
            return Permit(decision, place)
        async with self._turn.grants.asking:
            if decision.outcome == "ask":  # an answer that came meanwhile may have added a rule, or trust
                decision = self.decide(tool, effects)
            if not await placement.confines(decision, effects):
                why_no_shadow = await placement.why_displaced(decision, effects)
                offers_trust = await self._would_trust_help(decision, effects)
                request = PermissionRequest(tool, effects, decision, place, why_no_shadow, offers_trust)
                if needs_draft:
                    await self._permit_and_apply(request, call_id)
                elif decision.outcome == "ask":
                    await self._get_yes(request, call_id)
                if not self._was_trusted_for(request):
                    return Permit(decision, place)
        return Permit(decision, "confined")

    def _is_plain_read(self, tool: str, effects: Effects, decision: Decision) -> bool:
        """Whether a command only reads, and only what needs no rule, so that confinement takes nothing from it."""
        if effects.place or not decision.read_only:
            return False
        without_rules = replace(self._turn.scope.policy, mode="default", allow=(), ask=())
        return decide(without_rules, call_of(tool, effects, self._turn.view)).outcome == "allow"

    async def _would_trust_help(self, decision: Decision, effects: Effects) -> bool:
        session, placement = self._turn.session, self._placement
        if session.workspace.trusted or session.workspace.loose or not placement.could_be_confined(decision, effects):
            return False
        # Trust would also put the workspace's own settings in force, which have a question of their own.
        return not session.config.read().ignored and not await placement.why_unconfined()

    def _was_trusted_for(self, request: PermissionRequest) -> bool:
        return request.offers_trust and self._turn.view.workspace.trusted

    async def _permit_and_apply(self, request: PermissionRequest, call_id: str) -> None:
        draft = self._turn.draft
        async with draft.held_for_applying():
            has_agreed = self._turn.scope.applies_unasked or draft.applies_for_commands
            if (draft.view.files() or request.why_no_shadow) and not has_agreed:
                shown = await self._show_draft() if draft.view.files() else None
                answer = await self._get_yes(replace(request, shown=shown), call_id)
                draft.applies_for_commands = answer.kind == "task"
            elif request.decision.outcome == "ask":
                await self._get_yes(request, call_id)
            if not self._was_trusted_for(request):
                await draft.put_on_disk()

    async def _show_draft(self) -> ProposalSummary | None:
        draft = self._turn.draft
        await draft.check()
        proposal = structs.replace(draft.save(draft.verdict), applied=None)
        self._turn.lead.frontend.emit(Proposed(draft.id))
        return summarize(proposal, draft.view.workspace)

    async def _get_yes(self, request: PermissionRequest, call_id: str) -> Answer:
        """Asks for permission, and to apply the draft if one is shown. Raises `Refusal` unless the user agrees."""
        effects, decision = request.effects, request.decision
        answer = await self.ask(request.question(), call_id, f"{request.tool}: {effects.subject}: {decision.reason}")
        if request.shown:
            self._turn.draft.save()  # no longer on show
        if request.offers_trust and TRUST in answer.chosen:
            self._turn.session.config.trust()
            self._turn.session.config.reload()
            self._turn.view.workspace.trusted = self._turn.session.workspace.trusted  # it may be a worktree's
            return answer
        if not answer.agrees:
            raise request.refusal(answer)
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
        drafted_links=() if effects.command is None else _drafted_links(view),
        reaches=effects.reaches,
    )


def _drafted_links(view: View) -> tuple[Path, ...]:
    links = (path for path, file in view.draft.items() if file.whole and file.whole.after and file.whole.after.is_link)
    return tuple(view.resolve(str(path)) for path in links)
