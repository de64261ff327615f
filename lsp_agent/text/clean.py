"""Makes data valid Unicode where it leaves the core: for a model, the journal or a front end.

Inside, a byte of a file or of its name that is not UTF-8 is kept as a lone surrogate, so that it can be written back.
"""

from typing import Any, TypeVar

import msgspec

from lsp_agent.text.lines import well_formed

T = TypeVar("T")


def well_formed_data(value: T) -> T:
    """Returns `value`, or a copy in which every string is valid Unicode."""
    try:
        msgspec.json.encode(value)  # much quicker than a walk, and nearly always enough
    except UnicodeEncodeError:
        cleaned: T = _cleaned(value)
        return cleaned
    return value


def _cleaned(value: Any) -> Any:
    if isinstance(value, str):
        return well_formed(value)
    if isinstance(value, list | tuple):
        return type(value)(map(_cleaned, value))
    if isinstance(value, dict):
        return {_cleaned(key): _cleaned(item) for key, item in value.items()}
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.replace(value, **_cleaned(msgspec.structs.asdict(value)))
    return value
