"""One way to complete a chat message."""

import msgspec


class Completion(msgspec.Struct, frozen=True):
    """Text to put in place of the end of a message."""

    replaces: str  # the end of the text so far
    text: str
    detail: str = ""
