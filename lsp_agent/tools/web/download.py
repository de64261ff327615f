"""One GET, to addresses that were looked up beforehand, within a size and a time."""

import asyncio
import socket
import ssl
from collections.abc import Mapping
from contextlib import aclosing
from functools import cache
from ipaddress import ip_address
from typing import NamedTuple

import httpx
import httpx2

from lsp_agent.errors import Refusal
from lsp_agent.models.failures import error_text
from lsp_agent.models.proxies import proxy_for
from lsp_agent.tools.web import addresses

LARGEST = 20 << 20
_CONNECT_SECONDS = 10
_UNASKED_COMPRESSIONS = frozenset({"br", "zstd", "compress", "x-gzip"})
_TOO_LARGE = f"The answer is over {LARGEST >> 20} MB. Download it with a command, or fetch a smaller page."


class Destination(NamedTuple):
    url: httpx2.URL
    found: tuple[addresses.Address, ...] = ()  # none behind a proxy, which looks the name up itself
    proxy: str | None = None

    @property
    def is_private(self) -> bool:
        return addresses.names_private(self.url) or any(map(addresses.is_private, self.found))


class Answer(NamedTuple):
    response: httpx2.Response
    body: bytes


async def locate(url: httpx2.URL, seconds: float) -> Destination:
    try:
        return await asyncio.wait_for(asyncio.to_thread(_locate, url), seconds)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "no answer"
        raise Refusal(f"{addresses.name_of(url)} was not found ({cause}). Check the URL and the network.") from None


async def download(destination: Destination, headers: Mapping[str, str], seconds: float) -> Answer:
    """Follows no redirect, and keeps no cookie."""
    host = addresses.host_of(destination.url)
    try:
        async with (
            asyncio.timeout(seconds),
            await asyncio.to_thread(_client, destination) as client,
            aclosing(await _send(client, destination, headers)) as response,
        ):
            return Answer(response, b"" if response.has_redirect_location else await _body(response))
    except (TimeoutError, httpx2.TimeoutException):
        raise Refusal(f"{host} did not answer in time. Try again, or raise `web.timeout` from {seconds:g} s.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        cause = error_text(error) or type(error).__name__
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            raise Refusal(f"The certificate of {host} is not trusted ({cause}). SSL_CERT_FILE names a CA.") from None
        raise Refusal(f"The request to {host} failed ({cause}). Check the URL, the network and any proxy.") from None


def _locate(url: httpx2.URL) -> Destination:
    if not addresses.is_loopback(url) and (proxy := proxy_for(str(url))):
        return Destination(url, proxy=proxy)
    if written := addresses.written_address(url):
        return Destination(url, (written,))
    entries = socket.getaddrinfo(url.raw_host.decode(), None, type=socket.SOCK_STREAM)
    found = dict.fromkeys(ip_address(entry[4][0]) for entry in entries)
    return Destination(url, tuple(sorted(found, key=lambda address: address.version)))  # IPv6 is more often broken


@cache
def _certificates() -> ssl.SSLContext:
    """Those that a provider is checked against. httpx2 would take the system's, which a container may lack."""
    return httpx.create_ssl_context()


def _client(destination: Destination) -> httpx2.AsyncClient:
    try:
        return httpx2.AsyncClient(
            headers={"User-Agent": "lsp-agent", "Accept-Encoding": "gzip, deflate"},
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            verify=destination.url.scheme == "https" and _certificates(),
            proxy=destination.proxy,
            trust_env=False,
        )
    except OSError as error:
        raise Refusal(f"The certificates cannot be read ({error.strerror}). Correct SSL_CERT_FILE.") from None
    except (ImportError, ValueError, httpx2.InvalidURL):
        raise Refusal("The proxy cannot be used. Give HTTPS_PROXY or ALL_PROXY as http://HOST:PORT.") from None


async def _send(client: httpx2.AsyncClient, destination: Destination, headers: Mapping[str, str]) -> httpx2.Response:
    """The name goes into the header and the handshake alone, so a second look-up cannot lead elsewhere."""
    url, found = destination.url, destination.found
    request = client.build_request("GET", url, headers=headers)
    for address in found:
        request.url = url.copy_with(host=str(address))
        request.extensions["sni_hostname"] = addresses.name_of(url)
        try:
            return await client.send(request, stream=True)
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            if address == found[-1] or "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise
    return await client.send(request, stream=True)


async def _body(response: httpx2.Response) -> bytes:
    """Unlike httpx, httpx2 inflates a megabyte at a time, so a small answer cannot fill the memory."""
    used = response.headers.get_list("content-encoding", split_commas=True)
    if unasked := _UNASKED_COMPRESSIONS.intersection(map(str.lower, used)):
        raise Refusal(f"The server compressed its answer with {min(unasked)}, unasked. Download it with a command.")
    if int(response.headers.get("content-length", "0")) > LARGEST:
        raise Refusal(_TOO_LARGE)
    body = bytearray()
    async with aclosing(response.aiter_bytes()) as pieces:
        async for piece in pieces:
            body += piece
            if len(body) > LARGEST:
                raise Refusal(_TOO_LARGE)
    return bytes(body)
