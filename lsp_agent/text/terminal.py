"""Text for a terminal."""

import re

from lsp_agent.text.lines import well_formed

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escape_controls(text: str) -> str:
    """Escapes what would let text from a model or a file move the cursor, or hide what is shown."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], well_formed(text))
