"""A folder that the agent works in: the user's workspace, or a git worktree of it."""

from collections.abc import Sequence
from pathlib import Path

from lsp_agent import storage
from lsp_agent.agent.resources import Resources
from lsp_agent.agent.session.live_settings import LiveSettings
from lsp_agent.checks.checker import Checker
from lsp_agent.index.index import Index
from lsp_agent.permissions.decide import Policy
from lsp_agent.permissions.rules import covering_both
from lsp_agent.permissions.secret_values import holds_a_token
from lsp_agent.settings.schema import Mode
from lsp_agent.shadow.manager import Shadows
from lsp_agent.shadow.secrecy import Hidden, Secrecy
from lsp_agent.workspace.editor import Editor
from lsp_agent.workspace.review.review import Review
from lsp_agent.workspace.workspace import Workspace


class Checkout:
    """Holds what belongs to one folder of files: its review, its shadows, its checkers and its index."""

    def __init__(self, workspace: Workspace, settings: LiveSettings, editor: Editor | None, *, undo: str = "") -> None:
        """`undo` names an undo stack of its own, for changes that are not the user's to undo."""
        self.workspace = workspace
        self.review = Review(workspace, editor, undo=undo)
        self.shadows = Shadows(workspace, settings.current.shadow, Secrecy(self._hidden_paths, self._holds_a_token))
        self.checker = Checker(workspace, settings.current, self.shadows)
        self.resources = Resources(workspace)
        self._settings = settings
        own_folders = (storage.home("config"), storage.home("state"))
        # A worktree lies inside our state folder, and its files are not ours to protect.
        self._own_folders = tuple(f for f in own_folders if not (workspace.origin and workspace.root.is_relative_to(f)))

    @property
    def index(self) -> Index:
        """The index of this folder's symbols."""
        return self.resources.get(Index)

    def policy(self, mode: Mode | None = None, also_denied: Sequence[str] = ()) -> Policy:
        """Builds the permissions for calls in this folder, by default in the configured mode."""
        settings, workspace = self._settings.current, self.workspace
        ask, deny = settings.ask, (*settings.deny, *also_denied)
        if workspace.origin:
            ask, deny = (tuple(covering_both(rules, workspace.origin, workspace.root)) for rules in (ask, deny))
        return Policy(
            mode=mode or settings.mode,
            roots=workspace.granted,
            overflow=workspace.state / "overflow",
            own_folders=self._own_folders,
            allow=(*settings.allow, *self._settings.saved_rules),
            ask=ask,
            deny=deny,
            jail=settings.jail,
            sandbox=settings.sandbox,
            sandbox_network=settings.sandbox_network,
            trusted=workspace.trusted,
        )

    async def close(self) -> None:
        """Ends the commands and the checkers, and then removes the shadows that they ran in."""
        try:
            await self.resources.close()
        finally:
            await self.checker.close()
            await self.shadows.close()

    async def _hidden_paths(self, top: Path) -> Hidden:
        from lsp_agent.permissions.confinement import paths_to_hide

        # All turns share the checkers, and what their tests print goes to a model.
        denied = [rule for rules in self._settings.denied_in_turns.values() for rule in rules]
        return await paths_to_hide(self.policy(also_denied=denied), top)

    def _holds_a_token(self, name: str, value: str) -> bool:
        return name not in self._settings.current.pass_env and holds_a_token(name, value)
