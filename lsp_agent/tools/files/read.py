"""The Read tool."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import msgspec

from lsp_agent.agent.calls.tool import DEFAULT_LIMIT, Context, Effects, tool
from lsp_agent.errors import Refusal
from lsp_agent.models.messages import Attachment
from lsp_agent.text.lines import count_of, numbered, split_lines
from lsp_agent.tools.files.lookalikes import read_or_suggest
from lsp_agent.tools.files.seen import after_reading
from lsp_agent.workspace.disk.media import LARGEST_ATTACHMENT, media_type


class Arguments(msgspec.Struct):
    file_path: str
    offset: Annotated[int, msgspec.Meta(ge=0, description="First line, from 1")] = 1
    limit: Annotated[int, msgspec.Meta(ge=1, description="Number of lines; default 2000")] = 2000


@tool("Read", effects=lambda args: Effects(args.file_path, reads=[args.file_path]))
async def read(args: Arguments, context: Context) -> str:
    """Reads a text file, notebook, image or PDF. A line's leading number and tab are not part of the file."""
    return await asyncio.to_thread(_read, args, context)


def _read(args: Arguments, context: Context) -> str:
    path = context.view.resolve(args.file_path)
    if attached := _attach(path, context):
        return attached
    text = read_or_suggest(context.view, path)
    if path.suffix.lower() == ".ipynb" and (shown := _as_cells(text)):
        return _page(split_lines(shown), args, context, lambda lines, _: "".join(lines).rstrip("\n"))[0]
    page, rows = _page(split_lines(text), args, context, numbered)
    if len(page) <= DEFAULT_LIMIT:  # or else the model gets only part of it
        context.seen[path] = after_reading(context.seen.get(path), text, rows)
    return page


def _page(
    lines: list[str], args: Arguments, context: Context, show: Callable[[list[str], int], str]
) -> tuple[str, range]:
    start = max(args.offset - 1, 0)
    if start and start >= len(lines):
        raise Refusal(f"{args.file_path} has only {count_of(len(lines), 'line')}.")
    stop = min(start + args.limit, len(lines))
    page = show(lines[start:stop], start + 1) if lines else "The file is empty."
    if stop < len(lines):
        page += "\n" + context.note_omission(f"[{len(lines)} lines in all. For more, use offset {stop + 1}.]")
    return page, range(start, stop)


def _attach(path: Path, context: Context) -> str | None:
    view = context.view
    if path in view.draft or not path.is_file():
        return None
    with open(path, "rb") as file:
        kind = media_type(head := file.read(2048))
        if kind is None:
            return None
        name = view.workspace.name(path)
        if kind.startswith("video/"):
            raise Refusal(f"{name} is a video, which Read cannot show. The user can attach it as @{name}.")
        data = head + file.read(LARGEST_ATTACHMENT)
    if len(data) > LARGEST_ATTACHMENT:
        raise Refusal(f"{name} is over the limit of {LARGEST_ATTACHMENT >> 20} MB. Shrink it or split it.")
    context.attachments.append(Attachment(name, kind, data))
    return f"{name} is attached ({kind}, {len(data):,} bytes)."


def _as_cells(text: str) -> str | None:
    """None for a damaged notebook, which is shown as text so that it can be repaired."""
    from lsp_agent.text.notebook import cells

    try:
        found = cells(text)
    except Refusal:
        return None
    shown = [f"A notebook of {count_of(len(found), 'cell')}. Change it with NotebookEdit."]
    for cell in found:
        shown.append(f'<cell id="{cell.id}" type="{cell.type}">\n{cell.source}\n</cell>')
        if cell.outputs:
            shown.append(f"<output>\n{cell.outputs}\n</output>")
    return "\n".join(shown)
