"""The Artifact tool."""

import asyncio
import itertools
import re
import unicodedata
from pathlib import PurePath
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from lsp_agent import storage
from lsp_agent.agent.calls.tool import Context, Effects, tool
from lsp_agent.errors import Refusal
from lsp_agent.tools.pages.render import listing, title_in
from lsp_agent.tools.pages.server import PageServer
from lsp_agent.tools.pages.source import page_text
from lsp_agent.tools.pages.store import Format, Page, PageStore


class Arguments(msgspec.Struct, forbid_unknown_fields=True):
    action: Literal["publish", "update", "list", "visibility", "delete"] = "publish"
    name: Annotated[str, msgspec.Meta(description="Part of the address; by default from the file or title")] = ""
    content: str | None = None
    file_path: str | None = None
    format: Format | None = None
    title: Annotated[str, msgspec.Meta(max_length=200)] = ""
    visibility: Literal["private", "public"] | None = None


def _effects(args: Arguments) -> Effects:
    """Whether it asks always or only as any action does depends on the stored page, so that is decided later."""
    subject = f"{args.action} {args.name or args.file_path or args.title}".strip()
    return Effects(subject, reads=[args.file_path] if args.file_path else (), alone=args.action != "list")


@tool("Artifact", effects=_effects)
async def artifact(args: Arguments, context: Context) -> str:
    """Publishes an HTML or Markdown page, from `content` or `file_path`, at a lasting address on this machine.
    A page is private unless made public, which lets the user put it on the web. Inline all that it needs."""
    server = context.resource(PageServer)
    store, settings = server.store, context.settings.artifacts
    if args.action == "list":
        pages = await asyncio.to_thread(store.published)
        return listing(pages, await server.start(settings) if pages else "")
    if args.action == "delete":
        await context.permit(Effects(f"delete {_existing(store, args.name).name}", acts=True))
        store.delete(args.name)
        return f"Deleted {args.name}. Copies that were exported or pushed stay until that is done again."
    page = await _revised(args, store, context)
    if page.public:  # new text in a public page is made public too
        source = args.file_path or ("new text" if args.content else "as it stands")
        subject = f"make {page.name} public: “{page.title}” ({source}, {len(page.content):,} characters)"
        await context.permit(Effects(subject, acts=True, always_asks=True))
    else:
        await context.permit(Effects(f"{args.action} {page.name}", acts=True))
    origin = await server.start(settings)
    await asyncio.to_thread(store.save, page)
    return f"{listing([page], origin)}\nIt is served while this session or `lsp-agent artifacts serve` runs."


async def _revised(args: Arguments, store: PageStore, context: Context) -> Page:
    if args.action == "visibility" and not args.visibility:
        raise Refusal("Give `visibility`: private or public.")
    if args.action == "visibility" or (args.action == "update" and args.title and not (args.content or args.file_path)):
        old = _existing(store, args.name)
        public = args.visibility == "public" if args.visibility else old.public
        return replace(old, title=args.title or old.title, public=public)
    text, workspace = await page_text(args.content, args.file_path, context), context.view.workspace
    source = workspace.name(context.view.resolve(args.file_path)) if args.file_path else ""
    pages = await asyncio.to_thread(store.published) if source else []
    page = next((each for each in pages if each.source == source and args.name in ("", each.name)), None)
    if page or args.action == "update":
        page = page or _existing(store, args.name)
        format = args.format or _format_of_file(source) or page.format
        public = args.visibility == "public" if args.visibility else page.public
        follows_text = page.title in (page.name, title_in(page.content, page.format))
        title = args.title or (follows_text and title_in(text, format)) or page.title
        return replace(page, title=title, format=format, content=text, public=public, source=source or page.source)
    format = args.format or _format_of_file(source) or ("html" if text.lstrip()[:1] == "<" else "markdown")
    title = args.title or title_in(text, format)
    name = args.name or (_free_name(store, PurePath(source).stem) if source else _name_for(title or "page"))
    if name != (proper := _name_for(name)):
        raise Refusal(f"`{name}` is not a page's name. Use small letters, digits and hyphens, as in {proper}.")
    if store.file(name).exists():
        raise Refusal(f"The page {name} exists. Update it, or choose another `name`.")
    return Page(name, title or name, format, text, args.visibility == "public", source)


def _name_for(words: str) -> str:
    plain = unicodedata.normalize("NFKD", words).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall(r"[a-z0-9]+", plain))[:64].rstrip("-") or f"page-{storage.digest(words)[:6]}"


def _free_name(store: PageStore, stem: str) -> str:
    base = _name_for(stem)[:56].rstrip("-")
    names = itertools.chain([base], (f"{base}-{number}" for number in itertools.count(2)))
    return next(name for name in names if not store.file(name).exists())


def _format_of_file(name: str) -> Format | None:
    formats: dict[str, Format] = {".html": "html", ".htm": "html", ".md": "markdown", ".markdown": "markdown"}
    return formats.get(PurePath(name).suffix.lower())


def _existing(store: PageStore, name: str) -> Page:
    if name and not name.startswith("_") and (page := store.find(name)):
        return page
    names = ", ".join(page.name for page in store.published()) or "none"
    raise Refusal(f"There is no page `{name}`. The pages are: {names}." if name else f"Give the `name`: {names}.")
