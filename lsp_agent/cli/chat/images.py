"""Shows images inline, by kitty's protocol, iTerm2's, or sixel."""

import base64
import io
import os
import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from lsp_agent.cli.chat.scrollback import Scrollback
from lsp_agent.cli.chat.tool_calls import Call
from lsp_agent.workspace.workspace import Workspace

if TYPE_CHECKING:
    from PIL.Image import Image

_IMAGE_NAME = re.compile(r"(?i)\.(?:png|jpe?g|gif|webp)\Z")
_MOST_FOR_A_CALL = 4
_CELL_WIDTH, _CELL_HEIGHT = 8, 16  # pixels, at the least
_MOST_COLUMNS, _MOST_ROWS = 80, 20
_KITTY_CHUNK = 4096
_SIXEL_COLOURS = 128


def show(scrollback: Scrollback, image: Path | bytes) -> None:
    """Prints an image. It does nothing for a file that is no image, or on a terminal that shows none."""
    if protocol := _protocol():
        size = min(scrollback.width, _MOST_COLUMNS) * _CELL_WIDTH, _MOST_ROWS * _CELL_HEIGHT
        scrollback.print_slow(partial(_encoded, image, size, protocol))


def show_named(scrollback: Scrollback, workspace: Workspace, call: Call) -> None:
    """Prints the image files that a call's subject or result names, unless they are many, as in a listing."""
    if not _protocol():
        return
    words = [word.strip("\"'`()[],.:;") for word in f"{call.subject} {call.output}".split()]
    names = [name for name in (call.subject, *call.output.splitlines(), *words) if _IMAGE_NAME.search(name)]
    paths = dict.fromkeys(workspace.resolve(name) for name in names if "\0" not in name)
    files = [path for path in paths if os.path.isfile(path)]
    for path in files if len(files) <= _MOST_FOR_A_CALL else ():
        show(scrollback, path)


def _protocol() -> str | None:
    term, program = os.environ.get("TERM", ""), os.environ.get("TERM_PROGRAM", "")
    if term.startswith(("tmux", "screen")) or "TMUX" in os.environ:  # the variables below describe the outer terminal
        return None
    if term in ("xterm-kitty", "xterm-ghostty"):
        return "kitty"
    if program in ("iTerm.app", "WezTerm", "mintty") or os.environ.get("LC_TERMINAL") == "iTerm2":
        return "iterm"
    return "sixel" if term.startswith(("foot", "mlterm", "contour")) or "sixel" in term else None


def _encoded(source: Path | bytes, size: tuple[int, int], protocol: str) -> str:
    from PIL import Image, ImageOps

    try:
        with Image.open(
            io.BytesIO(source) if isinstance(source, bytes) else source, formats=("PNG", "JPEG", "GIF", "WEBP")
        ) as file:
            file.thumbnail(size)
            image = ImageOps.exif_transpose(file).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return ""
    if protocol == "sixel":
        return _sixel(Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")) + "\n"
    image.save(png := io.BytesIO(), "PNG")
    data = base64.b64encode(png.getvalue()).decode()
    return (_kitty(data) if protocol == "kitty" else f"\x1b]1337;File=inline=1;size={png.tell()}:{data}\a") + "\n"


def _kitty(data: str) -> str:
    """`q=2` keeps the terminal from replying, which would look like typing."""
    chunks = [data[at : at + _KITTY_CHUNK] for at in range(0, len(data), _KITTY_CHUNK)]
    heads = [f"q=2,m={int(at < len(chunks) - 1)}" for at in range(len(chunks))]
    heads[0] = f"a=T,f=100,{heads[0]}"
    return "".join(f"\x1b_G{head};{chunk}\x1b\\" for head, chunk in zip(heads, chunks, strict=True))


def _sixel(image: "Image") -> str:
    """Each band of six rows is drawn once for each of its colours, with one character for a column."""
    indexed = image.quantize(_SIXEL_COLOURS)
    (width, height), pixels = indexed.size, indexed.tobytes()
    percents = [round(value * 100 / 255) for value in indexed.getpalette() or ()]
    palette = "".join("#{};2;{};{};{}".format(i, *percents[3 * i : 3 * i + 3]) for i in sorted(set(pixels)))
    bands = []
    for top in range(0, height, 6):
        layers: dict[int, bytearray] = {}
        for at, colour in enumerate(pixels[top * width : (top + 6) * width]):
            if colour not in layers:
                layers[colour] = bytearray(b"?" * width)
            layers[colour][at % width] += 1 << at // width
        bands.append("$".join(f"#{colour}{_runs(layer.decode().rstrip('?'))}" for colour, layer in layers.items()))
    return f'\x1bPq"1;1;{width};{height}{palette}{"-".join(bands)}\x1b\\'


def _runs(columns: str) -> str:
    return re.sub(r"(.)\1{3,}", lambda run: f"!{len(run[0])}{run[1]}", columns)
