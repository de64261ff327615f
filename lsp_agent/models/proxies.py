"""Which proxy a request goes through. httpx's own reading of `NO_PROXY` fails on IPv6 ranges and ignores IPv4's."""

import ipaddress
import re
import urllib.request
from urllib.parse import urlsplit

_LOOPBACK = ("localhost", "127.0.0.1", "::1", "0.0.0.0")  # a proxy cannot reach ours


def proxy_for(url: str) -> str | None:
    """Returns the proxy that the environment or the system names for `url`, or None for a direct connection."""
    parts, proxies = urlsplit(url), urllib.request.getproxies()
    host, port = parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or host in _LOOPBACK:
        return None
    if "no" in proxies:
        is_exempt = any(_exempts(entry, host, port) for entry in re.findall(r"[^,\s]+", proxies["no"].lower()))
    else:
        is_exempt = bool(urllib.request.proxy_bypass(host))  # by the settings of macOS or Windows
    if is_exempt:
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _exempts(entry: str, host: str, port: int) -> bool:
    """An entry is `*`, a domain, an address or a range of addresses, perhaps with a port."""
    entry = entry.rpartition("://")[2]
    if with_port := re.fullmatch(r"(\[.*\]|[^:]*):(\d+)", entry):
        if int(with_port[2]) != port:
            return False
        entry = with_port[1]
    try:
        network = ipaddress.ip_network(entry.replace("[", "").replace("]", ""), strict=False)
        return ipaddress.ip_address(host) in network
    except ValueError:
        domain = entry.lstrip("*.")
        return entry == "*" or host == domain or host.endswith(f".{domain}")
