"""What a URL names, and which addresses are private. Nothing here touches the network."""

import re
import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from lsp_agent.errors import Refusal

Address = IPv4Address | IPv6Address

_LONGEST_URL = 8000
_ENDING_IN_IPV4 = tuple(map(ip_network, ("::/96", "::ffff:0:0/96", "64:ff9b::/96")))
_PRIVATE_TOO = tuple(map(ip_network, ("168.63.129.16/32", "fec0::/10", "64:ff9b:1::/48")))  # the first is Azure's host
_PRIVATE_ENDINGS = (".local", ".lan", ".internal", ".home.arpa")


def parse(text: str, base: httpx.URL | None = None) -> httpx.URL:
    """Reads a URL as it is shown and sent. `base` is the page that redirected to it."""
    text = text.strip()
    if len(text) > _LONGEST_URL:
        raise Refusal(f"The URL is over {_LONGEST_URL:,} characters long. Give a shorter one.")
    try:
        if base is None and not re.match(r"[a-z][a-z+.-]*:(?!\d)", text, re.IGNORECASE):
            text = f"{'http' if names_private(httpx.URL(f'//{text}')) else 'https'}://{text}"
        url = (base.join(text) if base else httpx.URL(text)).copy_with(fragment=None)
        if url.scheme not in ("http", "https"):
            raise Refusal(f"Only http and https URLs can be fetched, not {url.scheme}. Read opens a file.")
        if not re.fullmatch(r"[\w-]+(\.[\w-]+)*|[\da-f.]*:[\da-f:.]+", name_of(url)) or (url.port or 0) >> 16:
            raise ValueError("its host or port is wrong")
    except (httpx.InvalidURL, ValueError) as error:
        raise Refusal(f"That is not a URL ({error}). Give one such as https://example.com/page.") from None
    if url.userinfo:
        raise Refusal("The URL holds a user's name or a password. Give it without them.")
    return url


def name_of(url: httpx.URL) -> str:
    """Returns the host's name in ASCII, so that one host cannot pass for another."""
    return url.raw_host.decode().lower().removesuffix(".")


def host_of(url: httpx.URL) -> str:
    """Returns HOST or HOST:PORT, with one spelling for each address, as rules and questions name it."""
    name = str(written_address(url) or name_of(url))
    return (f"[{name}]" if ":" in name else name) + (f":{url.port}" if url.port else "")


def written_address(url: httpx.URL) -> Address | None:
    """Reads the address that stands in place of a name, also in such spellings as 2130706433 and 0x7f.1."""
    with suppress(ValueError):
        return ip_address(name_of(url))
    with suppress(OSError):
        return IPv4Address(socket.inet_aton(name_of(url)))
    return None


def is_private(address: Address) -> bool:
    """Tells whether an address is not on the public internet, also where IPv6 wraps it."""
    if isinstance(address, IPv6Address):
        if any(address in network for network in _ENDING_IN_IPV4):
            return is_private(IPv4Address(address.packed[-4:]))
        if address.sixtofour:
            return is_private(address.sixtofour)
    return not address.is_global or address.is_multicast or any(address in network for network in _PRIVATE_TOO)


def is_loopback(url: httpx.URL) -> bool:
    """Tells whether a URL names this machine."""
    if address := written_address(url):
        return address.is_loopback or address.is_unspecified
    return name_of(url).rpartition(".")[2] == "localhost"


def names_private(url: httpx.URL) -> bool:
    """Tells whether anyone who reads the URL can tell that it is private."""
    if address := written_address(url):
        return is_private(address)
    return is_loopback(url) or "." not in name_of(url) or name_of(url).endswith(_PRIVATE_ENDINGS)
