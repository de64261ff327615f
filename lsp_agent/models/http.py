"""HTTP clients, and the one kept-alive connection to a model server."""

import asyncio
import sys
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import aclosing, suppress
from typing import Any

from lsp_agent.errors import ModelError, UsageError
from lsp_agent.models.failures import Stalled, Transient, asked_wait, error_text, http_failure
from lsp_agent.models.proxies import proxy_for
from lsp_agent.models.routes import Route

# httpx imports its own command line, and with it rich, click and pygments: a third of our start-up. It does without.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]

import httpx  # noqa: E402
from httpx_sse import EventSource  # noqa: E402

_CONNECT_SECONDS = 15
_LARGEST_REPLY = 100 << 20
_STALL_SECONDS, _NEARBY_STALL_SECONDS = 300, 1800  # a CPU is silent for as long as it reads the prompt
_KEEP_ALIVE_SECONDS = 900  # a model that hides its reasoning sends only keep-alives while it thinks
_SSE_STARTS = (b"data:", b"event:", b"id:", b"retry:", b":")
_BOM = b"\xef\xbb\xbf"


def new_client(url: str, seconds: float, *, certificates: bool = True) -> httpx.AsyncClient:
    """Makes a client for `url`, with the user's proxy and certificates. `seconds` is the longest silence."""
    try:
        return httpx.AsyncClient(
            headers={"Content-Type": "application/json", "User-Agent": "lsp-agent"},
            timeout=httpx.Timeout(seconds, connect=_CONNECT_SECONDS),
            limits=httpx.Limits(keepalive_expiry=60),
            verify=certificates and httpx.create_ssl_context(),
            proxy=proxy_for(url),
            trust_env=False,
        )
    except OSError as error:
        text = f"The certificates cannot be read ({error.strerror}). Correct SSL_CERT_FILE."
        raise UsageError(text, kind="network") from None
    except (ImportError, ValueError, httpx.InvalidURL):
        text = "The proxy cannot be used. Give HTTPS_PROXY or ALL_PROXY as http://HOST:PORT."
        raise UsageError(text, kind="network") from None


