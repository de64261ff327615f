"""The arguments of the LSP tool."""

from typing import Literal

import msgspec


class Arguments(msgspec.Struct):
    operation: Literal["definition", "references", "hover", "symbols", "diagnostics", "rename", "codeAction"]
    file_path: str
    line: int | None = None
    symbol: str | None = None
    new_name: str | None = None
    action: str | None = None
