"""Pages, and the list of them, as they are shown."""

import html
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from lsp_agent.text.lines import to_lf
from lsp_agent.tools.pages.store import Format, Page

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(?=[\w-]+:).*?^---[ \t]*$", re.DOTALL | re.MULTILINE)
_TITLE_WITHIN = 20_000  # characters of Markdown
_STYLE = """\
:root { color-scheme: light dark; font: 16px/1.6 system-ui, sans-serif }
body { max-width: 46rem; margin: 2rem auto; padding: 0 1rem }
pre { padding: .8rem; overflow-x: auto; background: #8882; border-radius: 6px }
code { font: .9em ui-monospace, monospace }
table { border-collapse: collapse }
th, td { border: 1px solid #8886; padding: .3rem .7rem }
blockquote { margin-left: 0; padding-left: 1rem; border-left: 3px solid #8886 }
img { max-width: 100% }"""


def document(page: Page) -> str:
    """Renders a page as HTML."""
    if page.format == "html":
        return page.content
    markdown, taken = _markdown(), Counter[str]()
    tokens = markdown.parse(_body(page.content))
    for heading, text in _headings(tokens):  # named as GitHub does, so that links within the page work
        name = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
        heading.attrSet("id", f"{name}-{taken[name]}" if taken[name] else name)
        taken[name] += 1
    return _styled(page.title, markdown.renderer.render(tokens, markdown.options, {}))


def index(pages: Sequence[Page]) -> str:
    """Renders the HTML page that links to `pages`."""
    items = "".join(f'<li><a href="{page.name}/">{html.escape(page.title)}</a></li>\n' for page in pages)
    return _styled("Pages", "<h1>Pages</h1>\n" + (f"<ul>\n{items}</ul>" if items else "<p>No page is public.</p>"))


def listing(pages: Sequence[Page], origin: str) -> str:
    """Lists pages and their addresses as text."""
    rows = [f"{p.name} ({'public' if p.public else 'private'}) {origin}{p.path} {p.title}" for p in pages]
    return "\n".join(rows) or "No page is published."


def title_in(content: str, format: Format) -> str:
    """Finds the title that a page gives itself, if any."""
    if format == "html":
        found = re.search(r"<title(?: [^<>]*)?>([^<]{1,200})</title>", content, re.IGNORECASE)
        title = html.unescape(found[1]) if found else ""
    else:
        headings = _headings(_markdown().parse(_body(content[:_TITLE_WITHIN])))
        title = next((text for heading, text in headings if heading.tag == "h1"), "")
    return " ".join(title.split())[:200]


def _body(markdown: str) -> str:
    return _FRONT_MATTER.sub("", to_lf(markdown))


def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("js-default")  # raw HTML stays text


def _headings(tokens: "list[Token]") -> "list[tuple[Token, str]]":
    return [
        (token, "".join(part.content for part in inline.children or () if part.type != "image").strip())
        for token, inline in pairwise(tokens)
        if token.type == "heading_open"
    ]


def _styled(title: str, body: str) -> str:
    return (
        '<!doctype html>\n<meta charset="utf-8">\n<meta name="viewport" content="width=device-width">\n'
        f"<title>{html.escape(title)}</title>\n<style>\n{_STYLE}\n</style>\n{body}\n"
    )
