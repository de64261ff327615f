"""A child that turns the HTML or PDF on its stdin into text. A hostile file can stall or crash it, and only it."""

import io
import re
import sys

_LONGEST = 20_000_000
_TABLE = re.compile(r"<table\b(?:[^<]++|<(?!/?table\b))*+</table>", re.IGNORECASE)
_LINES_OF_CODE = re.compile(r"<pre\b(?:[^<\n]++|<(?!/?pre\b))*+\n(?!</)", re.IGNORECASE)
_TABLE_TAG = re.compile(r"(?<=[</])(?:table|thead|tbody|tfoot|tr|th|td)(?=[\s>])", re.IGNORECASE)


def markdown_of(html: bytes, url: str) -> str:
    """Converts the page at `url` to Markdown with absolute links."""
    from html_to_markdown import ConversionOptions, PreprocessingOptions, convert

    options = ConversionOptions(
        base_url=url,
        extract_metadata=False,
        compact_tables=True,
        sup_symbol="^",  # or else two to the tenth reads as 210
        sub_symbol="~",
        inline_data_media="alt_text_only",
        hidden_content="reachable",  # such as the other tabs of an example
        preprocessing=PreprocessingOptions(remove_forms=False),  # some sites wrap the whole page in one
    )
    result = convert(_TABLE.sub(_unless_it_holds_code, html.decode()), options)
    too_deep = any("depth" in str(warning.kind) for warning in result.warnings)
    note = "\n[Part of the page is left out: it is nested too deeply.]" if too_deep else ""
    return (result.content or "") + note


def _unless_it_holds_code(table: re.Match[str]) -> str:
    """Turns a table that holds code into plain blocks.

    A Markdown cell has one line, and highlighters put code in a table to number its lines.
    """
    return _TABLE_TAG.sub("div", table[0]) if _LINES_OF_CODE.search(table[0]) else table[0]


def text_of(pdf: bytes) -> str:
    """Extracts the text of a PDF, page by page."""
    from pypdf import PdfReader

    pages = enumerate((page.extract_text().strip() for page in PdfReader(io.BytesIO(pdf)).pages), 1)
    return "\n\n".join(f"[Page {number}]\n{text}" for number, text in pages if text)


if __name__ == "__main__":
    data = sys.stdin.buffer.read()
    text = text_of(data) if sys.argv[1] == "PDF" else markdown_of(data, sys.argv[2])
    if len(text) > _LONGEST:
        text = f"{text[:_LONGEST]}\n[Cut after {_LONGEST:,} characters.]"
    sys.stdout.buffer.write(text.encode(errors="replace"))
