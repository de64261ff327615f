"""Lends clangd GCC's `stddef.h` and the like. Some packages of clangd come without the compiler's own headers."""

import platform
from functools import cache
from pathlib import Path

_GCC_HEADERS = ("usr/lib/gcc/*/*/include/stddef.h", "usr/lib64/gcc/*/*/include/stddef.h")


@cache
def header_variables(clangd: Path) -> dict[str, str]:
    """Returns the variables that add GCC's headers to the search path, or none if clangd has its own."""
    if any(clangd.resolve().parent.parent.glob("lib*/clang/*/include/stddef.h")):
        return {}
    found = sorted(header.parent for pattern in _GCC_HEADERS for header in Path("/").glob(pattern))
    # A cross compiler's headers are there too.
    native = [folder for folder in found if folder.parts[-3].startswith(platform.machine()) and "linux" in str(folder)]
    return dict.fromkeys(("C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"), str(native[-1])) if native else {}
