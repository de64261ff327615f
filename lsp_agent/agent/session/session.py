"""What all the tasks of one workspace share."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import structs
from msgspec.structs import replace

from lsp_agent import log
from lsp_agent.agent.calls.catalogue import Catalogue, Toolset
from lsp_agent.agent.calls.host import Host
from lsp_agent.agent.events import Frontend
from lsp_agent.agent.resources import R
from lsp_agent.agent.session.checkout import Checkout
from lsp_agent.agent.session.live_settings import LiveSettings, SettingsSource
from lsp_agent.agent.session.model_pool import ModelPool
from lsp_agent.conversation.live import LiveConversations
from lsp_agent.conversation.store import ConversationStore
from lsp_agent.models.messages import Model
from lsp_agent.models.providers import known_keys
from lsp_agent.permissions.secrets import Secrets
from lsp_agent.permissions.validation import validate_rules
from lsp_agent.settings.load import Configuration
from lsp_agent.settings.schema import Reasoning, Settings
from lsp_agent.workspace.editor import Editor
from lsp_agent.workspace.workspace import Workspace


class Session:
    """Owns a workspace's settings, tools, models, conversations and checkouts, and closes them."""

    def __init__(
        self, workspace: Workspace, catalogue: Catalogue, source: SettingsSource, editor: Editor | None = None
    ) -> None:
        self.config = LiveSettings(workspace, source, self._settings_changed)
        self.tools = Toolset(catalogue)
        self.home = Checkout(workspace, self.config, editor)  # the user's own files
        self.store = ConversationStore(workspace, self.home.review.proposals, lambda: self.settings.save)
        self.conversations = LiveConversations(self.store.path)
        self._models = ModelPool()
        self._worktrees: dict[Path, Checkout] = {}
        log.mask_with(self.resource(Secrets))

    @property
    def workspace(self) -> Workspace:
        """The user's workspace."""
        return self.home.workspace

    @property
    def settings(self) -> Settings:
        """The settings that are in force."""
        return self.config.current

    def resource(self, kind: Callable[[Workspace], R]) -> R:
        """Returns the session's one `kind(workspace)`, which is made on first use and closed with the session."""
        return self.home.resources.get(kind)

    def hosted(self, kind: Callable[[Host], R]) -> R:
        """Does the same for a resource that follows the session's settings and adds tools, as MCP servers do."""
        return self.home.resources.get_for(kind, self)

    def worktree(self, root: Path, *, undo: str = "") -> Checkout:
        """Opens a git worktree, with checkers and an index of its own. `undo` names an undo stack of its own."""
        if root not in self._worktrees:
            workspace = replace(self.workspace, root=root, other_roots=(), origin=self.workspace.root, loose=False)
            self._worktrees[root] = Checkout(workspace, self.config, self.home.review.editor, undo=undo)
        self._worktrees[root].workspace.trusted = self.workspace.trusted
        return self._worktrees[root]

    async def close_worktree(self, root: Path) -> None:
        """Stops what runs for a worktree. Its files stay."""
        if checkout := self._worktrees.pop(root, None):
            await checkout.close()

    async def model(self, frontend: Frontend, name: str | None = None, effort: Reasoning | None = None) -> Model:
        """Opens the model `name`, or the configured one."""
        settings = structs.replace(self.settings, reasoning=effort or self.settings.reasoning)
        model = await self._models.get(settings, frontend, name)
        for key in known_keys():
            self.resource(Secrets).known(key)
        return model

    async def aclose(self) -> None:
        """Stops every program that the session started."""
        checkouts = (self.home, *self._worktrees.values())
        await asyncio.gather(self._models.close(), *(checkout.close() for checkout in checkouts))
        self.store.close()

    def _settings_changed(self, configuration: Configuration, roots: Sequence[Path]) -> None:
        settings = configuration.settings
        validate_rules(configuration, self.tools.everything.names, roots)
        self.tools.configure(settings)
        for checkout in (self.home, *self._worktrees.values()):
            checkout.checker.settings, checkout.shadows.kind = settings, settings.shadow
