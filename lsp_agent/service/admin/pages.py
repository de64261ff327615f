"""Lists, serves and exports a workspace's published pages."""

from pathlib import Path

from lsp_agent.agent.session.session import Session
from lsp_agent.tools.pages.export import export, push
from lsp_agent.tools.pages.render import listing
from lsp_agent.tools.pages.server import PageServer, note_forwarding, origin_of


class Pages:
    """Manages the pages that the agent has published in one workspace."""

    def __init__(self, session: Session) -> None:
        self._workspace, self._settings = session.workspace, session.settings.artifacts
        self._server = session.resource(PageServer)
        self._pages = self._server.store.published()

    @property
    def public(self) -> int:
        """How many of them are public."""
        return sum(page.public for page in self._pages)

    def listing(self, origin: str | None = None) -> str:
        """Lists the pages with their addresses, at `origin` or where they are usually served."""
        return listing(self._pages, origin or (origin_of(self._server.store, self._settings) if self._pages else ""))

    async def serve(self) -> str:
        """Serves them on loopback until the service is closed. Returns the origin."""
        return await self._server.start(self._settings)

    async def serve_if_own(self, address: str, forwarded: str | None = None) -> None:
        """Starts serving if `address` is on this workspace's page server, so that an old link works again.

        `forwarded` is the address of that server's root in the user's browser, where an editor forwards the port.
        """
        if address.startswith(f"{origin_of(self._server.store, self._settings)}/"):
            if forwarded:
                note_forwarding(self._server.store, forwarded)
            await self.serve()

    def export(self, folder: Path) -> None:
        """Writes the public ones as a static site."""
        export(self._pages, folder)

    async def push(self, remote: str, branch: str) -> bool:
        """Pushes the public ones to a Pages branch. Returns False if that was up to date."""
        return await push(self._pages, self._workspace, remote, branch)
