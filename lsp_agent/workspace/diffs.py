"""A draft as a unified diff: one to read, and one for `git apply`."""

import base64
import hashlib
import io
import os
import zlib
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from lsp_agent.text.diffs.diff import Change, changes_between, grouped, unified_hunk, unified_hunks
from lsp_agent.text.diffs.regions import shared_end, shared_start
from lsp_agent.text.lines import ending, is_minified, to_lf, well_formed
from lsp_agent.workspace.disk.entries import Entry, read_entry, same_content
from lsp_agent.workspace.disk.files import Form
from lsp_agent.workspace.disk.line_endings import stored_with_lf
from lsp_agent.workspace.draft import Draft, FileDraft, Hunk
from lsp_agent.workspace.workspace import Workspace, repository_of

# In git's binary form, a line starts with the letter for the number of bytes that it holds.
_LENGTHS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
_SHOWN_BESIDE = 100  # characters around a change in a minified line


def display_diff(workspace: Workspace, files: Draft) -> str:
    """Returns a draft as a unified diff for people to read."""
    return "".join(text for text, _ in diff_sections(workspace, files))


def diff_sections(workspace: Workspace, files: Draft) -> Iterator[tuple[str, Hunk | None]]:
    """Yields the diff to read, in pieces: each file's header, then each of its hunks."""
    for path, file in files.items():
        name = workspace.name(path)
        before = "/dev/null" if file.kind == "create" else f"a/{name}"
        after = "/dev/null" if file.kind == "delete" else f"b/{name}"
        yield well_formed(f"--- {before}\n+++ {after}\n"), None
        lines = [to_lf(line) for line in file.lines] if "\r" in (file.base or "") else file.lines
        is_too_wide = is_minified(file.base or "")
        if is_too_wide:
            lines = [_narrowed(line, len(line), 0) for line in lines]
        growth = 0
        for hunk, room in zip(file.hunks, _rooms(file), strict=True):
            changes = [Change(c.start, tuple(map(to_lf, c.old)), tuple(map(to_lf, c.new))) for c in hunk.changes]
            if is_too_wide:
                changes = list(map(_without_shared_text, changes))
            if hunk.note and changes[0].old == changes[0].new:
                text = "@@ -0,0 +0,0 @@\n"
            else:
                text = unified_hunk(lines, changes, growth, room)
            if heading := ": ".join(filter(None, ["conflict" if hunk.conflict else "", hunk.note])):
                text = text.replace(" @@\n", f" @@ {heading}\n", 1)
            if not hunk.conflict:
                growth += sum(change.growth for change in changes)
            yield well_formed(text), hunk


def _without_shared_text(change: Change) -> Change:
    """Cuts each very long line down to what changes in it, with a little on either side."""
    if len(change.old) != len(change.new):
        return change
    olds, news = [], []
    for old, new in zip(change.old, change.new, strict=True):
        start = shared_start(old, new)
        end = shared_end(old, new, start)
        olds.append(_narrowed(old, start, end))
        news.append(_narrowed(new, start, end))
    return Change(change.start, tuple(olds), tuple(news))


def _narrowed(line: str, start: int, end: int) -> str:
    """Leaves out most of a line's first `start` characters, and of its last `end`."""
    first, last = max(start - _SHOWN_BESIDE, 0), len(line) - end + _SHOWN_BESIDE
    before = "…" if first else ""
    after = f"…{ending(line)}" if last < len(line) else ""
    return before + line[first:last] + after


def _rooms(file: FileDraft) -> list[range]:
    """The rows that each hunk may show as context. Hunks that are close share out the lines between them."""
    starts, stops = [0], []
    for earlier, later in pairwise(file.hunks):
        middle = 0 if earlier.mode else (earlier.end + later.start + 1) // 2
        stops.append(min(max(middle, earlier.end), len(file.lines)))
        starts.append(min(middle, later.start))
    return list(map(range, starts, [*stops, len(file.lines)]))[: len(file.hunks)]


