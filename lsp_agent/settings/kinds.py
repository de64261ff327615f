"""What the settings' tables have in common."""

from typing import Annotated

import msgspec

Count = Annotated[int, msgspec.Meta(gt=0)]
Amount = Annotated[float, msgspec.Meta(gt=0)]
Url = Annotated[str, msgspec.Meta(pattern="^https?://")]


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of settings, in which a misspelt key is an error."""
