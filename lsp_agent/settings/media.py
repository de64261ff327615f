"""The `[media]` table. Each value is PROVIDER or PROVIDER/MODEL."""

from typing import Annotated

import msgspec

from lsp_agent.settings.kinds import Table


class MediaSettings(Table, frozen=True, kw_only=True):
    """Which provider makes each kind of media."""

    image: Annotated[str, msgspec.Meta(pattern="^(openai|xai)(/.+)?$")] | None = None
    video: Annotated[str, msgspec.Meta(pattern="^(qwen|xai)(/.+)?$")] | None = None
    speech: Annotated[str, msgspec.Meta(pattern="^(qwen(/.+)?|xai)$")] | None = None
