"""One GET, to addresses that were looked up beforehand, within a size and a time."""

import asyncio
import gzip
import io
import socket
import ssl
import zlib
from collections.abc import Mapping
from contextlib import aclosing
from functools import cache
from ipaddress import ip_address
from typing import NamedTuple

import httpx

from lsp_agent.errors import Refusal
from lsp_agent.models.failures import error_text
from lsp_agent.models.proxies import proxy_for
from lsp_agent.tools.web import addresses

LARGEST = 20 << 20
_CONNECT_SECONDS = 10
_UNASKED_COMPRESSIONS = frozenset({"br", "zstd", "compress", "x-gzip"})
_TOO_LARGE = f"The answer is over {LARGEST >> 20} MB. Download it with a command, or fetch a smaller page."


class Destination(NamedTuple):
    """A URL, and where a request for it would go."""

    url: httpx.URL
    found: tuple[addresses.Address, ...] = ()  # none behind a proxy, which looks the name up itself
    proxy: str | None = None

    @property
    def is_private(self) -> bool:
        """Whether its name or any of its addresses is private."""
        return addresses.names_private(self.url) or any(map(addresses.is_private, self.found))


class Response(NamedTuple):
    """A response with its whole body, decompressed."""

    response: httpx.Response
    body: bytes


async def locate(url: httpx.URL, seconds: float) -> Destination:
    """Looks up the addresses of a URL's host, or the proxy that it goes through."""
    try:
        return await asyncio.wait_for(asyncio.to_thread(_locate, url), seconds)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "no answer"
        raise Refusal(f"{addresses.name_of(url)} was not found ({cause}). Check the URL and the network.") from None


async def download(destination: Destination, headers: Mapping[str, str], seconds: float) -> Response:
    """Sends one GET. It follows no redirect, and keeps no cookie."""
    host = addresses.host_of(destination.url)
    try:
        async with (
            asyncio.timeout(seconds),
            await asyncio.to_thread(_client, destination) as client,
            aclosing(await _send(client, destination, headers)) as response,
        ):
            return Response(response, b"" if response.has_redirect_location else await _body(response))
    except (TimeoutError, httpx.TimeoutException):
        raise Refusal(f"{host} did not answer in time. Try again, or raise `web.timeout` from {seconds:g} s.") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = error_text(error) or type(error).__name__
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            raise Refusal(f"The certificate of {host} is not trusted ({cause}). SSL_CERT_FILE names a CA.") from None
        raise Refusal(f"The request to {host} failed ({cause}). Check the URL, the network and any proxy.") from None


def _locate(url: httpx.URL) -> Destination:
    if not addresses.is_loopback(url) and (proxy := proxy_for(str(url))):
        return Destination(url, proxy=proxy)
    if written := addresses.written_address(url):
        return Destination(url, (written,))
    entries = socket.getaddrinfo(url.raw_host.decode(), None, type=socket.SOCK_STREAM)
    found = dict.fromkeys(ip_address(entry[4][0]) for entry in entries)
    return Destination(url, tuple(sorted(found, key=lambda address: address.version)))  # IPv6 is more often broken


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _client(destination: Destination) -> httpx.AsyncClient:
    try:
        return httpx.AsyncClient(
            headers={"User-Agent": "lsp-agent", "Accept-Encoding": "gzip, deflate"},
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            verify=destination.url.scheme == "https" and _certificates(),
            proxy=destination.proxy,
            trust_env=False,
        )
    except OSError as error:
        raise Refusal(f"The certificates cannot be read ({error.strerror}). Correct SSL_CERT_FILE.") from None
    except (ImportError, ValueError, httpx.InvalidURL):
        raise Refusal("The proxy cannot be used. Give HTTPS_PROXY or ALL_PROXY as http://HOST:PORT.") from None


async def _send(client: httpx.AsyncClient, destination: Destination, headers: Mapping[str, str]) -> httpx.Response:
    """Sends the request to an address that was looked up before.

    The host's name goes into the header and the handshake alone, so a second look-up cannot lead elsewhere.
    """
    url, found = destination.url, destination.found
    request = client.build_request("GET", url, headers=headers)
    for address in found:
        request.url = url.copy_with(host=str(address))
        request.extensions["sni_hostname"] = addresses.name_of(url)
        try:
            return await client.send(request, stream=True)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            if address == found[-1] or "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise
    return await client.send(request, stream=True)


async def _body(response: httpx.Response) -> bytes:
    """Reads and decompresses a body within the size limit.

    httpx would inflate each piece whole, so that a small answer could fill the memory.
    """
    used = [name.lower() for name in response.headers.get_list("content-encoding", split_commas=True)]
    if unasked := _UNASKED_COMPRESSIONS.intersection(used):
        raise Refusal(f"The server compressed its answer with {min(unasked)}, unasked. Download it with a command.")
    if int(response.headers.get("content-length", "0")) > LARGEST:
        raise Refusal(_TOO_LARGE)
    raw = bytearray()
    async for piece in response.aiter_raw():
        raw += piece
        if len(raw) > LARGEST:
            raise Refusal(_TOO_LARGE)
    body = bytes(raw)
    for compression in reversed(used):
        if compression in ("gzip", "deflate") and body:
            body = await asyncio.to_thread(_inflated, body, compression)
    return body


def _inflated(data: bytes, compression: str) -> bytes:
    try:
        if compression == "gzip":
            body = gzip.GzipFile(fileobj=io.BytesIO(data)).read(LARGEST + 1)
        else:
            has_wrapper = data[0] & 0x0F == zlib.DEFLATED and int.from_bytes(data[:2]) % 31 == 0  # some omit it
            inflater = zlib.decompressobj(zlib.MAX_WBITS if has_wrapper else -zlib.MAX_WBITS)
            body = inflater.decompress(data, LARGEST + 1)
            if len(body) <= LARGEST and not inflater.eof:
                raise EOFError
    except (zlib.error, EOFError, gzip.BadGzipFile):
        raise Refusal(f"The answer's {compression} data is incomplete or damaged. Try again.") from None
    if len(body) > LARGEST:
        raise Refusal(_TOO_LARGE)
    return body
