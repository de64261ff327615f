"""Follows the relative imports of JavaScript and TypeScript."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from lsp_agent.checks.project.files import Files

_SUFFIXES = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".d.ts", ".json", ".vue", ".svelte", ".node")
_RELATIVE = re.compile(r"""(?:from|import|require|path=)[\s(]*["'](\.[^"'\n\0]*)["']""")


def resolve(module: str, importer: Path, files: Files) -> Path | None:
    """Returns the file that a relative import leads to, in any of the ways that Node or a bundler would find it."""
    name = re.split(r"[?#]", module)[0]
    stem = os.path.normpath(importer.parent / name)
    bare = re.sub(r"\.[cm]?jsx?$", "", stem)  # TypeScript imports `a.ts` as `a.js`
    places = [stem, *(base + suffix for base in (stem, bare, f"{stem}/index") for suffix in _SUFFIXES)]
    return next(filter(files.is_file, map(Path, [*places, f"{stem}/package.json"])), None)


def relative_imports(path: Path, files: Files) -> Iterator[Path]:
    """Yields the files that a file imports by a relative path. It goes by the text, which is quicker than parsing."""
    for module in _RELATIVE.findall(files.text(path) or ""):
        if found := resolve(module, path, files):
            yield found
