"""File URIs, which are compared as the paths that they mean: each program escapes them in its own way."""

import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit


def path_of(uri: str) -> Path | None:
    """Returns the path that a URI spells, or None for one that is not a file's."""
    try:
        parts = urlsplit(uri)
    except ValueError:
        return None
    if parts.scheme != "file":
        return None
    name = unquote(parts.path, errors="surrogateescape")
    if parts.netloc not in ("", "localhost"):
        name = f"//{unquote(parts.netloc)}{name}"  # a network share, or a drive as in `file://C:/folder`
    if os.name == "nt":  # VS Code writes the drive in lower case, and Neovim in upper case
        name = re.sub("^/*([A-Za-z]):/?", lambda drive: f"{drive[1].upper()}:/", name)
    return Path(name)


def real_path_of(uri: str) -> Path | None:
    """Returns the path that a file URI leads to, with its symlinks resolved."""
    path = path_of(uri)
    return None if path is None or "\0" in str(path) else Path(os.path.realpath(path))
