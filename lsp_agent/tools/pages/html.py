"""The Html tool."""

import asyncio
import time
from collections.abc import Callable
from typing import Annotated

import msgspec
from msgspec.structs import replace

from lsp_agent import storage
from lsp_agent.agent.calls.tool import Context, Effects, tool
from lsp_agent.errors import Refusal
from lsp_agent.models.messages import Notice
from lsp_agent.tools.pages import browser
from lsp_agent.tools.pages.render import title_in
from lsp_agent.tools.pages.server import PageServer
from lsp_agent.tools.pages.source import page_text
from lsp_agent.tools.pages.store import Page

_OPENING_SECONDS, _RELOADING_SECONDS = 20, 2


class Arguments(msgspec.Struct, forbid_unknown_fields=True):
    content: str | None = None
    file_path: str | None = None
    name: Annotated[str, msgspec.Meta(description="Another name is another tab")] = "page"
    reopen: Annotated[bool, msgspec.Meta(description="If the user has closed the tab")] = False


def _effects(args: Arguments) -> Effects:
    return Effects(args.name, reads=[args.file_path] if args.file_path else (), alone=True)


@tool("Html", effects=_effects)
async def html_page(args: Arguments, context: Context) -> str:
    """Shows an HTML page in the user's browser. Call it again to revise the page, and the tab reloads.
    The page has no network and no other files: inline all scripts, styles and images."""
    text = await page_text(args.content, args.file_path, context)
    server = context.resource(PageServer)
    store, name = server.store, f"_{storage.digest(context.conversation.id, args.name)}"
    if opens := args.reopen or name not in server.opened:
        await context.permit(Effects(args.name, acts=True))
    origin = await server.start(context.settings.artifacts)
    page = Page(name, title_in(text, "html") or args.name, "html", text)
    if earlier := await asyncio.to_thread(store.find, name):
        page = replace(page, secret=earlier.secret)
    else:
        await asyncio.to_thread(store.forget_old_previews)
    url, fetched = origin + page.path, store.receipt(name).exists
    if page == earlier and not opens:
        return f"The page at {url} is unchanged."
    await asyncio.to_thread(store.save, page)
    server.opened.add(name)
    # It waits for the browser, since a run may end, and its server with it, right after this call.
    if earlier and not args.reopen and await _comes_true(fetched, _RELOADING_SECONDS):
        return f"The page has reloaded at {url}"
    if not opens:
        return f"Revised the page at {url}. No tab has fetched it yet: it is in the background, or closed."
    try:
        child = await asyncio.to_thread(browser.launch, url, context.view.workspace)
        await _comes_true(lambda: fetched() or bool(child.poll()), _OPENING_SECONDS)
        if not fetched():
            raise Refusal(f"The browser failed (status {child.returncode})" if child.poll() else "No browser came")
    except (Refusal, OSError) as error:
        message = f"{error}. Open {url} while this session or `lsp-agent artifacts serve` runs."
        context.frontend.emit(Notice(message))
        return message
    return f"The page is open at {url}"


async def _comes_true(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not (holds := condition()) and time.monotonic() < deadline:
        await asyncio.sleep(0.05)
    return holds
