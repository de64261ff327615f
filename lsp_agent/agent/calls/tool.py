"""What a tool is."""

import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Generic, Protocol, TypeVar, get_type_hints

import msgspec

from lsp_agent.agent.events import Frontend
from lsp_agent.agent.questions import Answer, Question
from lsp_agent.agent.resources import R, Resources
from lsp_agent.checks.checker import Checker
from lsp_agent.conversation.live import Conversation
from lsp_agent.errors import Refusal
from lsp_agent.index.index import Index
from lsp_agent.models.messages import Attachment, ToolResult, ToolSpec, Usage
from lsp_agent.permissions.decide import Policy
from lsp_agent.process.job import TERMINAL_SIZE, Place
from lsp_agent.process.jobs import J
from lsp_agent.settings.schema import Settings
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import Workspace

A = TypeVar("A")

# The longest result that a model is sent, in characters.
DEFAULT_LIMIT, MCP_LIMIT, SHELL_LIMIT, SEARCH_LIMIT = 100_000, 50_000, 30_000, 20_000


class Effects(msgspec.Struct, frozen=True):
    """What a call would do. Paths are as the model wrote them."""

    subject: str = ""  # what the user is shown beside the tool's name
    reads: Sequence[str] = ()
    edits: Sequence[str] = ()  # in the draft
    written: Sequence[str] | None = None  # the text that it writes, where that is not all of its arguments
    acts: bool = False  # it changes something that is not the draft
    writes_own: bool = False  # it changes files of our own, such as a worktree, which needs no permission
    command: str | None = None  # a command line for bash, or input to a program that is judged as one
    cwd: str | None = None
    opaque: bool = False  # it runs code that cannot be judged or confined
    outside: bool = False  # the command is meant for the real files
    unconfined: bool = False  # the command needs what confinement takes away
    place: Place | None = None  # for input to a program that already runs, where that is
    always_asks: bool = False
    alone: bool = False  # it needs no permission, but must not run beside other calls
    polls: bool = False  # getting the same result again is no sign of being stuck
    reaches: str = ""  # the HOST or HOST:PORT that it sends a request to, which may change nothing but tells it things
    questioned: str = ""  # why a hook wants the user asked
    approved: bool = False  # a hook has said yes, which counts as far as a rule would

    @property
    def read_only(self) -> bool:
        """Whether it is known to change nothing."""
        return not (self.edits or self.acts or self.writes_own or self.command is not None)

    @property
    def runs_code(self) -> bool:
        """Whether it starts a program."""
        return self.command is not None or self.opaque


class Command(msgspec.Struct, frozen=True):
    """A program that a tool wants started. Its paths are the real ones, wherever it runs."""

    words: Sequence[str | Path]
    title: str
    cwd: Path
    env: Mapping[str, str] = {}  # beyond the usual variables
    stdin: IO[bytes] | None = None
    size: tuple[int, int] = TERMINAL_SIZE


class Commands(Protocol):
    """Starts programs in the place that the gate chose for a call: on the real files, or in the shadow."""

    async def start(self, context: "Context", kind: type[J], command: Command) -> J:
        """Starts a job or a terminal. Raises `Refusal`."""

    def to_place(self, context: "Context", text: str) -> str:
        """Returns a script, or input for a program, with its paths as the call's place has them."""

    def to_real(self, path: Path) -> Path:
        """Returns the real path for one that a running program has."""


class Spending(Protocol):
    """Counts a tool's own model requests toward the task's limits."""

    def start_step(self) -> None:
        """Counts a request that is about to be made. Raises if the task has reached a limit."""

    def charge(self, usage: Usage) -> None:
        """Counts what a request cost."""


class Gatekeeper(Protocol):
    """What a running tool needs of the gate."""

    @property
    def policy(self) -> Policy:
        """The permissions that calls are decided by now."""

    def withholds(self, path: Path, tool: str) -> bool:
        """Says whether a file is secret, or denied to `tool`."""

    async def permit(self, context: "Context", effects: Effects) -> None:
        """Returns only if a call may have these effects. Raises `Refusal`."""

    async def ask(self, context: "Context", question: Question) -> Answer:
        """Puts a tool's question to the user."""

    async def invoke(
        self, tool: str, arguments: Mapping[str, object], *, parent: str = "", limit: int = 0
    ) -> ToolResult:
        """Runs a call that another tool makes."""


