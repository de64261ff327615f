"""What the pages' server answers.

A page is a model's code, so it is never a document of this origin. The browser gets our viewer, which fetches the
page as data and puts it in a sandboxed frame. The frame has no origin, and inherits the viewer's policies.
"""

import json
import re
import secrets
from collections.abc import Callable, Mapping, Sequence
from http import HTTPStatus
from importlib import resources
from typing import NamedTuple
from urllib.parse import urlsplit

from lsp_agent.tools.pages import render
from lsp_agent.tools.pages.store import NAME, PageStore

_ADDRESS = re.compile(rf"(?P<page>/(?P<name>_?{NAME})(?:/(?P<secret>[0-9a-f]{{32}}))?)(?P<rest>|/|/page\.json)")
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost):[0-9]+")  # at any port, since a tunnel may have another
_HTML = "text/html; charset=utf-8"
_ALWAYS = {
    "Cache-Control": "no-store",
    "Connection": "close",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


class Reply(NamedTuple):
    """An HTTP response."""

    status: HTTPStatus
    body: str = ""
    kind: str = "text/plain; charset=utf-8"
    headers: Mapping[str, str] = {}

    def all_headers(self) -> dict[str, str]:
        """Returns its own headers over those that every reply has."""
        return {**_ALWAYS, "Content-Type": self.kind, **self.headers}


_MISSING = Reply(HTTPStatus.NOT_FOUND, "There is no such page. A private one needs its whole link.")


class Site:
    """Decides the reply to each request for a page."""

    def __init__(self, store: PageStore, origins: Sequence[str], forwarding: Callable[[], str | None]) -> None:
        """`forwarding` gives the address at which the user's remote editor shows this site, if it does."""
        self._store, self._origins, self._forwarding = store, origins, forwarding

    def answer(self, method: str, target: str, headers: Mapping[str, str]) -> Reply:
        """Returns the reply to a request, whose header names are in lower case."""
        host = headers.get("host", "")
        bases = self._bases(host)
        foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        # Another name for this address is another site's (DNS rebinding). A site may link to a page, and no more.
        if not bases or (foreign and headers.get("sec-fetch-dest") != "document"):
            return Reply(HTTPStatus.FORBIDDEN, "Pages are served only to this machine's own browser.")
        if method != "GET":
            return Reply(HTTPStatus.METHOD_NOT_ALLOWED, headers={"Allow": "GET"})
        path, _, known_revision = target.partition("?")
        if path.endswith("/.probe"):
            return Reply(HTTPStatus.NO_CONTENT)
        if path == "/":
            return Reply(HTTPStatus.OK, render.index([each for each in self._store.published() if each.public]), _HTML)
        address = _ADDRESS.fullmatch(path)
        page = self._store.find(address["name"]) if address else None
        if not (address and page and (page.public or secrets.compare_digest(address["secret"] or "", page.secret))):
            return _MISSING
        if not address["rest"]:
            return Reply(HTTPStatus.FOUND, headers={"Location": f"{path.rpartition('/')[2]}/"})
        if address["rest"] == "/":
            viewer = resources.files(__package__).joinpath("viewer.html").read_text("utf-8")
            return Reply(HTTPStatus.OK, viewer, _HTML, self._confinement([base + path for base in bases]))
        if page.revision == known_revision:
            return Reply(HTTPStatus.NO_CONTENT)
        data = {
            "revision": page.revision,
            "title": page.title,
            "html": render.document(page),
            "inert": page.format != "html",
        }
        self._store.receipt(page.name).touch(0o600)
        return Reply(HTTPStatus.OK, json.dumps(data), "application/json")

    def _bases(self, host: str) -> list[str]:
        """Where the browser may have this site, given the host that it asked for. A proxy may have replaced that."""
        bases = [f"http://{host}"] if _LOOPBACK.fullmatch(host) else []
        if (forwarded := self._forwarding()) and (bases or urlsplit(forwarded).netloc == host):
            bases.append(forwarded)
        return bases

    def _confinement(self, addresses: Sequence[str]) -> dict[str, str]:
        data, probes = ([address + name for address in addresses] for name in ("page.json", ".probe"))
        sources = " ".join(["data:", "blob:", *self._origins])
        policy = (
            f"default-src {sources} 'unsafe-inline' 'unsafe-eval'",
            " ".join(["connect-src", sources, *data, *probes]),
            "frame-src 'none'",  # which also keeps the page's own frame from going anywhere
            "form-action 'none'",
            "frame-ancestors 'none'",
        )
        # A content security policy does not reach WebRTC, preconnecting or DNS prefetching. This list does.
        allowed = " ".join(f'"{each}"' for each in (*data, *self._origins))
        return {"Content-Security-Policy": "; ".join(policy), "Connection-Allowlist": f"({allowed}); webrtc=block"}
