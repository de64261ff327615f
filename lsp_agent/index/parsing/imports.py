"""Guesses, from the text and the disk alone, which files one file gets its names from."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from lsp_agent.index.grammars import family_of

_SCRIPTS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".d.ts")
_MOST_SIBLINGS = 100


def imported_files(path: Path, text: str, root: Path) -> Iterator[Path]:
    """Yields the files that `path` may import, the likeliest first. Many do not exist, or lie outside `root`."""
    above = [folder for folder in path.parents if folder.is_relative_to(root)]
    finders = {"python": _python, "javascript": _javascript, "go": _go, "rust": _rust, "java": _java, "c": _c}
    for found in finders[family_of(path) or ""](path, text, above):
        yield Path(os.path.normpath(found))


def _python(path: Path, text: str, above: list[Path]) -> Iterator[str]:
    tops = [str(folder) for folder in above if not os.path.exists(f"{folder}/__init__.py")]
    tops += [f"{folder}/{name}" for folder in above[-1:] for name in ("", "src")]
    statements = r"^[ \t]*(?:from +(\.*)([\w.]*) +import *(\([^)]*|.*)|import +([\w.]+))"
    for dots, package, names, module in re.findall(statements, text, re.MULTILINE):
        stem = (package or module).replace(".", "/")
        for top in [f"{path.parent}{'/..' * (len(dots) - 1)}"] if dots else tops:
            yield f"{top}/{stem}.py"
            if os.path.isdir(folder := f"{top}/{stem}"):
                yield from (f"{folder}/{name}.py" for name in ("__init__", *re.findall(r"\w+", names)))


def _javascript(path: Path, text: str, above: list[Path]) -> Iterator[str]:
    for name in re.findall(r"""(?:from|import|require)[\s(]*["'](\.[^"'\n\0]*)["']""", text):
        stem = f"{path.parent}/" + re.sub(r"\.[cm]?[jt]sx?$", "", name)
        yield from (f"{stem}{index}{suffix}" for index in ("", "/index") for suffix in _SCRIPTS)


def _go(path: Path, text: str, above: list[Path]) -> Iterator[str]:
    yield from _files_in(str(path.parent), ".go")
    for module in [folder for folder in above if (folder / "go.mod").is_file()][:1]:
        for name in re.findall(r'^(?:import)?[ \t]*(?:[\w.]+ )?"([\w./-]+/[\w.-]+)"', text, re.MULTILINE):
            parts = name.split("/")  # the module's own path is some number of these
            for start in range(1, len(parts)):
                yield from _files_in("/".join([str(module), *parts[start:]]), ".go")


def _rust(path: Path, text: str, above: list[Path]) -> Iterator[str]:
    crate = [str(folder) for folder in above if folder.name == "src"][:1]
    tops = dict.fromkeys([*crate, str(path.parent), str(path.with_suffix("")), str(path.parent.parent)])
    for statement in re.findall(r"^[ \t]*(?:pub\S* )?(?:use|mod) ([^;]{1,500});", text, re.MULTILINE):
        names = [name for name in re.findall(r"\b[a-z_]\w*", statement) if name not in ("crate", "super", "self")]
        for folder in tops:
            for name in names:
                yield from (f"{folder}/{name}.rs", f"{folder}/{name}/mod.rs")
                if os.path.isdir(f"{folder}/{name}"):
                    folder += f"/{name}"
    yield from (f"{folder}/{name}.rs" for folder in crate for name in ("lib", "main"))


def _java(path: Path, text: str, above: list[Path]) -> Iterator[str]:
    package = re.search(r"^package +([\w.]+)", text, re.MULTILINE)
    top = f"{path.parent}{'/..' * (package[1].count('.') + 1 if package else 0)}"
    for name in re.findall(r"^import +(?:static +)?((?:[a-z]\w*\.)+[A-Z]\w*)", text, re.MULTILINE):
        yield f"{top}/{name.replace('.', '/')}.java"
    yield from (f"{path.parent}/{name}.java" for name in dict.fromkeys(re.findall(r"\b[A-Z]\w*", text)))


def _c(path: Path, text: str, above: list[Path]) -> Iterator[str]:
    for name in re.findall(r'^[ \t]*#[ \t]*include *["<]([^">\n]+)', text, re.MULTILINE):
        yield from (f"{folder}/{inside}{name}" for folder in above for inside in ("", "include/"))


def _files_in(folder: str, suffix: str) -> list[str]:
    try:
        return [f"{folder}/{name}" for name in sorted(os.listdir(folder)) if name.endswith(suffix)][:_MOST_SIBLINGS]
    except OSError:
        return []