class Endpoint:
    """Sends requests to a route's address, with the route's own headers."""

    def __init__(self, route: Route) -> None:
        try:
            self._base = httpx.URL(route.url)
        except httpx.InvalidURL as error:
            raise UsageError(f"The setting `base_url` is wrong: {error}.") from error
        self._route = route
        self._stall = route.stall_seconds or (_NEARBY_STALL_SECONDS if route.is_nearby else _STALL_SECONDS)
        self._kept_alive = route.stall_seconds or max(self._stall, _KEEP_ALIVE_SECONDS)
        self._client: httpx.AsyncClient | None = None
        self._opening = asyncio.Lock()
        self._has_answered = False

    def url(self, path: str, version: str = "") -> httpx.URL:
        """Returns the address of `path`.

        `version` starts `path`, and people give the base address with or without it.
        """
        base, _, base_query = self._base.raw_path.decode().partition("?")
        path, _, query = path.partition("?")
        query = "&".join(filter(None, (base_query, query)))
        full = base.rstrip("/").removesuffix(version) + path + (f"?{query}" if query else "")
        return self._base.copy_with(raw_path=full.encode())

    async def stream(
        self, url: httpx.URL, headers: Mapping[str, str], body: bytes, take: Callable[[str], bool]
    ) -> float | None:
        """Posts `body` and gives each event's data to `take`, which returns False for a mere keep-alive.

        Returns how long the server asks us to wait before any retry.
        """
        client, wait, clock = await self.open(), None, asyncio.get_running_loop().time
        try:
            async with (
                asyncio.timeout(self._kept_alive) as deadline,
                aclosing(await self._send(client, url, headers, body)) as response,
            ):
                self._has_answered, wait = True, asked_wait(response.headers)
                async for data in await self._events(response):  # to the end, or the connection cannot be used again
                    if take(data) and not deadline.expired():
                        deadline.reschedule(clock() + self._kept_alive)
        except TimeoutError:
            raise Stalled(self._route.shown, self._kept_alive) from None
        except httpx.HTTPError as error:
            raise self._failure(error, wait) from None
        return wait

    async def fetch(self, url: httpx.URL, headers: Mapping[str, str], body: Any = None, seconds: float = 2) -> Any:
        """Makes a small request, and returns its JSON answer, or None if that fails."""
        client = await self.open()
        try:
            method = "GET" if body is None else "POST"
            async with asyncio.timeout(seconds):
                response = await client.request(method, url, headers=self._headers(headers), json=body)
            return response.json() if response.is_success else None
        except (httpx.HTTPError, TimeoutError, ValueError, RecursionError):
            return None

    async def aclose(self) -> None:
        """Closes the connection."""
        if self._client:
            await self._client.aclose()
            self._client = None

    async def open(self) -> httpx.AsyncClient:
        """Returns the client, which is made on first use."""
        async with self._opening:
            if not self._client:  # loading certificates takes 50 ms, and plain HTTP has no use for them
                secure = self._base.scheme == "https"
                self._client = await asyncio.to_thread(self.new_client, True) if secure else self.new_client(False)
            return self._client

    def new_client(self, secure: bool) -> httpx.AsyncClient:
        """Makes a client for this address, with neither the key nor the route's headers."""
        return new_client(self._route.url, self._stall, certificates=secure)

    def _headers(self, ours: Mapping[str, str]) -> httpx.Headers:
        headers = httpx.Headers(ours)
        for name, value in self._route.headers:
            headers[name] = value
        return headers

    async def _send(
        self, client: httpx.AsyncClient, url: httpx.URL, headers: Mapping[str, str], body: bytes
    ) -> httpx.Response:
        request = client.build_request("POST", url, headers=self._headers(headers), content=body)
        if self._has_answered:  # a kept connection may be closing just now, as llama.cpp's is after every stream
            with suppress(httpx.RemoteProtocolError, httpx.ReadError, httpx.WriteError):
                return await client.send(request, stream=True)
        return await client.send(request, stream=True)

    async def _events(self, response: httpx.Response) -> AsyncIterator[str]:
        """Returns the data of a response's events.

        Gateways often label a stream wrongly, so its first bytes decide how it is read.
        """
        route, chunks = self._route, self._limited(response)
        if response.is_success and "amazon.eventstream" in response.headers.get("content-type", ""):
            from lsp_agent.models.clouds.bedrock import decode_events

            return decode_events(chunks)
        head = b""
        async for chunk in chunks:
            head = (head + chunk).removeprefix(_BOM).lstrip()
            if len(head) >= max(map(len, _SSE_STARTS)):
                break
        body = _joined(head, chunks)
        if response.is_success and (not head or head.startswith(_SSE_STARTS)):
            relabelled = httpx.Response(200, headers={"content-type": "text/event-stream"}, content=body)
            relabelled.encoding = "utf-8"  # as every event stream is
            return (event.data async for event in EventSource(relabelled).aiter_sse())
        if response.is_success and head.startswith(b"{"):
            return _lines(body) if route.preset.format == "ollama" else _whole(body)
        answer = b"".join([chunk async for chunk in body])
        raise http_failure(route.shown, response.status_code, response.headers, answer, route.key_remedy)

    async def _limited(self, response: httpx.Response) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in response.aiter_bytes():
            size += len(chunk)
            if size > _LARGEST_REPLY:
                text = f"The reply from {self._route.shown} is over {_LARGEST_REPLY >> 20} MB. Check that server."
                raise ModelError(text, kind="bad_reply")
            yield chunk

    def _failure(self, error: httpx.HTTPError, wait: float | None) -> ModelError:
        shown, cause = self._route.shown, error_text(error) or "timed out"
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            text = f"The certificate of {shown} is not trusted ({cause}). Name its CA in SSL_CERT_FILE."
            return ModelError(text, kind="network")
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
            text = f"No model answers at {shown} ({cause})."
            remedy = "Start it, or correct `base_url`." if self._route.is_nearby else "Check the network and the proxy."
            if self._has_answered:  # it is restarting, or the network will be back
                return Transient(text, "network", remedy=remedy)
            retries = 0 if isinstance(error, httpx.ConnectTimeout) else 1
            return Transient(text, "network", remedy=remedy, retries=retries)
        if isinstance(error, httpx.TimeoutException):
            return Stalled(shown, self._stall)
        text = f"The reply from {shown} broke off ({error_text(error) or type(error).__name__})."
        return Transient(text, "network", wait=wait)


async def _joined(head: bytes, rest: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    yield head
    async for chunk in rest:
        yield chunk


async def _whole(chunks: AsyncIterator[bytes]) -> AsyncIterator[str]:
    """Yields the whole body as one event. A server that does not stream sends its reply, or an error, as one object."""
    yield b"".join([chunk async for chunk in chunks]).decode(errors="replace")


async def _lines(chunks: AsyncIterator[bytes]) -> AsyncIterator[str]:
    """Yields the body's lines. httpx's `aiter_lines` would also split at U+2028, which JSON may hold."""
    rest = b""
    async for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            yield line.decode(errors="replace")
    if rest.endswith(b"}"):
        yield rest.decode(errors="replace")
