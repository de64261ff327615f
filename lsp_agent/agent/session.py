"""All that one workspace's tasks share: settings, the model's connection, the checkers, and the proposals."""

import asyncio
from collections.abc import Awaitable, Callable
from copy import copy
from dataclasses import replace as replace_fields
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast

from msgspec.structs import replace

from lsp_agent import storage
from lsp_agent.agent.calls.catalogue import Catalogue, Toolset
from lsp_agent.agent.events import YES, Frontend, Question, Result
from lsp_agent.agent.loop import Loop
from lsp_agent.agent.model_pool import ModelPool
from lsp_agent.agent.task import Task
from lsp_agent.agent.team.worktree import denying_in_both
from lsp_agent.agent.turn import Turn
from lsp_agent.checks.checker import Checker
from lsp_agent.conversation.history import History
from lsp_agent.conversation.live import Conversation, LiveConversations
from lsp_agent.conversation.records import Began, Record
from lsp_agent.conversation.store import Store
from lsp_agent.errors import UsageError
from lsp_agent.index.index import Index
from lsp_agent.models.messages import Model, Notice
from lsp_agent.models.providers import known_keys
from lsp_agent.permissions import rules
from lsp_agent.permissions.decide import Policy
from lsp_agent.permissions.secrets import Secrets
from lsp_agent.settings.load import Configuration, load_configuration
from lsp_agent.settings.saved_rules import saved_rules
from lsp_agent.settings.schema import Reasoning, Settings
from lsp_agent.settings.trust import grant_trust, not_trusted
from lsp_agent.workspace.editor import Editor
from lsp_agent.workspace.review import Review
from lsp_agent.workspace.workspace import Workspace


class Resource(Protocol):
    async def close(self) -> None: ...


R = TypeVar("R", bound=Resource)


