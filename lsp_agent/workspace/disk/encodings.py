"""Refuses an edit that would garble a file in an encoding other than Unicode's.

Such a file is read as UTF-8, with its other bytes kept as they are. That is safe for edits of ASCII, except where the
file only says what it is in, and where an ASCII byte is the second half of a character.
"""

import codecs
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

from lsp_agent.errors import Refusal
from lsp_agent.workspace.disk.files import adds_non_ascii, has_foreign_bytes

_HEAD = 4096
_NAME = r"""["']?([-\w.]+)"""
_IN_ANY_FILE = (
    rf"\A(?:.*\n)?[ \t]*(?:#|//|/\*|;|%|--|\"|!).*?coding[:=][ \t]*{_NAME}",  # Python, Ruby, Emacs and Vim
    rf"\A\s*<\?xml[^>]*\sencoding\s*=\s*{_NAME}",
    rf"\A@charset\s+{_NAME}",
)
_BY_SUFFIX = {
    r"[xs]?html?|php|jsp|aspx?|erb|j2|jinja2?|twig": rf"(?i)<(?:meta\s|%@)[^>]*(?:charset|pageEncoding)\s*=\s*{_NAME}",
    r"pot?": rf'(?m)^"Content-Type:.*charset={_NAME}',
    r"tex|sty|cls": r"(?m)^[ \t]*\\usepackage\[(\w+)\]\{inputenc\}",
}
_DOUBLE_BYTE = {"cp932": "Shift-JIS", "gb18030": "GBK", "cp950": "Big5", "cp949": "Korean UHC"}


def require_encoding_kept(path: Path, old: str, new: str) -> None:
    """Raises `Refusal` if storing `new` in place of `old` would give the file characters that nobody wrote."""
    if has_foreign_bytes(old) or "\x1b$B" in old:
        _require_whole_characters(path.name, old, new)
    # A file that already holds UTF-8 is in it, whatever it says.
    if old.isascii() and adds_non_ascii(old, new) and (encoding := _declared(path, new)):
        raise Refusal(
            f"{path.name} is declared to be in {encoding}, so only ASCII can be added to it. "
            "Use escapes, or first change the declaration to UTF-8."
        )


def _declared(path: Path, text: str) -> str | None:
    """The encoding that the text or an `.editorconfig` gives the file, unless it is one of Unicode's."""
    own = [pattern for suffixes, pattern in _BY_SUFFIX.items() if re.fullmatch(suffixes, path.suffix[1:].lower())]
    matches = (re.search(pattern, text[:_HEAD]) for pattern in (*_IN_ANY_FILE, *own))
    if name := next((found[1] for found in matches if found), None):
        with suppress(LookupError):
            name = re.sub(r"-(?:unix|dos|mac)$", "", name)  # Emacs appends the line ending
            codec = codecs.lookup(re.sub(r"(?i)^windows-31j$|^x-sjis$", "cp932", name)).name
            "a".encode(codec)  # raises for a codec that is not for text, such as base64
            return None if codec.startswith("utf") else name
    return "ISO-2022-JP" if "\x1b$B" in text else _configured(path)


def _configured(path: Path) -> str | None:
    if not any((folder / ".editorconfig").is_file() for folder in path.parents):
        return None
    import editorconfig

    with suppress(editorconfig.EditorConfigError, UnicodeError, OSError):
        if editorconfig.get_properties(str(path)).get("charset") == "latin1":
            return "latin1 by .editorconfig"
    return None


def _require_whole_characters(name: str, old: str, new: str) -> None:
    """Under each encoding that the file could be in, the edit may remove wide characters but not make any."""
    before, after = (text.encode("utf-8", "surrogateescape") for text in (old, new))
    candidates = _DOUBLE_BYTE if has_foreign_bytes(old) else {"iso2022_jp": "ISO-2022-JP"}
    for codec, label in candidates.items():
        had = _wide_characters(before, codec)
        fits = had["\ufffd"] * 100 <= had.total()
        if fits and not adds_non_ascii(old, new) and _wide_characters(after, codec) - had:
            raise Refusal(
                f"{name} is not UTF-8 and may be {label}, where a byte that looks like ASCII can be half of a "
                "character. This edit would change such a byte. Quote more text, and none that directly follows \ufffd."
            )


def _wide_characters(data: bytes, codec: str) -> Counter[str]:
    return Counter(re.sub(r"[\0-\x7f]+", "", data.decode(codec, "replace")))
