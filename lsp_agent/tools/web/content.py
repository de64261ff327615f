"""From a server's answer to what a model can read."""

import asyncio
import codecs
import html
import re
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import urljoin

import webencodings

from lsp_agent.errors import Refusal
from lsp_agent.process.children import run
from lsp_agent.tools.web.download import Response
from lsp_agent.workspace.disk.media import media_type

_AS_A_BROWSER = "lsp-agent-browser"  # the name of an error handler
_DECLARED_CHARSET = re.compile(rb"<(?:meta[^<>]+charset|\?xml[^<>]+encoding)\s*=\s*[\"']?([\w-]+)", re.IGNORECASE)
_REFRESH = re.compile(
    r"<meta(?=[^<>]*http-equiv=[\"']?refresh)[^<>]*content=[\"']?[\d. ]+[;,] *url *= *[\"']?([^\"'<>]+)", re.IGNORECASE
)


async def readable(answer: Response, url: str, seconds: float) -> str:
    """Turns HTML into Markdown and a PDF into text, and decodes any other text."""
    kind, head = answer.response.headers.get("content-type", "").partition(";")[0].strip().lower(), answer.body[:2048]
    if media_type(head) == "application/pdf":
        return await _converted("PDF", answer.body, url, seconds) or "[The PDF holds no text. It may be a scan.]"
    kind = kind or ("text/html" if b"<html" in head.lower() else "")
    text = await asyncio.to_thread(_decoded, answer, kind)
    if "\0" in text[:8000]:
        raise Refusal(f"The answer is not text ({kind or 'no type'}, {len(answer.body):,} bytes). Use a command.")
    if kind in ("text/html", "application/xhtml+xml"):
        markdown = await _converted("HTML", text.encode(), url, seconds)
        return markdown or _moved(text, url) or "[The page holds no text. It may need JavaScript.]"
    return text or "[The answer is empty.]"


def _decoded(answer: Response, kind: str) -> str:
    """By its byte order mark, its header or its own declaration, and else as UTF-8."""
    # A browser also heeds a declaration that comes late in a page.
    declared = kind.endswith(("html", "xml")) and _DECLARED_CHARSET.search(
        answer.body if kind == "text/html" else answer.body[:2048]
    )
    labels = (answer.response.charset_encoding or "", declared[1].decode() if declared else "")
    label = next(filter(webencodings.lookup, labels), "utf-8")
    text: str = webencodings.decode(answer.body, label, _AS_A_BROWSER)[0]
    return text


def _read_as_a_browser(error: UnicodeError) -> tuple[str, int]:
    """Decodes the bytes that the encoding cannot.

    Old pages declare nothing and are in Windows-1252, which is what a browser takes them for.
    """
    assert isinstance(error, UnicodeDecodeError)
    strays = error.object[error.start : error.end]
    return strays.decode("cp1252", "replace") if error.encoding == "utf-8" else "\ufffd", error.end


codecs.register_error(_AS_A_BROWSER, _read_as_a_browser)


def _moved(page: str, url: str) -> str:
    """Returns a note if the page is only a `<meta>` refresh, which is how a static site redirects."""
    with suppress(ValueError):
        if found := _REFRESH.search(page[:8000]):
            return f"[The page only redirects to {urljoin(url, html.unescape(found[1]).strip())} ]"
    return ""


async def _converted(kind: str, data: bytes, url: str, seconds: float) -> str:
    command = [sys.executable, "-P", "-m", "lsp_agent.tools.web.convert", kind, url]
    try:
        done = await asyncio.wait_for(run(command, cwd=Path(__file__).parent, input=data), seconds)
    except TimeoutError:
        raise Refusal(f"Reading the {kind} took over {seconds:g} s. Raise `web.timeout`, or use a command.") from None
    if done.returncode:
        raise Refusal(f"The {kind} cannot be read: it is damaged or locked. Look for another copy.")
    return done.stdout.decode().strip()
