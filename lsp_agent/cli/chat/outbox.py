"""Lines that the user has sent, and that the core has yet to take."""

import asyncio

from lsp_agent.conversation.live import Conversation, Steering


class Outbox:
    def __init__(self) -> None:
        self.turn: Conversation | None = None  # the one whose turn is running
        self._steering: list[str] = []  # for that turn's next request
        self._queue: list[str] = []  # for after it
        self._queued = asyncio.Event()

    @property
    def waiting(self) -> list[str]:
        return [*self._steering, *self._queue]

    def send(self, line: str, *, may_steer: bool) -> None:
        if self.turn and may_steer:
            self._steering.append(line)
            self.turn.tell(Steering(line))
        else:
            self._queue.append(line)
            self._queued.set()

    async def next(self) -> str:
        while not self._queue:
            self._queued.clear()
            await self._queued.wait()
        return self._queue.pop(0)

    def take_told(self) -> list[str]:
        """The steering that the model has been given since the last call."""
        told = []
        while self.turn and self._steering and self._steering[0] not in self.turn.inbox:
            told.append(self._steering.pop(0))
        return told

    def end_turn(self) -> None:
        """A line that came too late for its turn starts the next."""
        if self.turn:
            self.turn.inbox = [news for news in self.turn.inbox if news not in self._steering]
        self._queue[:0], self._steering, self.turn = self._steering, [], None

    def take_back(self) -> list[str]:
        lines, self._queue = self._queue, []
        return lines
