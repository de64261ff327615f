"""A model behind a server: its requests, retries and concessions."""

import random
from asyncio import sleep
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from lsp_agent.errors import ModelError
from lsp_agent.models import prices
from lsp_agent.models.failures import Passing, Rejected, Unauthorised
from lsp_agent.models.history import HistoryEncoder
from lsp_agent.models.http import Endpoint
from lsp_agent.models.messages import AssistantMessage, Notice, Report, Request, Retrying, UserMessage
from lsp_agent.models.routes import Route
from lsp_agent.models.wire import Wire

_FIRST_WAIT, _LONGEST_WAIT, _LONGEST_ASKED_WAIT = 0.5, 30, 120


class Encoder:
    def __init__(self, wire: Wire) -> None:
        self.wire, self.target = wire, wire.target
        self._history = HistoryEncoder(wire)

    def asks_in_words(self, request: Request) -> bool:
        """Whether the request names a tool that this model cannot be forced to call."""
        return bool(request.force_tool) and not (self.wire.can_force and self.target.can_be_forced)

    def body(self, request: Request) -> bytes:
        if self.asks_in_words(request):
            asked = UserMessage(f"Answer by calling the {request.force_tool} tool.")
            request = Request(request.system, request.tools, [*request.messages, asked])
        if not self.target.takes_tools:
            request = Request(request.system, (), request.messages)
        envelope = self.wire.envelope(request, self._history.encode(request.messages))
        return msgspec.json.encode(envelope | self.target.options)


class _Concession(NamedTuple):
    encoder: Encoder
    notice: str


class RemoteModel:
    reads_slowly = False

    def __init__(self, wire: Wire, route: Route, key: str | None) -> None:
        self.name, self.window = wire.target.name, wire.target.window
        self._encoder, self._route, self._key = Encoder(wire), route, key
        self._endpoint = Endpoint(route)
        self._url = self._endpoint.url(wire.path, wire.version)
        self._accepted: set[int] = set()  # the hashes of attachments, since their bytes would add up

    def body(self, request: Request) -> bytes:
        return self._encoder.body(request)

    async def reply(self, request: Request, report: Report) -> AssistantMessage:
        encoder, notices = self._encoder, []
        while True:
            try:
                message = await self._with_retries(encoder, request, report)
                break
            except Rejected as error:
                if not (concession := self._concede(encoder, request, error)):
                    raise
                encoder = concession.encoder
                notices.append(concession.notice)
                report(Retrying(f"{error} Retrying with less.", len(notices), 0))
        if notices:  # only now are they known to help
            self._encoder = encoder
            for notice in filter(None, notices):
                report(Notice(f"{self.name} {notice}."))
        self._note_accepted(request)
        return await self._finish(message, encoder, request)

    async def close(self) -> None:
        await self._endpoint.aclose()

    async def _with_retries(self, encoder: Encoder, request: Request, report: Report) -> AssistantMessage:
        body, failures, renewed = encoder.body(request), 0, False
        while True:
            try:
                return await self._attempt(encoder.wire, body, report)
            except Unauthorised:
                if renewed or not self._route.key.command:
                    raise
                self._key, renewed = await self._route.key.read(), True  # a command's token may expire
            except Passing as error:
                failures += 1
                if failures > error.retries:
                    raise
                wait = _back_off(failures) if error.wait is None else error.wait
                if wait > _LONGEST_ASKED_WAIT:
                    raise ModelError(f"{error.text} Try again in {wait / 60:.0f} minutes.") from None
                when = f" in {wait:.0f} s" if wait >= 1 else ""
                report(Retrying(f"{error.text} Retry {failures} of {error.retries}{when}.", failures, round(wait, 2)))
                await sleep(wait)

    async def _attempt(self, wire: Wire, body: bytes, report: Report) -> AssistantMessage:
        reply = wire.reply(report)

        def take(data: str) -> None:
            prices.prepare(wire.target)
            reply.take(data, wire.title)

        wait = await self._endpoint.stream(self._url, wire.headers(self._key), body, take)
        if reply.stop is None:
            raise Passing("The model's reply was cut short.", wait=wait)
        return reply.finish(wire.title)

    def _concede(self, encoder: Encoder, request: Request, error: Rejected) -> _Concession | None:
        from lsp_agent.models.concessions import concessions

        sent = encoder.body(request)
        for target, notice in concessions(encoder.target, request, error.evidence, self._accepted):
            if (lesser := Encoder(type(encoder.wire)(target))).body(request) != sent:
                return _Concession(lesser, notice)
        return None

    def _note_accepted(self, request: Request) -> None:
        for message in reversed(request.messages):
            if isinstance(message, AssistantMessage):
                return
            self._accepted.update(map(hash, message.attachments))

    async def _finish(self, message: AssistantMessage, encoder: Encoder, request: Request) -> AssistantMessage:
        target = encoder.target
        if target.prints_calls and request.tools and not message.calls and message.stop == "end":
            from lsp_agent.models.printed_calls import with_printed_calls

            message = with_printed_calls(message, request.tools)
        replay = () if encoder.asks_in_words(request) else message.replay  # it is signed over words that history lacks
        return replace(message, model=self.name, replay=replay, usage=await prices.priced(message.usage, target))


def _back_off(failures: int) -> float:
    return min(_FIRST_WAIT * 2.0 ** (failures - 1), _LONGEST_WAIT) * random.uniform(0.75, 1)
