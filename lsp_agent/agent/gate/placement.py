"""Decides where a command runs. Whether it may run at all is the permission engine's decision."""

import msgspec

from lsp_agent.agent.calls.tool import Effects
from lsp_agent.agent.session.checkout import Checkout
from lsp_agent.permissions.decide import Decision
from lsp_agent.process.job import Place
from lsp_agent.shadow.errors import NoShadow
from lsp_agent.workspace.view import View


class Placement(msgspec.Struct, frozen=True):
    """Picks the place for the commands of one draft, whose shadow has the name `name`."""

    checkout: Checkout
    view: View
    name: str
    applies_unasked: bool

    def could_be_confined(self, decision: Decision, effects: Effects) -> bool:
        """Whether confining the command would answer the question about it, in a trusted workspace."""
        wants_more = effects.outside or effects.unconfined or effects.place in ("disk", "shadow")
        return decision.outcome == "ask" and decision.confinable and effects.runs_code and not wants_more

    async def why_unconfined(self) -> str:
        """Returns nothing if confinement is proven, else the cause."""
        try:
            return await (await self.checkout.shadows.get(self.name)).why_unconfined()
        except NoShadow as error:
            return str(error).removesuffix(".")

    async def confines(self, decision: Decision, effects: Effects) -> bool:
        """Whether the command runs confined, with no question."""
        if not (self.could_be_confined(decision, effects) and self.view.workspace.trusted):
            return False
        return not await self.why_unconfined()

    def needs_real_files(self, decision: Decision, effects: Effects) -> bool:
        """Whether the model's command, which may change things, would run on the real files once it is permitted."""
        is_off = self.checkout.shadows.kind == "off"
        return effects.outside or decision.changes_real_state or self.applies_unasked or is_off

    async def permitted(self, decision: Decision, effects: Effects, *, by_user: bool = False) -> Place:
        """Returns the place for a command that runs with the user's permission, or needs none."""
        if effects.place:  # it is typed at a program that already runs
            return effects.place
        if effects.outside or decision.changes_real_state:
            return "disk"
        if by_user:
            needs_shadow = bool(self.view.files())
        elif decision.read_only:  # it may read what an earlier command built
            needs_shadow = bool(self.checkout.shadows.find(self.name) or self.view.files() or self._unsaved())
        else:
            needs_shadow = not self.needs_real_files(decision, effects)
        return "shadow" if needs_shadow and not await self._why_no_shadow() else "disk"

    async def why_displaced(self, decision: Decision, effects: Effects) -> str:
        """Returns the cause, if a command that may change things was meant for the shadow and there can be none."""
        if decision.read_only or effects.place or self.needs_real_files(decision, effects):
            return ""
        return await self._why_no_shadow()

    def may_hold_traps(self) -> bool:
        """Whether an unasked command may have left a link or a program in the shadow, to lead a plain read astray."""
        shadow = self.checkout.shadows.find(self.name)
        return bool(shadow and shadow.may_hold_traps)

    def _unsaved(self) -> bool:
        return any(map(self.view.workspace.root_of, self.view.workspace.unsaved()))

    async def _why_no_shadow(self) -> str:
        try:
            await self.checkout.shadows.get(self.name)
        except NoShadow as error:
            return str(error)
        return ""
