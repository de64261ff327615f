"""The context of a tool that steers the agent itself."""

from collections.abc import Callable
from pathlib import Path

from lsp_agent.agent.calls.catalogue import Catalogue, Provided
from lsp_agent.agent.calls.host import Host
from lsp_agent.agent.calls.tool import Context
from lsp_agent.agent.gate.consent import Consent
from lsp_agent.agent.resources import R
from lsp_agent.agent.turn.compaction import compact
from lsp_agent.agent.turn.turn import QueuedStep, Turn
from lsp_agent.conversation.history import History
from lsp_agent.conversation.records import Moved, Pinned, Record
from lsp_agent.models.messages import Model, Request, UserMessage
from lsp_agent.workspace.workspace import Workspace


class AgentContext(Context, kw_only=True):
    """Adds the conversation and its tools to `Context`, for tools such as ToolSearch, Agent and EnterPlanMode."""

    turn: Turn  # only for code under `agent/`, such as `team`, which a tool hands its context to

    @property
    def catalogue(self) -> Catalogue:
        """The tools that the caller may use. The user may use them all."""
        return self.all_tools if self.by_user else self.offered_tools

    @property
    def offered_tools(self) -> Catalogue:
        """The tools that the model may use."""
        return self.turn.scope.catalogue

    @property
    def all_tools(self) -> Catalogue:
        """Every tool of the session, offered or not."""
        return self.turn.session.tools.everything

    @property
    def forced_tool(self) -> str | None:
        """The name of the tool that the model must start with, if any."""
        force = self.turn.scope.force
        return force.tool if force else None

    @property
    def editor_has_mcp_servers(self) -> bool:
        """Whether the editor has passed MCP servers of its own."""
        return bool(self.turn.session.config.editor_mcp_servers)

    @property
    def is_subagent(self) -> bool:
        """Whether the caller is a subagent."""
        return self.turn.parent is not None

    @property
    def built_in_tools(self) -> Catalogue:
        """Every built-in tool, offered or not."""
        return self.turn.session.tools.built_in

    @property
    def history(self) -> History:
        """The conversation so far."""
        return self.turn.journal.history

    @property
    def home(self) -> Workspace:
        """The user's own workspace, also when the conversation is in a worktree."""
        return self.turn.session.workspace

    @property
    def awaits_plan(self) -> bool:
        """Whether the conversation is in a plan mode that the user's approval would end."""
        return self.turn.scope.planning and not self.turn.scope.read_only

    @property
    def has_subagents(self) -> bool:
        """Whether any subagent of this turn is still running."""
        return bool(self.turn.subagents.running)

    def hosted(self, kind: Callable[[Host], R]) -> R:
        """Returns the session's one `kind(host)`, for a resource that follows its settings, as MCP servers do."""
        return self.turn.session.hosted(kind)

    def record(self, record: Record) -> None:
        """Adds a record to the conversation's journal."""
        self.turn.journal.append(record)

    async def pin(self, title: str, text: str, remedy: str) -> None:
        """Has the model given `text` again after each compaction, or `remedy` where there is no room for it."""
        self.record(Pinned(title, await self.turn.for_model(text), remedy))

    def deny(self, rules: tuple[str, ...]) -> None:
        """Adds deny rules for the rest of the turn."""
        self.turn.deny(rules)

    def queue(self, *steps: QueuedStep) -> None:
        """Queues steps to run in order once the model stops."""
        self.turn.queue.extend(steps)

    def provide(self, source: str, tools: Provided) -> None:
        """Offers more tools from now on, in place of those that `source` provided before."""
        self.turn.session.tools.provide(source, tools)

    async def model(self, name: str | None) -> Model:
        """Opens the model `name`, or the configured one."""
        return await self.turn.session.model(self.frontend, name)

    async def consult(self, model: Model, system: str, text: str) -> str:
        """Asks a model one question outside the conversation. It is masked and counted as any request is."""
        system, text = [await self.turn.for_model(each, len(each) * 2) for each in (system, text)]
        self.meter.start_step()
        reply = await model.reply(Request(system, (), [UserMessage(text)]), lambda event: None)
        self.meter.charge(reply.usage)
        return reply.text

    async def compact(self, focus: str) -> None:
        """Summarises the conversation, with attention to `focus`, to fit half of the model's window."""
        model = await self.model(self.conversation.model)
        await compact(self.turn, model, model.window // 2, focus=focus)

    async def apply_draft(self, reason: str) -> None:
        """Applies the draft, once the user has agreed where the mode wants that. Raises `Refusal`."""
        await Consent(self.turn).apply_draft_for(reason)

    async def move_to(self, worktree: Path | None) -> None:
        """Moves the conversation into a worktree, or with None back to the user's workspace. The draft is dropped."""
        session, draft = self.turn.session, self.turn.draft
        left = draft.checkout
        self.record(Moved(str(worktree) if worktree else None))
        draft.move_to(session.worktree(worktree) if worktree else session.home)
        await session.close_worktree(left.workspace.root)
