"""What a tool is."""

import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar, get_type_hints

import msgspec

from lsp_agent.agent.events import Frontend, Question
from lsp_agent.conversation.live import Conversation
from lsp_agent.errors import Refusal
from lsp_agent.models.messages import Attachment, ToolResult, ToolSpec
from lsp_agent.workspace.view import View

if TYPE_CHECKING:
    from lsp_agent.agent.session import Session
    from lsp_agent.agent.turn import Turn

A = TypeVar("A")

# The longest result that a model is sent, in characters.
DEFAULT_LIMIT, MCP_LIMIT, SHELL_LIMIT, SEARCH_LIMIT = 100_000, 50_000, 30_000, 20_000


@dataclass(frozen=True)
class Effects:
    """What a call would do. Paths are as the model wrote them."""

    subject: str = ""  # what the user is shown beside the tool's name
    reads: Sequence[str] = ()
    edits: Sequence[str] = ()  # in the draft
    acts: bool = False  # it changes something that is not the draft
    command: str | None = None  # a command line for bash, or input to a program that is judged as one
    cwd: str | None = None
    opaque: bool = False  # it runs code that cannot be judged or confined
    always_asks: bool = False
    alone: bool = False  # it needs no leave, but calls around it must see its outcome
    polls: bool = False  # getting the same result again is no sign of being stuck
    reaches: str = ""  # the HOST or HOST:PORT that it sends a request to, which may change nothing but tells it things

    @property
    def read_only(self) -> bool:
        return not (self.edits or self.acts or self.command is not None)

    @property
    def runs_code(self) -> bool:
        """It sees the disk, not the view."""
        return self.command is not None or self.opaque


@dataclass
class Context:
    """What one call of a tool works with."""

    turn: "Turn"
    tool: str = ""
    call: str = ""  # the call's id
    can_wait: bool = False  # a question may put the turn away, and the call is then run again from its start
    by_user: bool = False
    unasked: bool = False  # the command runs only because it was judged to be read-only
    attachments: list[Attachment] = field(default_factory=list)  # to send with the call's result

    @property
    def session(self) -> "Session":
        return self.turn.session

    @property
    def view(self) -> View:
        return self.turn.view

    @property
    def frontend(self) -> Frontend:
        return self.turn.frontend

    @property
    def conversation(self) -> Conversation:
        return self.turn.conversation

    @property
    def seen(self) -> dict[Path, tuple[int, int]]:
        return self.conversation.seen

    def withholds(self, path: Path) -> bool:
        """Whether a rule keeps this file from the model, so that a search must pass over it."""
        return self.turn.gate.consent.withholds(path, self.tool)

    async def permit(self, effects: Effects) -> None:
        """Has effects decided that came to light while the tool ran. Raises `Refusal`."""
        await self.turn.gate.permit(self, effects)

    async def ask(self, question: Question) -> str | None:
        return await self.turn.gate.consent.ask(question, self.call if self.can_wait else "")

    async def invoke(self, tool: str, arguments: Mapping[str, object]) -> ToolResult:
        """Calls another tool through the gate."""
        return await self.turn.gate.invoke(tool, arguments, parent=self.call)

    async def use(self, tool: str, arguments: Mapping[str, object]) -> str:
        """The same, where the other tool's failure is this one's."""
        result = await self.invoke(tool, arguments)
        if result.failed:
            raise Refusal(result.text)
        self.attachments += result.attachments
        return result.text


@dataclass(frozen=True)
class Tool(Generic[A]):
    name: str
    description: str
    arguments: type[A]
    run: Callable[[A, Context], Awaitable[str]]
    effects: Callable[[A], Effects]
    limit: int = DEFAULT_LIMIT

    @cached_property
    def spec(self) -> ToolSpec:
        schema = msgspec.json.schema(self.arguments)
        return ToolSpec(self.name, self.description, _plain(schema, schema.get("$defs", {})))


def tool(
    name: str, *, effects: Callable[[Any], Effects] = lambda _: Effects(acts=True), limit: int = DEFAULT_LIMIT
) -> Callable[[Callable[[A, Context], Awaitable[str]]], Tool[A]]:
    """Makes a tool of `async def run(args: Arguments, context: Context)`. The model is sent its docstring."""

    def define(run: Callable[[A, Context], Awaitable[str]]) -> Tool[A]:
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
