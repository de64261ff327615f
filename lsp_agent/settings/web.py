"""The `[web]` table."""

from typing import Literal

from lsp_agent.settings.kinds import Amount, Table, Url


class WebSettings(Table, frozen=True, kw_only=True):
    """How pages are fetched, and where searches go."""

    timeout: Amount = 30  # seconds, for one request and for converting its answer
    private_hosts: tuple[str, ...] = ()  # names that are meant to lead into a private network
    provider_search: bool = True
    search_service: Literal["searxng", "brave"] | None = None
    search_url: Url | None = None
