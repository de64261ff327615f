"""What a journal's records add up to: above all, what the model is sent next."""

from collections.abc import Iterable

from msgspec.structs import replace

from lsp_agent.conversation.records import (
    Allowed,
    Announced,
    Answered,
    Asked,
    Began,
    Compacted,
    Denied,
    Ended,
    Moved,
    Opened,
    Pinned,
    Planning,
    Prefix,
    Record,
    Renamed,
)
from lsp_agent.conversation.usage import usage_of
from lsp_agent.models.messages import AssistantMessage, Message, Request, ToolCall, ToolResult, Usage, UserMessage
from lsp_agent.text.lines import shortened

_CHARACTERS_PER_TOKEN = 3.5
_ATTACHMENT_TOKENS = 2000


class History:
    """Holds the state of a conversation, built up record by record."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.title = ""
        self.name = ""  # its title, if one was chosen for it
        self.folder: str | None = None
        self.prefix: Prefix | None = None
        self.turn: Began | None = None
        self.window = 0  # the context window of the model that was last asked, in tokens
        self.prompt = ""  # the one that began this turn
        self.messages: list[Message] = []
        self.rules: list[str] = []
        self.denied: tuple[str, ...] = ()  # rules for this turn alone
        self.named: set[str] = set()  # the tools that the model knows of
        self.pinned: dict[str, Pinned] = {}  # by title
        self.planning: bool | None = None  # False once a plan is approved, until the turn ends
        self.spending: list[Usage] = []  # of each request in this turn, its tools' and subagents' too
        self.unread: tuple[str, ...] = ()  # messages for the model that the last turn left
        self.running: dict[str, str] = {}  # and the jobs
        self.waiting: Asked | None = None
        self.answers: dict[tuple[str, str], str] = {}  # to the last reply's calls, by call id and `Asked.about`
        self.tokens = 0  # of the next request: the provider's last count, and an estimate for what came after
        self.prefix_tokens = 0  # an estimate of the part that compaction cannot shrink
        self._turn_starts: list[int] = []
        self._set_aside: list[Message] = []  # turns before the last `context_turns`
        for record in records:
            self.take(record)

    def request(self, force_tool: str | None = None) -> Request:
        """Builds the next request to the model."""
        assert self.prefix
        return Request(self.prefix.system, self.prefix.tools, self.messages, force_tool)

    def unanswered(self) -> list[ToolCall]:
        """Lists the last reply's calls that have no result."""
        answered = set()
        for message in reversed(self.messages):
            if not isinstance(message, ToolResult):
                calls = message.calls if isinstance(message, AssistantMessage) else ()
                return [call for call in calls if call.id not in answered]
            answered.add(message.call_id)
        return []

    def take(self, record: Record) -> None:
        """Adds one record."""
        if usage := usage_of(record):
            self.spending.append(usage)
        match record:
            case UserMessage() | AssistantMessage() | ToolResult():
                self._add(record)
            case Prefix():
                self.prefix, self.named = record, set(record.named)
                self.prefix_tokens = int(len(str(record)) / _CHARACTERS_PER_TOKEN)
                self._start_afresh(self.messages)
            case Opened():
                self.denied = ()
            case Began():
                self._begin(record)
            case Ended():
                self.unread, self.running = record.unread, record.running
            case Compacted():
                self._start_afresh(compacted(self.messages, record))
                if record.summary:
                    self._turn_starts, self._set_aside = [0], []
                    self.named = set(self.prefix.named if self.prefix else ())
            case Announced():
                self.named.update(record.tools)
            case Pinned():
                self.pinned[record.title] = record
            case Planning():
                self.planning = record.on
            case Renamed():
                self.title = self.name = record.title
            case Moved():
                self.folder = record.folder
            case Allowed():
                self.rules += record.rules
            case Denied():
                self.denied += record.rules
            case Asked():
                self.waiting = record
            case Answered() if self.waiting:
                self.answers[record.call_id, self.waiting.about], self.waiting = record.answer, None

    def _add(self, message: Message) -> None:
        self.messages.append(message)
        if isinstance(message, AssistantMessage):
            self.tokens = message.usage.input_tokens or self.tokens
            self.unread, self.running = (), {}
            self.answers.clear()  # a server may use a call's id again
        self.tokens += tokens_in(message)
        if isinstance(message, UserMessage):
            self.prompt = self.prompt or message.text
        elif self.waiting and isinstance(message, ToolResult) and message.call_id == self.waiting.call_id:
            self.waiting = None

    def _begin(self, turn: Began) -> None:
        self.title, self.turn, self.prompt, self.waiting = self.title or turn.title, turn, "", None
        self.window = turn.window or self.window
        self.planning, self.spending = self.planning or None, []
        self._turn_starts.append(len(self._set_aside) + len(self.messages))
        first = self._turn_starts[-turn.context_turns :][0] if turn.context_turns else 0
        if first != len(self._set_aside):
            everything = self._set_aside + self.messages
            self._set_aside = everything[:first]
            self._start_afresh(everything[first:])

    def _start_afresh(self, messages: list[Message]) -> None:
        """Signed reasoning holds only while all that came before it is unchanged."""
        self.messages = [replace(m, replay=()) if isinstance(m, AssistantMessage) and m.replay else m for m in messages]
        self.tokens = self.prefix_tokens + sum(map(tokens_in, self.messages))


def tokens_in(message: Message) -> int:
    """Estimates a message's tokens."""
    if isinstance(message, AssistantMessage):
        return int((len(message.text) + sum(len(call.arguments) for call in message.calls)) / _CHARACTERS_PER_TOKEN)
    return int(len(message.text) / _CHARACTERS_PER_TOKEN) + _ATTACHMENT_TOKENS * len(message.attachments)


def characters_for(tokens: int) -> int:
    """Estimates how many characters make that many tokens."""
    return int(tokens * _CHARACTERS_PER_TOKEN)


def compacted(messages: list[Message], how: Compacted) -> list[Message]:
    """Returns the messages that the model gets after a compaction."""
    kept = messages[max(len(messages) - how.kept, 0) :]
    summary: list[Message] = [UserMessage(how.summary)] if how.summary else []
    return summary + [
        replace(message, text=shortened(message.text, how.result_limit), attachments=())
        if isinstance(message, ToolResult) and index < len(kept) - how.spared
        else message
        for index, message in enumerate(kept)
    ]
