"""A model behind a server: its requests, retries and fallbacks."""

import asyncio
import logging
import random
import re
from asyncio import sleep
from collections import Counter
from contextlib import closing

from msgspec.structs import replace

from lsp_agent.errors import ContextOverflow, ModelError
from lsp_agent.models import prices
from lsp_agent.models.auth import Auth
from lsp_agent.models.failures import BadReply, Rejected, Stalled, Transient, Unauthorised, empty_reply
from lsp_agent.models.formats.encoder import Encoder
from lsp_agent.models.formats.images import fitted
from lsp_agent.models.formats.wire import Wire
from lsp_agent.models.http import Endpoint
from lsp_agent.models.limits import PublishedLimits
from lsp_agent.models.messages import AssistantMessage, Notice, Progress, Report, Request, Retrying, Usage
from lsp_agent.models.routes import Route

_FIRST_WAIT, _LONGEST_WAIT, _LONGEST_ASKED_WAIT = 0.5, 30, 120
_REPORT_SECONDS = 5.0
_NO_ANSWER = re.compile(r"(?:\s|<\|\w+\|>|</s>|<eos>|<end_of_turn>)*")  # a wrong chat template lets end tokens through
_log = logging.getLogger(__name__)


class RemoteModel:
    """Asks a model over HTTP. It retries what may pass, and remembers what the server has refused."""

    reads_slowly = False

    def __init__(self, wire: Wire, route: Route, auth: Auth, limits: PublishedLimits | None = None) -> None:
        self.name, self.is_small = wire.target.name, wire.target.is_small
        self._encoder, self._auth, self._limits = Encoder(wire), auth, limits
        self._endpoint = Endpoint(route)
        self._url = self._endpoint.url(wire.path, wire.version)
        self._accepted: set[int] = set()  # the hashes of attachments, since their bytes would add up
        self._has_printed_calls = self._knows_template = False

    @property
    def window(self) -> int:
        return self._encoder.target.window

    def body(self, request: Request) -> bytes:
        return self._encoder.body(request)

    async def reply(self, request: Request, report: Report) -> AssistantMessage:
        for attachment in request.new_attachments():  # the encoder then finds them scaled, and blocks nothing
            await asyncio.to_thread(fitted, attachment, self._encoder.target.image_side)
        encoder, notices = self._encoder, dict[str, str]()
        tried: list[bytes] = []
        while True:
            try:
                message = await self._with_retries(encoder, request, report)
                break
            except Rejected as error:
                _log.info("%s", error)
                tried.append(encoder.body(request))
                encoder = await asyncio.to_thread(self._fall_back, encoder, request, error, tried, notices)
                report(Retrying(f"{error} Retrying with a changed request.", len(tried), 0))
            except ContextOverflow:
                if not encoder.target.states_reply_limit:
                    raise
                # The limit counts toward the window, and Groq's rate limit. A short reply is better than none.
                tried.append(encoder.body(request))
                encoder = encoder.changed(states_reply_limit=False)
        if tried:  # only now are the changes known to help
            self._encoder = encoder
            for notice in filter(None, notices.values()):
                report(Notice(f"{self.name} {notice}."))
        self._accepted.update(map(hash, request.new_attachments()))
        if self._has_printed_calls and not self._knows_template:  # a template that drops calls cannot parse them
            await self.fit_chat_template()
        if self._limits and self._limits.is_due:
            await self._ask_for_limits(self._limits)
        if message.stop == "length" and self._encoder.target.states_reply_limit is None:
            # Groq's and Mistral's defaults are a few thousand tokens, far below what their models can write.
            self._encoder = self._encoder.changed(states_reply_limit=True)
        return message

    async def _ask_for_limits(self, limits: PublishedLimits) -> None:
        limits.is_due = False
        wire = self._encoder.wire
        url = self._endpoint.url(limits.path, wire.version)
        answer = await self._endpoint.fetch(url, {**wire.fixed_headers, **await self._auth.headers(str(url), b"")})
        await asyncio.to_thread(limits.store, answer)
        target = self._encoder.target
        window = target.window if target.has_chosen_window else limits.known.window or target.window
        if (window, limits.known.reply) != (target.window, target.published_reply_limit):
            self._encoder = self._encoder.changed(window=window, published_reply_limit=limits.known.reply)

    async def fit_chat_template(self) -> None:
        """Asks llama.cpp whether the model's template drops calls, as SmolLM3's does. If so, they go back as text."""
        url = self._endpoint.url("/props", "/v1")
        props = await self._endpoint.fetch(url, await self._auth.headers(str(url), b""))
        self._knows_template = True
        match props:
            case {"chat_template_caps": {"supports_tool_calls": False}}:
                self._encoder = self._encoder.changed(drops_calls=True)

    async def close(self) -> None:
        await self._endpoint.aclose()

    def _fall_back(
        self, encoder: Encoder, request: Request, error: Rejected, tried: list[bytes], notices: dict[str, str]
    ) -> Encoder:
        """The encoder for the first fallback that gives an untried request. Raises `error` if there is none."""
        from lsp_agent.models.fallbacks import fallbacks

        for target, notice, topic in fallbacks(encoder.target, request, error.complaint, self._accepted):
            wire = type(encoder.wire)(target)
            if (changed := Encoder(wire)).body(request) not in tried:
                notices[topic or notice] = notice
                return changed
        raise error

    async def _with_retries(self, encoder: Encoder, request: Request, report: Report) -> AssistantMessage:
        sent, renewed, failures = request, False, Counter[type]()
        spent: list[Usage] = []  # replies that are thrown away are paid for too
        while True:
            try:
                message = await self._attempt(encoder, sent, report, spent)
                break
            except Unauthorised:
                if renewed or not await self._auth.renew():
                    raise
                renewed = True
            except Transient as error:
                failures[type(error)] += 1
                await _wait_to_retry(error, failures[type(error)], report)
                if isinstance(error, BadReply) and error.feedback:
                    sent = request.with_note(error.feedback)
        if sent is not request or encoder.asks_in_words(request):
            message = replace(message, replay=())  # it is signed over words that the history lacks
        costs = [(await prices.priced(usage, encoder.target)).cost for usage in spent]
        cost = None if costs[-1] is None else sum(filter(None, costs))
        return replace(message, model=self.name, usage=replace(message.usage, cost=cost))

    async def _attempt(
        self, encoder: Encoder, request: Request, report: Report, spent: list[Usage]
    ) -> AssistantMessage:
        wire, target, body = encoder.wire, encoder.target, encoder.body(request)
        reply, wait = wire.reply(report), None
        with closing(_WaitReporter(self.name, report)) as waiting:

            def take(data: str) -> bool:
                prices.prepare(target)
                if has_content := reply.take(data, wire.title):
                    waiting.restart()
                return has_content

            headers = {**wire.fixed_headers, **await self._auth.headers(str(self._url), body)}
            try:
                wait = await self._endpoint.stream(self._url, headers, body, take)
            except Stalled:
                if reply.stop is None:  # else the reply is whole, and the server has only kept the stream open
                    raise
            finally:
                spent.append(reply.usage)
        if reply.stop is None:
            raise Transient("The model's reply was cut short.", "bad_reply", wait=wait)
        message = reply.finish(wire.title)
        if message.calls or message.stop == "length":
            return message
        if target.prints_calls and request.tools:
            from lsp_agent.models.formats.printed_calls import with_printed_calls

            message = with_printed_calls(message, request.tools)
            self._has_printed_calls |= bool(message.calls)
        if not message.calls and _NO_ANSWER.fullmatch(message.text):
            raise empty_reply()
        return message


