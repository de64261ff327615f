"""What the pages' server answers.

A page is a model's code, so it is never a document of this origin. The browser gets our viewer, which fetches the
page as data and puts it in a sandboxed frame. The frame has no origin, and inherits the viewer's policies.
"""

import json
import re
import secrets
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from importlib import resources
from typing import NamedTuple

from lsp_agent.tools.pages import render
from lsp_agent.tools.pages.store import NAME, PageStore

_ADDRESS = re.compile(rf"(?P<page>/(?P<name>_?{NAME})(?:/(?P<secret>[0-9a-f]{{32}}))?)(?P<rest>|/|/page\.json)")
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

    def __init__(self, store: PageStore, port: int, origins: Sequence[str]) -> None:
        self._store, self._origins = store, origins
        self._hosts = (f"127.0.0.1:{port}", f"localhost:{port}")

    def answer(self, method: str, target: str, headers: Mapping[str, str]) -> Reply:
        """Returns the reply to a request, whose header names are in lower case."""
        host = headers.get("host", "")
        foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        # Another name for this address is another site's (DNS rebinding). A site may link to a page, and no more.
        if host not in self._hosts or (foreign and headers.get("sec-fetch-dest") != "document"):
            return Reply(HTTPStatus.FORBIDDEN, "Pages are served only to this machine's own browser.")
        if method != "GET":
            return Reply(HTTPStatus.METHOD_NOT_ALLOWED, headers={"Allow": "GET"})
        path, _, known_revision = target.partition("?")
        if path == "/.probe":
            return Reply(HTTPStatus.NO_CONTENT)
        if path == "/":
            return Reply(HTTPStatus.OK, render.index([each for each in self._store.published() if each.public]), _HTML)
        address = _ADDRESS.fullmatch(path)
        page = self._store.find(address["name"]) if address else None
        if not (address and page and (page.public or secrets.compare_digest(address["secret"] or "", page.secret))):
            return _MISSING
        if not address["rest"]:
            return Reply(HTTPStatus.FOUND, headers={"Location": f"{path}/"})
        if address["rest"] == "/":
            viewer = resources.files(__package__).joinpath("viewer.html").read_text("utf-8")
            return Reply(HTTPStatus.OK, viewer, _HTML, self._confinement(f"http://{host}", path))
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

    def _confinement(self, origin: str, path: str) -> dict[str, str]:
        sources = " ".join(["data:", "blob:", *self._origins])
        policy = (
            f"default-src {sources} 'unsafe-inline' 'unsafe-eval'",
            f"connect-src {sources} {origin}{path}page.json {origin}/.probe",
            "frame-src 'none'",  # which also keeps the page's own frame from going anywhere
            "form-action 'none'",
            "frame-ancestors 'none'",
        )
        # A content security policy does not reach WebRTC, preconnecting or DNS prefetching. This list does.
        allowed = " ".join(f'"{each}"' for each in (f"{origin}{path}page.json", *self._origins))
        return {"Content-Security-Policy": "; ".join(policy), "Connection-Allowlist": f"({allowed}); webrtc=block"}
