"""What a search found, in the one form that every kind of search ends in."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_MOST_SOURCES = 20


class Source(NamedTuple):
    """A page that a search found."""

    url: str
    title: str = ""


def with_sources(text: str, sources: Iterable[Source]) -> str:
    """Appends the list of sources to a search's text."""
    titles: dict[str, str] = {}
    for url, title in sources:
        if re.fullmatch(r"https?://\S+", url):
            titles[url] = titles.get(url) or " ".join(title.split())
    lines = [f"- {title}: {url}" if title else f"- {url}" for url, title in titles.items()]
    listed = "\n".join(lines[:_MOST_SOURCES]) or "(none)"
    return f"{text.strip() or 'Nothing was found.'}\n\nSources:\n{listed}"
