"""Reads one file of instructions: its text, when it applies, and the files that it imports."""

import os
import re
from functools import lru_cache
from pathlib import Path

import msgspec

from lsp_agent.agent.instructions.front_matter import parse_front_matter
from lsp_agent.errors import Refusal
from lsp_agent.permissions.path_patterns import path_matcher
from lsp_agent.settings.places import Place

_CODE = re.compile(r"^[ \t]*(```+|~~~+).*?(?:^[ \t]*\1|\Z)|`[^`\n]*`", re.DOTALL | re.MULTILINE)
_CODE_OR_COMMENT = re.compile(rf"{_CODE.pattern}|(?P<comment>^ {{0,3}}<!--.*?-->[ \t]*\n?)", _CODE.flags)
_IMPORT = re.compile(r"(?<![^\s(*_])@((?:\\ |[^\s`*)])+)")
_BETWEEN_GLOBS = re.compile(r"[,\n](?![^{]*\})")


class _Header(msgspec.Struct, rename="camel"):
    """Cursor writes `globs` and `alwaysApply`, Claude Code `paths`, and Copilot `applyTo`."""

    description: str | list[str] = ""
    always_apply: bool | None = None
    globs: str | list[str] = ""
    paths: str | list[str] = ""
    apply_to: str | list[str] = ""


class Document(msgspec.Struct, frozen=True):
    """Instructions that apply always, or to the files that match `globs`, or when their `description` fits."""

    text: str
    always: bool = True
    globs: tuple[str, ...] = ()
    description: str = ""

    def covers(self, path: Path, folder: Path) -> bool:
        """Whether one of the globs, taken from `folder`, matches `path`."""
        return any(path_matcher(glob, (folder,))(path.as_posix()) for glob in self.globs)


@lru_cache(maxsize=256)
def parse_document(text: str, place: Place) -> Document:
    """Parses a file that was found at `place`. Raises `Refusal` if its front matter is wrong."""
    if "CLAUDE" in place.path and "<!--" in text:  # Claude Code keeps these notes for people
        text = _CODE_OR_COMMENT.sub(lambda found: "" if found["comment"] else found[0], text)
    if not place.pattern:  # only a folder of rules has front matter
        return Document(text.strip())
    header, body = parse_front_matter(text, _Header)
    globs = tuple(glob for listed in (header.globs, header.paths, header.apply_to) for glob in _globs(listed))
    always = header.always_apply or bool({"**", "**/*"} & set(globs)) or (place.always and not globs)
    return Document(body, always, () if always else globs, " ".join(str(header.description).split()))


def imports_in(text: str, file: Path) -> list[tuple[str, Path]]:
    """Lists each `@path` outside code that names an existing file, with that file."""
    found = []
    for written in _IMPORT.findall(_CODE.sub(" ", text)) if "@" in text else ():
        name = written.replace("\\ ", " ").partition("#")[0]
        for candidate in dict.fromkeys((name, name.rstrip(".,;:!?\"'_"))):  # it may end a sentence
            if os.path.isfile(path := file.parent / os.path.expanduser(candidate)):
                found.append((candidate, Path(os.path.normpath(path))))
                break
    return found


def _globs(listed: str | list[str]) -> list[str]:
    """A glob that starts with `*` is not YAML, so a list of them may come as plain text."""
    if isinstance(listed, str):
        listed = [re.sub(r"^\[(.*)\]$", r"\1", listed.strip(), flags=re.DOTALL)]
    pieces = (piece.strip().removeprefix("- ").strip(" \"'") for each in listed for piece in _BETWEEN_GLOBS.split(each))
    globs = [f".{piece}" if piece.startswith("/") else piece for piece in pieces if piece and piece[0] != "!"]
    for glob in globs:
        try:
            path_matcher(glob, ())
        except ValueError as error:
            raise Refusal(f"its glob `{glob}` cannot be used: {error}") from error
    return globs
