"""What a conversation has while this process runs, besides its journal."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from weakref import WeakValueDictionary

from lsp_agent.models.messages import ToolSpec

_MOST_IDLE = 32


class Steering(str):
    """A line that the user sent during a turn. The front end takes it back if the turn ends first."""


@dataclass
class Conversation:
    id: str
    file: Path
    on_news: Callable[["Conversation"], None] = lambda _: None
    agent: str = "main"
    model: str = ""  # PROVIDER/ID, as of the latest task
    # For each file, the hash of its text and how many of its lines the model has read.
    seen: dict[Path, tuple[int, int]] = field(default_factory=dict)
    instructed: set[Path] = field(default_factory=set)  # folders whose instructions the model has
    windows: dict[str, int] = field(default_factory=dict)  # by model: a size in tokens that it has refused
    server_tools: dict[str, ToolSpec] | None = None  # those of MCP servers, as its model may know them
    inbox: list[str] = field(default_factory=list)
    saved_news: tuple[str, ...] = ()  # the inbox as this process last put it in the journal, masked and cut
    news: asyncio.Event = field(default_factory=asyncio.Event)
    detach: asyncio.Event = field(default_factory=asyncio.Event)  # the user sends the running command to the background
    wakeup: tuple[float, str] | None = None  # seconds after the model stops, and its note to itself
    in_loop: bool = False  # a /loop takes the wakeup, and starts a turn for it

    async def wait_for_news(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.news.wait(), seconds)
        return self.news.is_set()

    def tell(self, text: str) -> None:
        """The model gets `text` with its next request."""
        self.inbox.append(text)
        self.news.set()
        self.on_news(self)

    def take_news(self) -> list[str]:
        taken, self.inbox = self.inbox, []
        self.news.clear()
        return taken

    def lasting_news(self) -> list[str]:
        """What the next turn must get, even if that is in another process."""
        return [news for news in self.inbox if not isinstance(news, Steering)]


class LiveConversations:
    """Keeps the latest, those with unread news, and those that a turn or a command still holds.

    Any other starts afresh from its journal, as it would in a new process.
    """

    def __init__(self, file_of: Callable[[str], Path]) -> None:
        self._file_of = file_of
        self._held: WeakValueDictionary[str, Conversation] = WeakValueDictionary()
        self._kept: dict[str, Conversation] = {}  # the latest last

    def get(self, id: str) -> Conversation:
        self.keep(conversation := self._held.get(id) or Conversation(id, self._file_of(id), self.keep))
        return conversation

    def keep(self, conversation: Conversation) -> None:
        self._kept.pop(conversation.id, None)
        self._kept[conversation.id] = self._held[conversation.id] = conversation
        for old in list(self._kept.values())[:-_MOST_IDLE]:
            if not old.inbox:
                del self._kept[old.id]