class _WaitReporter:
    """Reports every few seconds for how long a model has been silent."""

    def __init__(self, name: str, report: Report) -> None:
        self._name, self._report, self._loop = name, report, asyncio.get_running_loop()
        self._since, self._is_shown = self._loop.time(), False
        self._timer = self._loop.call_later(_REPORT_SECONDS, self._tick)

    def restart(self) -> None:
        """Notes that a piece of the reply has come."""
        self._since = self._loop.time()
        if self._is_shown:
            self._is_shown = False
            self._report(Progress("Thinking"))

    def close(self) -> None:
        self._timer.cancel()

    def _tick(self) -> None:
        self._timer = self._loop.call_later(_REPORT_SECONDS, self._tick)
        if (seconds := self._loop.time() - self._since) >= _REPORT_SECONDS * 0.9:
            self._is_shown = True
            self._report(Progress(f"Waiting for {self._name} ({seconds:.0f} s)", waited=round(seconds)))


async def _wait_to_retry(error: Transient, failures: int, report: Report) -> None:
    """Raises where the retries are used up, or the server asks for too long a wait."""
    _log.info("%s", error.text)
    if failures > error.retries:
        raise error
    wait = _back_off(failures) if error.wait is None else error.wait
    if wait > _LONGEST_ASKED_WAIT:
        raise ModelError(f"{error.text} Try again in {wait / 60:.0f} minutes.", kind=error.kind) from None
    when = f" in {wait:.0f} s" if wait >= 1 else ""
    report(Retrying(f"{error.text} Retry {failures} of {error.retries}{when}.", failures, round(wait, 2)))
    await sleep(wait)


def _back_off(failures: int) -> float:
    return min(_FIRST_WAIT * 2.0 ** (failures - 1), _LONGEST_WAIT) * random.uniform(0.75, 1)