class Context(msgspec.Struct, kw_only=True):
    """All that one call of a tool works with. A tool that steers the agent itself asks for an `AgentContext`."""

    tool: str
    call: str  # the call's id
    by_user: bool
    can_wait: bool  # a question may suspend the turn, and the call is then run again from its start
    view: View
    settings: Settings
    frontend: Frontend
    conversation: Conversation
    meter: Spending
    checker: Checker
    index: Index
    resources: Resources
    gate: Gatekeeper
    commands: Commands

    # The gate sets these, once it has permitted the call.
    paths: list[Path] = []  # the files and folders that it reads or edits
    place: Place = "disk"
    only_reads: bool = False
    guarded: dict[str, str] = {}  # for a command, the line that keeps secret files out of it

    # A tool sets these, to go with its result.
    attachments: list[Attachment] = []
    notes: list[str] = []
    exit_status: int | None = None
    omission: str = ""  # see `note_omission`

    @property
    def seen(self) -> dict[Path, tuple[int, int]]:
        """For each file, the hash of its text and how many of its lines the model has read."""
        return self.conversation.seen

    @property
    def unasked(self) -> bool:
        """Whether the command runs only because it was judged to be read-only."""
        return self.only_reads and not self.by_user

    def resource(self, kind: Callable[[Workspace], R]) -> R:
        """Returns the session's one `kind(workspace)`, which is made on first use and closed with the session."""
        return self.resources.get(kind)

    def withholds(self, path: Path) -> bool:
        """Says whether a file is secret or denied, so that a search must pass over it."""
        return self.gate.withholds(path, self.tool)

    def note_omission(self, note: str) -> str:
        """Marks the result as incomplete, for a script that would not read that in its text. Returns `note`."""
        self.omission = self.omission or note
        return note

    async def permit(self, effects: Effects) -> None:
        """Has the gate decide effects that came to light while the tool ran. Raises `Refusal`."""
        await self.gate.permit(self, effects)

    async def ask(self, question: Question) -> Answer:
        """Puts a question to the user."""
        return await self.gate.ask(self, question)

    async def invoke(self, tool: str, arguments: Mapping[str, object], *, limit: int = 0) -> ToolResult:
        """Calls another tool through the gate. `limit` is the longest result, if not that tool's own."""
        return await self.gate.invoke(tool, arguments, parent=self.call, limit=limit)

    async def use(self, tool: str, arguments: Mapping[str, object]) -> str:
        """Calls another tool, and fails if it does."""
        result = await self.invoke(tool, arguments)
        if result.failed:
            raise Refusal(result.text)
        self.attachments += result.attachments
        return result.text


class Tool(msgspec.Struct, Generic[A], frozen=True, dict=True):
    """A function that a model can call, with its arguments' type and its effects."""

    name: str
    description: str
    arguments: type[A]
    run: Callable[[A, Any], Awaitable[str]]  # takes a `Context`, or an `AgentContext`
    effects: Callable[[A], Effects]
    limit: int = DEFAULT_LIMIT

    @cached_property
    def spec(self) -> ToolSpec:
        """What the model is told of the tool."""
        schema = msgspec.json.schema(self.arguments)
        return ToolSpec(self.name, self.description, _plain(schema, schema.get("$defs", {})))


def tool(
    name: str, *, effects: Callable[[Any], Effects] = lambda _: Effects(acts=True), limit: int = DEFAULT_LIMIT
) -> Callable[[Callable[[A, Any], Awaitable[str]]], Tool[A]]:
    """Makes a tool of `async def run(args: Arguments, context: Context)`. The model is sent its docstring."""

    def define(run: Callable[[A, Any], Awaitable[str]]) -> Tool[A]:
        description = " ".join(inspect.cleandoc(run.__doc__ or "").split("\n"))
        return Tool(name, description, get_type_hints(run)["args"], run, effects, limit)

    return define


def _plain(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """The schema without references, nulls and titles, which cost tokens and trip some providers."""
    own = {key: value for key, value in schema.items() if key not in ("$ref", "$defs", "anyOf", "title", "default")}
    choices = [choice for choice in schema.get("anyOf", ()) if choice.get("type") != "null"]
    if "$ref" in schema:
        choices = [definitions[schema["$ref"].rpartition("/")[2]]]
    choices = [_plain(choice, definitions) for choice in choices]
    if "properties" in own:
        own["properties"] = {name: _plain(value, definitions) for name, value in own["properties"].items()}
    if isinstance(own.get("items"), dict):
        own["items"] = _plain(own["items"], definitions)
    if "enum" in own:
        own["type"] = "string"
    return {**(choices[0] if len(choices) == 1 else {"anyOf": choices} if choices else {}), **own}


def exit_words(status: int | None) -> str:
    """Tells the model how a command ended."""
    return f"Exit status {status}."
