"""Checks that what a vendor sent is whole, and is what its file's name says."""

import io
import re
import struct

from PIL import Image

from lsp_agent.errors import Refusal

IMAGE_FORMATS = {"png": "PNG", "jpg": "JPEG", "jpeg": "JPEG", "webp": "WEBP"}
_AUDIO = {
    "mp3": rb"ID3.|\xff[\xe0-\xff].",
    "wav": rb"RIFF.{4}WAVE.{0,4096}?data.{5}",
    "opus": rb"OggS.{24}OpusHead",
    "pcm": rb"..",
}


def open_image(data: bytes, name: str) -> Image.Image:
    """Decodes a PNG, JPEG or WebP image. Raises `Refusal` if it is damaged or of another kind."""
    try:
        image = Image.open(io.BytesIO(data), formats=list(IMAGE_FORMATS.values()))
        image.load()
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        raise Refusal(f"{name} is not a whole PNG, JPEG or WebP image.") from None
    return image


def image_as(data: bytes, extension: str) -> tuple[bytes, tuple[int, int]]:
    """Returns an image in the format of `extension`, and its size.

    It is converted only if it came in another format, since that drops the vendor's provenance marks.
    """
    image, wanted = open_image(data, "What came back"), IMAGE_FORMATS[extension]
    if image.format != wanted:
        keeps_alpha = image.has_transparency_data and wanted != "JPEG"
        image.convert("RGBA" if keeps_alpha else "RGB").save(converted := io.BytesIO(), wanted, quality=95)
        data = converted.getvalue()
    return data, image.size


def is_whole_mp4(data: bytes) -> bool:
    """Whether an MP4 file is complete: its boxes fill it exactly, and hold both the index and the frames."""
    position, boxes = 0, set()
    while position + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, position)
        size = int.from_bytes(data[position + 8 : position + 16]) if size == 1 else size or len(data) - position
        if size < 8:
            return False
        position += size
        boxes.add(kind)
    return position == len(data) and boxes >= {b"ftyp", b"moov", b"mdat"}


def audio_as(data: bytes, extension: str) -> bytes:
    """Returns audio that is checked to be in the format of `extension`, with a WAV header's lengths filled in."""
    head = re.match(_AUDIO[extension], data, re.DOTALL)
    if not head or (extension == "pcm" and len(data) % 2):
        raise Refusal(f"What came back is not {extension} audio, so nothing was saved.")
    if extension != "wav":
        return data
    start = head.end() - 1  # of the samples
    if 0 < int.from_bytes(data[start - 4 : start], "little") <= len(data) - start:
        return data
    # A streamed header was written before the length was known.
    whole, samples = struct.pack("<I", len(data) - 8), struct.pack("<I", len(data) - start)
    return data[:4] + whole + data[8 : start - 4] + samples + data[start:]
