"""Reads the two patch formats that models write: the `*** Begin Patch` envelope, and unified diffs."""

import codecs
import re
from itertools import pairwise
from typing import Literal

import msgspec
from unidiff.errors import UnidiffParseError
from unidiff.patch import Hunk, PatchedFile, PatchSet

from lsp_agent.errors import Refusal
from lsp_agent.text.edits.chunks import Chunk
from lsp_agent.text.lines import indent_of, to_lf

_OPERATION = re.compile(r"\*\*\* (Add File|Delete File|Update File|Move to): *\S.*")
_HUNK_HEAD = re.compile(r"@@(?: *-(\d{1,12})(?:,\d+)?(?: +\+\d+(?:,\d+)?)? *(?:@@|$)| *(?:\.\.\.|…) *(?:@@|$))?(.*)")


class Operation(msgspec.Struct):
    """What a patch does to one file."""

    kind: Literal["add", "update", "delete"]
    path: str
    chunks: list[Chunk] = []
    move_to: str | None = None
    executable: bool | None = None  # set where a git diff gives a new mode


def parse_patch(patch: str) -> list[Operation]:
    """Reads a patch in either format. Raises `Refusal` if it is malformed."""
    lines = to_lf(patch).strip("\n").split("\n")
    begin = next((row for row, line in enumerate(lines) if line.strip() == "*** Begin Patch"), None)
    if begin is None or any(line.startswith("@@") for line in lines[:begin]):
        operations = _parse_unified(lines)
    else:
        margin = indent_of("".join(lines[begin + 1 : begin + 2]))
        operations = _parse_envelope([line.removeprefix(margin) for line in lines[begin + 1 :]])
    if not operations:
        raise Refusal("The patch names no file. Send a `*** Begin Patch` envelope or a unified diff.")
    return operations


def _parse_envelope(lines: list[str]) -> list[Operation]:
    ends = [row for row, line in enumerate(lines) if line.rstrip() == "*** End Patch"]
    if not ends:
        raise Refusal("The patch has no `*** End Patch` line, so it may be cut short. Send it whole.")
    body = [line for line in lines[: ends[-1]] if line.rstrip() not in ("*** Begin Patch", "*** End Patch")]
    heads = [row for row, line in enumerate(body) if _OPERATION.fullmatch(line)]
    if stray := "".join(body[: heads[0] if heads else None]).strip():
        raise Refusal(f"Expected `*** Add File:`, `*** Update File:` or `*** Delete File:`, but got: {stray[:200]}")
    operations: list[Operation] = []
    for start, end in zip(heads, [*heads[1:], len(body)], strict=False):
        verb, _, path = body[start].removeprefix("*** ").partition(":")
        content = "\n".join(body[start + 1 : end]).rstrip("\n")
        rows = content.split("\n") if content else []
        if verb == "Add File":
            operations.append(Operation("add", path.strip(), [_new_file(rows)]))
        elif verb == "Delete File":
            operations.append(Operation("delete", path.strip()))
        elif verb == "Update File":
            operations.append(Operation("update", path.strip(), _chunks(rows)))
        elif operations and operations[-1].kind == "update":
            operations[-1].move_to = path.strip()
            operations[-1].chunks += _chunks(rows)
        else:
            raise Refusal("`*** Move to:` must follow `*** Update File:`.")
    return operations


def _new_file(lines: list[str]) -> Chunk:
    if wrong := next((line for line in lines if line and not line.startswith("+")), None):
        raise Refusal(f"Each line of an added file starts with `+`, but got: {wrong[:200]}")
    return Chunk(new=[line[1:] for line in lines])


def _chunks(lines: list[str]) -> list[Chunk]:
    chunks = []
    anchors: list[str] = []
    heads = [row for row, line in enumerate(lines) if line.startswith("@@")]
    for start, end in pairwise([-1, *heads, len(lines)]):
        number, anchor = _head(lines[start]) if start >= 0 else (None, "")
        anchors += [anchor] if anchor else []
        if any(body := lines[start + 1 : end]):
            chunks.append(_chunk(body, anchors, number))
            anchors = []
    return [chunk for chunk in chunks if chunk.old or chunk.new]


def _head(line: str) -> tuple[int | None, str]:
    """The line number and the anchor that an `@@` line gives."""
    head = _HUNK_HEAD.match(line)
    assert head
    return int(head[1]) if head[1] else None, head[2].strip().removesuffix("@@").strip()


