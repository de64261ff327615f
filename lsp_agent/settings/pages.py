"""The `[artifacts]` table."""

from typing import Annotated

import msgspec

from lsp_agent.settings.kinds import Table

# It goes into a header, so it is an origin and nothing more.
Origin = Annotated[str, msgspec.Meta(pattern=r"^https?://[A-Za-z0-9.-]+(:[0-9]+)?\Z")]


class ArtifactSettings(Table, frozen=True, kw_only=True):
    """Where pages are served and published."""

    port: Annotated[int, msgspec.Meta(ge=1, le=65535)] | None = None
    allow_origins: tuple[Origin, ...] = ()
    remote: str = "origin"
    branch: str = "gh-pages"
