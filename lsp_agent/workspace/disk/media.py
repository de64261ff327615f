"""Recognises images, PDFs and videos by their first bytes, since a file's name can be wrong."""

import re

LARGEST_ATTACHMENT = 32 << 20

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a.{0,1024}?\x00",  # no text holds a NUL
    "image/webp": rb"RIFF.{4}WEBPVP8",
    "application/pdf": rb"(?:\xef\xbb\xbf)?\s{0,1024}%PDF-\d\.\d",
    "video/quicktime": rb"\x00.{3}(?:ftypqt  |moov|mdat|wide)",
    # HEIC, AVIF and M4A have the same container, under other brands.
    "video/mp4": rb"\x00.{3}ftyp(?:iso[m2-9]|mp4[12]|avc1|dash|M4V |MSNV|XAVC|mmp4)",
    "video/webm": rb"\x1a\x45\xdf\xa3.{0,64}?\x42\x82.{1,8}?webm",
}
_ANY_SIGNATURE = b"|".join(b"(%s)" % signature for signature in _SIGNATURES.values())


def media_type(data: bytes) -> str | None:
    """Returns the media type of an image, a PDF or a video, or None. The first 2 kB of `data` are enough."""
    found = re.match(_ANY_SIGNATURE, data, re.DOTALL)
    return list(_SIGNATURES)[found.lastindex - 1] if found and found.lastindex else None