def git_patch(workspace: Workspace, files: Draft) -> bytes:
    """Returns the byte-exact diff, for `git apply`. Git takes its paths from the top of the repository, wherever it is
    run.

    As in git's own diffs, a file that git converts to LF is given with LF, so that the patch applies in any clone.
    """
    repository = repository_of(workspace.root)
    top = repository or workspace.root
    patches = []
    for path, file in files.items():
        if all(hunk.conflict for hunk in file.hunks):
            continue
        name = os.path.relpath(path, top).replace(os.sep, "/")
        old, new = _sides(path, file)
        if repository and any(map(_has_crlf, (old, new))) and stored_with_lf(repository, name):
            old, new = _with_lf(old), _with_lf(new)
        if old and new and old.is_link != new.is_link:  # git writes this as a deletion and a new file
            patches += [_file_patch(name, old, None), _file_patch(name, None, new)]
        else:
            patches.append(_file_patch(name, old, new))
    return "".join(patches).encode("latin-1")


def _sides(path: Path, file: FileDraft) -> tuple[Entry | None, Entry | None]:
    if file.whole:
        return file.whole.before, file.whole.after
    on_disk = read_entry(path)
    form = on_disk.decoded[1] if on_disk and on_disk.decoded else file.form or Form()
    if file.mode:
        form = replace(form, mode=file.mode.before)
    return None if file.base is None else Entry.of_text(file.base, form), file.outcome(on_disk)


def _has_crlf(entry: Entry | None) -> bool:
    return entry is not None and not entry.is_link and b"\r\n" in entry.data and b"\0" not in entry.data


def _with_lf(entry: Entry | None) -> Entry | None:
    return replace(entry, data=entry.data.replace(b"\r\n", b"\n")) if entry and _has_crlf(entry) else entry


def _file_patch(name: str, old: Entry | None, new: Entry | None) -> str:
    """One file's part of the patch. Its characters stand for bytes."""
    a, b = _quoted(f"a/{name}"), _quoted(f"b/{name}")
    head = f"diff --git {a} {b}\n"
    if old and new and _git_mode(old) != _git_mode(new):
        head += f"old mode {_git_mode(old)}\nnew mode {_git_mode(new)}\n"
    elif same_content(old, new):
        return ""
    elif new and not old:
        head, a = f"{head}new file mode {_git_mode(new)}\n", "/dev/null"
    elif old and not new:
        head, b = f"{head}deleted file mode {_git_mode(old)}\n", "/dev/null"
    if same_content(old, new):
        return head
    if any(entry and not (entry.decoded or entry.is_link) for entry in (old, new)):
        return f"{head}index {_blob_id(old)}..{_blob_id(new)}\nGIT binary patch\n{_literal(new)}{_literal(old)}"
    if old and new and old.is_link:
        head += f"index {_blob_id(old)}..{_blob_id(new)} {_git_mode(old)}\n"
    old_lines, new_lines = _byte_lines(old), _byte_lines(new)
    body = "".join(unified_hunks(old_lines, grouped(changes_between(old_lines, new_lines))))
    return f"{head}--- {a}\n+++ {b}\n{body}" if body else head


def _git_mode(entry: Entry) -> str:
    if entry.is_link:
        return "120000"
    return "100755" if (entry.mode or 0) & 0o100 else "100644"


def _blob_id(entry: Entry | None) -> str:
    if entry is None:
        return "0" * 40
    return hashlib.sha1(b"blob %d\0%b" % (len(entry.data), entry.data), usedforsecurity=False).hexdigest()


def _literal(entry: Entry | None) -> str:
    """The whole content in git's binary form: deflated, in base 85."""
    data = entry.data if entry else b""
    packed = zlib.compress(data)
    pieces = (packed[start : start + len(_LENGTHS)] for start in range(0, len(packed), len(_LENGTHS)))
    lines = (f"{_LENGTHS[len(piece) - 1]}{base64.b85encode(piece, pad=True).decode()}\n" for piece in pieces)
    return f"literal {len(data)}\n{''.join(lines)}\n"


def _byte_lines(entry: Entry | None) -> list[str]:
    return [line.decode("latin-1") for line in io.BytesIO(entry.data)] if entry else []


def _quoted(name: str) -> str:
    raw = os.fsencode(name)
    escaped = "".join(chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}" for byte in raw)
    return name if escaped == name and " " not in name else f'"{escaped}"'
