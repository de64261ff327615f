"""Scales images down to what providers take."""

import functools
import io

from msgspec.structs import replace

from lsp_agent.models.messages import Attachment

LONGEST_SIDE = 2000  # in pixels; Anthropic's limit once a request holds over 20 images
_LARGEST = 3_750_000  # in bytes; Anthropic's 5 MB counts them in base64


@functools.lru_cache(maxsize=32)
def fitted(attachment: Attachment, side: int) -> Attachment:
    """Returns the image with no side over `side` pixels. What fits already, or cannot be decoded, is left as it is."""
    if not attachment.media_type.startswith("image/"):
        return attachment
    from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(attachment.data)) as original:
            if max(original.size) <= side and len(attachment.data) <= _LARGEST:
                return attachment
            image = ImageOps.exif_transpose(original).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return attachment
    image.thumbnail((side, side))
    if attachment.media_type != "image/jpeg":  # a screenshot's text stays sharper in PNG
        image.save(png := io.BytesIO(), "PNG")
        if png.tell() <= _LARGEST:
            return replace(attachment, media_type="image/png", data=png.getvalue())
    opaque = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    opaque.save(jpeg := io.BytesIO(), "JPEG", quality=85)
    return replace(attachment, media_type="image/jpeg", data=jpeg.getvalue())