def _chunk(body: list[str], anchors: list[str], number: int | None) -> Chunk:
    chunk = Chunk(anchors=anchors)
    text = "\n".join(body).rstrip("\n")
    if all(line.startswith("+") for line in text.split("\n")):
        body = text.split("\n")  # as context, a blank line after it would pull it away from its anchor
    for line in body:
        if line.rstrip() == "*** End of File":
            chunk.at_end = True
        elif line[:1] in ("", " ", "-", "+"):
            chunk.add(line)
        elif not line.startswith("\\ No newline"):
            raise Refusal(f"Each line of a chunk starts with a space, `-` or `+`, but got: {line[:200]}")
    chunk.hint = None if number is None else max(number - bool(chunk.old), 0)
    return chunk


def _parse_unified(lines: list[str]) -> list[Operation]:
    try:
        return [_operation(file) for file in PatchSet(line + "\n" for line in _recounted(lines))]
    except (UnidiffParseError, ValueError) as error:
        raise Refusal(f"The diff cannot be read: {error}") from error


def _recounted(lines: list[str]) -> list[str]:
    """Corrects the line counts in a diff's `@@` lines.

    Models miscount a hunk's lines, and unidiff believes the counts.
    """
    if lines[-1].strip() in ("```", "EOF"):
        lines = lines[:-1]
    heads = [row for row in range(len(lines)) if lines[row].startswith("@@") or _starts_file(lines, row)]
    result = lines[: heads[0]] if heads else []
    for start, end in zip(heads, [*heads[1:], len(lines)], strict=False):
        if not lines[start].startswith("@@"):
            result += lines[start:end]
            continue
        body = [line or " " for line in "\n".join(lines[start + 1 : end]).rstrip("\n").split("\n")]
        if wrong := next((line for line in body if line[0] not in " -+\\"), None):
            raise Refusal(f"Each line of a hunk starts with a space, `-` or `+`, but got: {wrong[:200]}")
        old, new = (sum(line[0] in signs for line in body) for signs in (" -", " +"))
        result += [f"@@ -1,{old} +1,{new} @@ {lines[start]}", *body]  # `_hunk` reads the model's own header
    return result


def _starts_file(lines: list[str], row: int) -> bool:
    following = [line[:2] for line in lines[row + 1 : row + 3]]
    return lines[row].startswith("diff ") or (lines[row].startswith("--- ") and following == ["++", "@@"])


def _operation(file: PatchedFile) -> Operation:
    source, target = _unquoted(file.source_file.strip()), _unquoted(file.target_file.strip())
    if (source == "/dev/null" or source.startswith("a/")) and (target == "/dev/null" or target.startswith("b/")):
        source, target = source.removeprefix("a/"), target.removeprefix("b/")
    chunks, header = [_hunk(hunk) for hunk in file], str(file.patch_info)
    if target == "/dev/null":
        return Operation("delete", source, chunks)
    if file.is_binary_file:
        raise Refusal(f"{target} is a binary file, which a patch cannot change.")
    mode = re.search(r"(?m)^new (?:file )?mode (\d+)", header)
    if mode and not mode[1].startswith("100"):
        raise Refusal(f"{target} would be a symlink or a submodule, which a patch cannot make. Use a command.")
    executable = mode[1].startswith("1007") if mode else None
    if source == "/dev/null":
        return Operation("add", target, chunks, executable=executable or None)
    if "rename from " in header:
        return Operation("update", source, chunks, target, executable)
    return Operation("update", target, chunks, executable=executable)  # as in `diff -u f.orig f`


def _unquoted(name: str) -> str:
    """Decodes a file name that git has written as a C string."""
    if name.startswith('"'):
        return codecs.escape_decode(name[1:-1].encode())[0].decode("utf-8", "surrogateescape")
    return name


def _hunk(hunk: Hunk) -> Chunk:
    chunk = Chunk(in_order=False)
    number, anchor = _head(hunk.section_header)
    if number is not None:  # what follows the numbers is only git's guess at the function
        chunk.hint = max(number - bool(hunk.source_length), 0)
    elif anchor:
        chunk.anchors.append(anchor)
    previous = ""
    for line in hunk:
        if line.line_type == "\\":
            chunk.final_newline = previous == "-"
        else:
            chunk.add(line.line_type + line.value.removesuffix("\n"))
        previous = line.line_type
    return chunk