class Session:
    def __init__(self, workspace: Workspace, catalogue: Catalogue, editor: Editor | None = None) -> None:
        self.home = self  # the session that a worktree's was made from
        self.workspace = workspace
        self.tools = Toolset(catalogue)
        self.settings = Settings()
        self.flags: dict[str, Any] = {}
        self.saved_rules: list[str] = []
        self.overrides: dict[str, Any] = {}  # what the user has set since the start, above all else
        self.sibling_roots: tuple[Path, ...] = ()  # the editor's other folders
        self.load: Callable[[dict[str, Any]], Configuration] = partial(
            load_configuration, workspace.root, source="settings"
        )
        self.review = Review(workspace, editor)
        self.proposals = self.review.proposals
        self.store = Store(workspace, self.proposals)
        self.checker = Checker(workspace, self.settings)
        self._models = ModelPool()
        self._conversations = LiveConversations(self.store.path)
        self._resources: dict[object, Resource] = {}
        self._elsewhere: dict[Path, Session] = {}
        self._own_folders: tuple[Path, ...] = (storage.home("config"), storage.home("state"))
        self._declined = ""  # the workspace's settings that the user did not trust

    @property
    def catalogue(self) -> Catalogue:
        return self.tools.offered

    def reload(self) -> Configuration:
        self.configure(configuration := self.load(self.overrides))
        return configuration

    def override(self, **settings: Any) -> None:
        """A wrong value changes nothing."""
        self.configure(self.load(self.overrides | settings))
        self.overrides |= settings

    def configure(self, configuration: Configuration) -> None:
        settings = configuration.settings
        added = tuple(map(self.workspace.resolve, settings.add_dir))
        if wrong := next((folder for folder in added if not folder.is_dir()), None):
            raise UsageError(f"The setting `add_dir` is wrong: {wrong} is not a folder.")
        for rule in (*settings.allow, *settings.deny):
            rules.validate(rule)
        self.tools.configure(settings)
        self.settings = self.checker.settings = settings
        self.store.saves = settings.save
        self.saved_rules = saved_rules(self.workspace.root)
        self.flags = dict(configuration.flags)
        self.workspace.other_roots = (*self.sibling_roots, *added)
        self.workspace.trusted = configuration.trusted

    async def prepare(self, frontend: Frontend) -> None:
        """Reads the settings for a task, so that a corrected one needs no restart, and asks once about trust."""
        configuration = self.reload()
        if (wanted := configuration.ignored) in ("", self._declined):
            return
        question = Question(f"Trust {self.workspace.root}? It sets {wanted}.", optional=True)
        if await frontend.ask(question) == YES:
            grant_trust(self.workspace.root, configuration.requested)
            self.reload()
        else:
            self._declined = wanted
            frontend.emit(Notice(not_trusted(wanted)))

    def records(self, id: str) -> list[Record]:
        return self.store.records(id)

    def conversation(self, id: str) -> Conversation:
        return self._conversations.get(id)

    def resource(self, kind: Callable[[Workspace], R]) -> R:
        """The session's one `kind(workspace)`, made on first use and closed with the session."""
        owner = self if kind is Index else self.home  # a worktree shares all but the index
        if kind not in owner._resources:
            owner._resources[kind] = kind(owner.workspace)
        return cast(R, owner._resources[kind])

    def resource_if_made(self, kind: Callable[[Workspace], R]) -> R | None:
        return cast(R | None, self.home._resources.get(kind))

    def in_folder(self, root: Path, *, undo: str = "") -> "Session":
        """This session in a worktree, with its own view, checkers and index. `undo` names an undo stack of its own."""
        home = self.home
        if root not in home._elsewhere:
            there = home._elsewhere[root] = copy(home)
            there.workspace = replace_fields(
                home.workspace, root=root, other_roots=(), origin=home.workspace.root, loose=False
            )
            there.review = Review(there.workspace, home.review.editor, undo=undo)
            there.checker = Checker(there.workspace, home.settings)
            there._resources = {Index: Index(there.workspace)}
            there._own_folders = tuple(folder for folder in home._own_folders if not root.is_relative_to(folder))
        there = home._elsewhere[root]
        there.settings = there.checker.settings = home.settings
        there.flags, there.saved_rules, there.workspace.trusted = home.flags, home.saved_rules, home.workspace.trusted
        return there

    async def leave_folder(self, root: Path) -> None:
        if there := self.home._elsewhere.pop(root, None):
            await asyncio.gather(there.checker.close(), *(each.close() for each in there._resources.values()))

    def has(self, conversation: str) -> bool:
        """An unsaved one leaves only its proposal behind."""
        return self.store.has(conversation) or bool(self.proposals.find(conversation))

    def policy(self, *, read_only: bool, approved: bool = False) -> Policy:
        """`approved` says that the user has approved a plan, which ends plan mode."""
        settings, workspace = self.settings, self.workspace
        deny = settings.deny
        if workspace.origin:
            deny = tuple(denying_in_both(deny, workspace.origin, workspace.root))
        return Policy(
            mode="plan" if read_only else "default" if approved and settings.mode == "plan" else settings.mode,
            roots=workspace.granted,
            overflow=workspace.state / "overflow",
            own_folders=self._own_folders,
            allow=(*settings.allow, *self.saved_rules),
            deny=deny,
            jail=settings.jail,
            sandbox=settings.sandbox,
            sandbox_network=settings.sandbox_network,
            trusted=workspace.trusted,
        )

    async def model(self, frontend: Frontend, name: str | None = None, effort: Reasoning | None = None) -> Model:
        settings = replace(self.settings, reasoning=effort or self.settings.reasoning)
        model = await self._models.get(settings, frontend, name)
        for key in known_keys():
            self.resource(Secrets).known(key)
        return model

    async def run(self, task: Task, frontend: Frontend) -> Result:
        model = await self.model(frontend, self.settings.quick_model if task.quick else None)
        return await self.take_turn(
            lambda turn: Loop(task, model, turn).run(), task.title, task.conversation, frontend, task.said
        )

    async def answer(self, id: str, call: str, answer: str, frontend: Frontend) -> Result:
        """Goes on with a conversation that waits on `call`."""
        began = History(self.records(id)).turn or Began("")
        for name in began.withheld:
            if getattr(self.settings, name) == getattr(Settings(), name):
                raise UsageError(f"That run's `{name}` may hold a secret, so it was not stored. Set it, then answer.")
        task = Task("", began.title, id, verify=began.verify)
        model = await self.model(frontend, began.model)
        return await self.take_turn(lambda turn: Loop(task, model, turn).go_on(call, answer), task.title, id, frontend)

    async def take_turn(
        self,
        work: Callable[[Turn], Awaitable[str]],
        title: str,
        conversation: str | None,
        frontend: Frontend,
        prompt: str = "",
    ) -> Result:
        if self.settings.sandbox:
            from lsp_agent.process.sandbox import require_sandbox

            require_sandbox(self.workspace)
        id = conversation or storage.new_id()
        await self.review.recover()
        with self.proposals.claim(id):
            journal = self.store.open(id) if conversation else self.store.create(id)
            stored_title = title if self.store.is_saved(id) else "An unsaved conversation"
            turn = Turn(self, journal, frontend, stored_title)
            result = await turn.carry_out(work, title, prompt)
        self._conversations.keep(turn.conversation)  # many others may have begun during a long turn
        return result

    async def aclose(self) -> None:
        owned: list[Resource] = [self.checker, self._models, *self._resources.values()]
        await asyncio.gather(*(each.close() for each in owned), *map(self.leave_folder, list(self._elsewhere)))
        self.store.close()
