"""A search service that the user has configured: SearXNG or Brave."""

import html
import os
import re

import httpx
import msgspec

from lsp_agent.errors import Refusal
from lsp_agent.models.failures import error_text
from lsp_agent.settings.web import WebSettings
from lsp_agent.tools.web.addresses import host_of, parse
from lsp_agent.tools.web.download import download, locate
from lsp_agent.tools.web.findings import Source, with_sources

_MOST_RESULTS = 10
_BRAVE, _BRAVE_KEY = "https://api.search.brave.com/res/v1/web/search", "BRAVE_API_KEY"


class _Result(msgspec.Struct):
    url: str
    title: str | None = None
    content: str | None = None  # SearXNG's
    description: str | None = None  # Brave's, in HTML


class _Results(msgspec.Struct):
    results: list[_Result] = []
    web: "_Results | None" = None  # Brave's
    unresponsive_engines: list[list[str]] = []  # SearXNG's: a name and a reason


def service_url(settings: WebSettings) -> httpx.URL:
    """Returns the address of the configured service. Raises `Refusal` if there is none."""
    if settings.search_service == "brave":
        return parse(settings.search_url or _BRAVE)
    if not settings.search_url:
        raise Refusal(
            "This model has no search of its own, and no service is set up. The user can set `web.search_url` to a "
            f'SearXNG server, or `web.search_service` to "brave" with {_BRAVE_KEY}.'
        )
    url = parse(settings.search_url)
    return url.copy_with(path=url.path.rstrip("/").removesuffix("/search") + "/search")


async def search_by_service(query: str, settings: WebSettings) -> str:
    """Asks the configured service, and returns its results with their sources."""
    url, headers = service_url(settings).copy_set_param("q", query), {"Accept": "application/json"}
    if settings.search_service == "brave":
        key, remedy = os.environ.get(_BRAVE_KEY, "").strip(), f"Check {_BRAVE_KEY} and its quota."
        if not re.fullmatch(r"[!-~]+", key):
            raise Refusal(f"Brave's search needs a key. Set {_BRAVE_KEY}.")
        headers["X-Subscription-Token"] = key
    else:
        url = url.copy_set_param("format", "json")
        remedy = "Check `web.search_url`, and that `json` is among the server's `search.formats`."
    response, body = await download(await locate(url, settings.timeout), headers, settings.timeout)
    if not response.is_success:
        raise Refusal(f"{host_of(url)} answered {response.status_code}. {remedy}")
    try:
        found = msgspec.json.decode(body, type=_Results)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise Refusal(f"{host_of(url)} sent no search results ({error_text(error)}). {remedy}") from None
    results = (found.web or found).results[:_MOST_RESULTS]
    if found.unresponsive_engines and not results:
        raise Refusal(f"The search failed ({'; '.join(map(': '.join, found.unresponsive_engines))}). Try again later.")
    text = "\n\n".join(f"{each.title or ''} ({each.url})\n{_summary(each)}" for each in results)
    return with_sources(text, [Source(each.url, each.title or "") for each in results])


def _summary(result: _Result) -> str:
    return result.content or html.unescape(re.sub(r"</?strong>", "", result.description or ""))
