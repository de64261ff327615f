"""A workspace's pages, in the user's state. Whichever process has the server reads them from there."""

import re
import secrets
import time
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal

import msgspec

from lsp_agent import storage
from lsp_agent.errors import Refusal
from lsp_agent.workspace.workspace import Workspace

Format = Literal["html", "markdown"]
NAME = r"[a-z0-9][a-z0-9-]{0,63}"
_VERSION = 1
_PREVIEW_SECONDS = 7 * 24 * 3600


class Page(msgspec.Struct, frozen=True, dict=True):
    """A preview or a published page."""

    name: str
    title: str
    format: Format
    content: str
    public: bool = False
    source: str = ""  # the file that it was last made from
    secret: str = msgspec.field(default_factory=lambda: secrets.token_hex(16))

    @cached_property
    def revision(self) -> str:
        """Changes whenever what it shows does."""
        return storage.digest(self.title, self.format, self.content)

    @property
    def path(self) -> str:
        """Its address on the server."""
        return f"/{self.name}/" if self.public else f"/{self.name}/{self.secret}/"


@lru_cache(maxsize=16)
def _load(file: Path, *_stamp: int) -> Page:
    """An open tab asks for its page three times a second."""
    return storage.load(file, Page, _VERSION)


class PageStore:
    """The files that hold a workspace's pages."""

    def __init__(self, workspace: Workspace) -> None:
        self.folder = workspace.state / "pages"

    def file(self, name: str) -> Path:
        """Returns a page's file. A name that starts with `_` is that of a preview, which `Html` shows."""
        if not re.fullmatch(f"_?{NAME}", name):
            raise Refusal(f"`{name}` is not a page's name. Use up to 64 small letters, digits and hyphens.")
        return self.folder / f"{name}.page"

    def receipt(self, name: str) -> Path:
        """Returns the file that exists once a browser has fetched the page since it was last saved."""
        return self.file(name).with_suffix(".seen")

    def find(self, name: str) -> Page | None:
        """Loads a page, if it exists."""
        try:
            status = self.file(name).stat()
            return _load(self.file(name), status.st_ino, status.st_mtime_ns, status.st_size)
        except FileNotFoundError:
            return None

    def published(self) -> list[Page]:
        """Lists the pages that are not previews."""
        found = (self.find(file.stem) for file in sorted(self.folder.glob("[a-z0-9]*.page")))
        return [page for page in found if page]

    def save(self, page: Page) -> None:
        """Stores a page, as one that no browser has fetched yet."""
        self.receipt(page.name).unlink(missing_ok=True)
        storage.write_private(self.file(page.name), storage.encode(page, _VERSION), sync=True)

    def delete(self, name: str) -> None:
        """Removes a page."""
        self.file(name).unlink(missing_ok=True)
        self.receipt(name).unlink(missing_ok=True)

    def forget_old_previews(self) -> None:
        """Deletes the previews that have not been revised for a week."""
        for file in self.folder.glob("_*.page"):
            with suppress(FileNotFoundError):
                if file.stat().st_mtime < time.time() - _PREVIEW_SECONDS:
                    self.delete(file.stem)
