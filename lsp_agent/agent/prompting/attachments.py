"""Files that come with a prompt: named in it as `@path`, or given by a flag or the editor."""

import re
from collections.abc import Iterator
from pathlib import Path

from lsp_agent.agent.region import Region
from lsp_agent.errors import Refusal, UsageError
from lsp_agent.models.messages import Attachment
from lsp_agent.text.lines import fenced, split_lines, to_lf
from lsp_agent.workspace.disk.files import read_bytes
from lsp_agent.workspace.disk.media import LARGEST_ATTACHMENT, media_type
from lsp_agent.workspace.view import View

_MENTION = re.compile(r"""(?<![^\s(\[])@(?:"([^"\n]+)"|((?:\\ |\S)+))""")


def mentioned(prompt: str, view: View) -> Iterator[tuple[str, range | None]]:
    """Yields the files named after `@`, with any `:LINE` or `:FIRST-LAST`.

    What names no file, such as a decorator or an address, is passed over.
    """
    for quoted, plain in dict.fromkeys(_MENTION.findall(prompt)):
        written = quoted or plain.replace("\\ ", " ")
        trimmed = written.rstrip(".,;:!?)]'\"`")
        lines = re.fullmatch(r"(.+):(\d{1,9})(?:-(\d{1,9}))?", trimmed)
        if name := next((name for name in (written, trimmed) if _is_file(name, view)), None):
            yield name, None
        elif lines and _is_file(lines[1], view):
            yield lines[1], range(max(int(lines[2]) - 1, 0), int(lines[3] or lines[2]))


def attached(path: Path, view: View, rows: range | None = None) -> str | Attachment:
    """Reads a file for a prompt: text as a quotation, and media as an attachment.

    One row stands for the definition around it.
    """
    name = view.workspace.name(path)
    try:
        on_disk = None if path in view.overlay() else read_bytes(path)
        if on_disk and (kind := media_type(on_disk[0])):
            return media(name, kind, on_disk[0])
        if rows and rows.start < len(split_lines(view.read(path))):
            region = Region(path, view.read(path), rows)
            return (region if len(rows) > 1 else region.widened()).quoted(name)
        return f"{name}:\n{fenced(to_lf(view.read(path)))}"
    except Refusal as refusal:
        raise UsageError(f"It cannot be attached: {refusal}") from refusal


def media(name: str, kind: str | None, data: bytes) -> Attachment:
    """Makes an attachment of an image, a PDF or a video. Raises `UsageError` for another kind, or one too large."""
    if kind is None:
        raise UsageError(f"{name} is not an image, a PDF or a video, so it cannot be attached.")
    if len(data) > LARGEST_ATTACHMENT:
        raise UsageError(f"{name} is over {LARGEST_ATTACHMENT >> 20} MB, the limit for an attachment. Make it smaller.")
    return Attachment(name, kind, data)


def _is_file(name: str, view: View) -> bool:
    try:
        path = view.workspace.resolve(name)
        return path.is_file() or view.overlay().get(path) is not None
    except (Refusal, OSError):
        return False
