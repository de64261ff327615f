"""Matches paths against the pattern of a `Read` or `Edit` rule."""

import os
import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from unicodedata import normalize

from lsp_agent.settings.files import text_of
from lsp_agent.settings.other_agents.imports import IGNORE_FILE

Matcher = Callable[[str], bool]


def path_matcher(pattern: str, roots: tuple[Path, ...], *, any_case: bool = False) -> Matcher:
    """Returns a test for absolute paths with forward slashes. Raises `ValueError` if the pattern cannot be used.

    A pattern covers a folder's contents. With no slash it is a name at any depth, as in .gitignore.
    """
    if pattern.startswith(IGNORE_FILE):
        return _ignore_matcher(tuple((file, _stamp(file)) for file in _ignore_files(pattern, roots)), any_case)
    return _glob_matcher(pattern, roots, os.path.expanduser("~"), any_case)


def absolute_globs(pattern: str, roots: tuple[Path, ...]) -> list[str]:
    """Spells a pattern out as absolute globs, which may hold braces. An ignore file's exceptions are left out."""
    home = os.path.expanduser("~")
    if not pattern.startswith(IGNORE_FILE):
        return _absolute_globs(pattern, roots, home)
    return [
        glob
        for file in _ignore_files(pattern, roots)
        for entry in ignore_entries(file)
        if not entry.startswith("!")
        for glob in _absolute_globs(f".{entry}" if entry.startswith("/") else entry, (file.parent,), home)
    ]


def ignore_entries(file: Path) -> list[str]:
    """Returns the patterns in an ignore file, in order."""
    lines = text_of(file).splitlines() if file.is_file() else []
    return [line.strip() for line in lines if line.strip() and not line.startswith("#")]


def escape_glob(name: str) -> str:
    """Returns the glob that matches only `name`."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", name)


@lru_cache(maxsize=1024)
def _glob_matcher(pattern: str, roots: tuple[Path, ...], home: str, any_case: bool) -> Matcher:
    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.FORCEUNIX | (glob.IGNORECASE if any_case else 0)
    try:
        expressions, _ = glob.translate(_absolute_globs(pattern, roots, home), flags=flags)
    except Exception as error:  # wcmatch has no public class for too many braces
        raise ValueError(f"{error}. Simplify it, or use `*`.") from error
    compiled = re.compile("|".join(expression.replace("(?#)", "?:") for expression in expressions))
    return lambda path: compiled.match(path) is not None


def _absolute_globs(pattern: str, roots: tuple[Path, ...], home: str) -> list[str]:
    if os.name == "nt":  # a backslash parts folders there, and Claude Code writes a drive as `//c/`
        pattern = re.sub(r"\\(?![][{}])", "/", pattern)
        pattern = re.sub("^//([A-Za-z])/", lambda drive: f"{drive[1].upper()}:/", pattern)
    if "/" not in pattern.rstrip("/") and pattern.rstrip("/") not in ("~", ".", "..", ""):
        pattern = f"**/{pattern}"
    elif pattern == "~" or pattern.startswith("~/"):
        pattern = escape_glob(Path(home).as_posix()) + pattern[1:]
    elif pattern.startswith("//") and os.name != "nt":  # Claude Code's way to write an absolute path
        pattern = pattern[1:]
    globs = []
    for root in roots or (Path("/"),):
        top = escape_glob(root.as_posix()).rstrip("/")
        is_absolute = pattern.startswith("/") or re.match(r"[A-Za-z]:/", pattern)
        whole = re.sub(r"/\.(?=/|$)", "", pattern if is_absolute else f"{top}/{pattern}")
        whole = whole.rstrip("/").removesuffix("/**")
        globs.append(whole)
        if not whole.startswith(top + "/") or ".." in pattern:  # a project's own links prove nothing
            # The part before any wildcard may lead through a symlink, as /tmp does on macOS.
            plain = re.split(r"/(?=[^/]*[\\*?\[{])", whole, maxsplit=1)[0]
            real = Path(os.path.realpath(plain or "/")).as_posix().rstrip("/")
            globs.append(escape_glob(real) + whole[len(plain) :])
    # An accent may be one character or two, and macOS takes both for the same file.
    globs += [normalize(form, glob) for glob in globs if not glob.isascii() for form in ("NFC", "NFD")]
    return [each + below for each in dict.fromkeys(globs) for below in ("", "/**") if each + below]


@lru_cache(maxsize=64)
def _ignore_matcher(files: tuple[tuple[Path, object], ...], any_case: bool) -> Matcher:
    from pathspec import GitIgnoreSpec

    def comparable(text: str) -> str:
        return normalize("NFC", text.lower() if any_case else text)

    specs = []
    for file, _ in files:
        entries = map(comparable, ignore_entries(file))
        specs.append((file.parent.as_posix().rstrip("/") + "/", GitIgnoreSpec.from_lines(filter(_is_valid, entries))))

    def matches(path: str) -> bool:
        for folder, spec in specs:
            name = path.removeprefix(folder)
            if name != path and spec.match_file(comparable(name)):
                return True
        return False

    return matches


def _ignore_files(pattern: str, roots: tuple[Path, ...]) -> list[Path]:
    return [Path(os.path.normpath(root / pattern.removeprefix(IGNORE_FILE))) for root in roots]


def _is_valid(entry: str) -> bool:
    """Whether a line is a valid ignore pattern. Git skips a line that is not a valid pattern, and pathspec raises."""
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([entry])
    except ValueError:
        return False
    return True


def _stamp(file: Path) -> object:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
