"""A page's text, as a call gives it: in full, or as a file."""

import asyncio

from lsp_agent.agent.calls.tool import Context
from lsp_agent.errors import Refusal
from lsp_agent.text.lines import well_formed

LARGEST_PAGE = 16 << 20


async def page_text(content: str | None, file_path: str | None, context: Context) -> str:
    """Returns `content`, or reads `file_path` from the view."""
    if bool(content) == bool(file_path):
        raise Refusal("Give either `content` or `file_path`.")
    view = context.view
    text = content or await asyncio.to_thread(view.read, view.resolve(file_path or ""))
    if len(text) > LARGEST_PAGE:
        raise Refusal(f"The page is over the limit of {LARGEST_PAGE >> 20} MB. Split it.")
    if well_formed(text) != text:
        raise Refusal(f"{file_path} is not UTF-8, so some of its characters would be lost. Have it converted.")
    return text
