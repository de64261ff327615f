"""What a conversation has while this process runs, besides its journal."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from weakref import WeakValueDictionary

import msgspec

from lsp_agent.models.messages import ToolSpec
from lsp_agent.workspace.disk.entries import Stamp

_MOST_IDLE = 32


class Steering(msgspec.Struct, frozen=True):
    """A message that the user sent during a turn."""

    typed: str
    prompt: str  # with the selection that it is about, if any


class Conversation(msgspec.Struct, weakref=True):
    """Holds what the model has seen of the files, and the messages that wait for it."""

    id: str
    file: Path
    on_message: Callable[["Conversation"], None] = lambda _: None
    agent: str = "main"
    model: str = ""  # PROVIDER/ID, as of the latest task
    # For each file, the hash of its text and how many of its lines the model has read.
    seen: dict[Path, tuple[int, int]] = {}
    instructed: dict[Path, Stamp | None] = {}  # the files of instructions that the model has
    windows: dict[str, int] = {}  # by model: a size in tokens that it has refused
    server_tools: dict[str, ToolSpec] | None = None  # those of MCP servers, as its model may know them
    is_running: bool = False  # a turn is at work in it, so that turn's front end is listening
    inbox: list[str] = []  # messages for the model that are not the user's
    saved_inbox: tuple[str, ...] = ()  # the inbox as this process last put it in the journal, masked and cut
    steering: list[Steering] = []  # never stored: unread ones go back to the user
    arrived: asyncio.Event = msgspec.field(default_factory=asyncio.Event)  # set while a message of either kind waits
    detach: asyncio.Event = msgspec.field(
        default_factory=asyncio.Event
    )  # the user sends the running command to the background
    wakeup: tuple[float, str] | None = None  # seconds after the model stops, and its note to itself
    in_loop: bool = False  # a /loop takes the wakeup, and starts a turn for it

    @property
    def has_messages(self) -> bool:
        """Whether anything waits for the model's next request."""
        return bool(self.inbox or self.steering)

    async def wait_for_message(self, seconds: float) -> bool:
        """Waits until a message arrives or the time is up. Returns whether one arrived."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.arrived.wait(), seconds)
        return self.arrived.is_set()

    def forget_files(self) -> None:
        """Notes that the model no longer has the files and instructions that it was sent."""
        self.seen.clear()
        self.instructed.clear()

    def tell(self, text: str) -> None:
        """Gives the model `text` with its next request, also if that is in a later turn."""
        self.inbox.append(text)
        self.arrived.set()
        self.on_message(self)

    def steer(self, steering: Steering) -> None:
        """Gives the model the user's message with the running task's next request."""
        self.steering.append(steering)
        self.arrived.set()

    def take_messages(self) -> tuple[list[str], list[Steering]]:
        """Removes and returns the inbox and the steering messages."""
        taken, self.inbox = self.inbox, []
        return taken, self.take_steering()

    def take_steering(self) -> list[Steering]:
        """Removes and returns the steering messages alone."""
        taken, self.steering = self.steering, []
        if not self.inbox:
            self.arrived.clear()
        return taken


class LiveConversations:
    """Keeps the latest, those with unread messages, and those that a turn or a command still holds.

    Any other starts afresh from its journal, as it would in a new process.
    """

    def __init__(self, file_of: Callable[[str], Path]) -> None:
        self._file_of = file_of
        self._held: WeakValueDictionary[str, Conversation] = WeakValueDictionary()
        self._kept: dict[str, Conversation] = {}  # the latest last

    def get(self, id: str) -> Conversation:
        """Returns the conversation `id`, which starts afresh if it is not in memory."""
        self.keep(conversation := self._held.get(id) or Conversation(id, self._file_of(id), self.keep))
        return conversation

    def keep(self, conversation: Conversation) -> None:
        """Marks a conversation as the latest, and lets go of the oldest idle ones."""
        self._kept.pop(conversation.id, None)
        self._kept[conversation.id] = self._held[conversation.id] = conversation
        for old in list(self._kept.values())[:-_MOST_IDLE]:
            if not old.inbox:
                del self._kept[old.id]
