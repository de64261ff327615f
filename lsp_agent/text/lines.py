"""Lines as LSP counts them: they end at LF, CRLF or CR, and nowhere else."""

import io
import re
import sys

_OTHER_BREAKS = "\v\f\x1c\x1d\x1e\x85\u2028\u2029"
_LINE_END = re.compile(r"\r\n|\r|\n")


def split_lines(text: str) -> list[str]:
    """Returns the lines of `text` with their endings. `str.splitlines` would also split at form feeds and U+2028."""
    if not any(map(text.__contains__, _OTHER_BREAKS)):
        return text.splitlines(keepends=True)  # a `StringIO` is slower, and takes four bytes for each character
    return io.StringIO(text, newline="").readlines()


def is_minified(source: bytes | str) -> bool:
    """Whether this is a large file of very long lines, which is costly to parse and tells a reader nothing."""
    if len(source) <= 1 << 20:
        return False
    breaks = source.count("\n") if isinstance(source, str) else source.count(b"\n")
    return len(source) > 1000 * breaks


def bare(line: str) -> str:
    """Returns a line without its ending."""
    return line.rstrip("\r\n")


def ending(line: str) -> str:
    """Returns a line's ending, which the last line may lack."""
    return line[len(bare(line)) :]


def indent_of(line: str) -> str:
    """Returns the spaces and tabs that a line starts with."""
    return line[: len(line) - len(line.lstrip(" \t"))]


def newline_of(text: str) -> str:
    """Returns the first line ending in `text`, or else LF."""
    found = _LINE_END.search(text)
    return found[0] if found else "\n"


def to_lf(text: str) -> str:
    """Returns `text` with LF for every line ending."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def numbered(lines: list[str], first: int = 1) -> str:
    """Returns the lines, each after its number and a tab."""
    return "\n".join(f"{number}\t{bare(line)}" for number, line in enumerate(lines, first))


def well_formed(text: str) -> str:
    """Returns `text` as valid Unicode, for display: a byte that was not UTF-8 becomes U+FFFD."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def fenced(text: str, language: str = "") -> str:
    """Returns a Markdown code block that nothing in `text` can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{bare(text)}\n{fence}"


def count_of(number: int, noun: str) -> str:
    """Returns a number and its noun, such as `1 hunk` or `2 hunks`."""
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def shortened(text: str, limit: int, gap: str = "\n[…]\n") -> str:
    """Returns at most `limit` characters: the start, and the end, where errors and totals are."""
    if len(text) <= limit:
        return text
    room = max(limit - len(gap), 0)
    return text[: room - room // 4] + gap + text[len(text) - room // 4 :]


def clipped(text: str, most: int) -> str:
    """Returns the start of `text`. The `…` also tells masking that a secret may have been cut there."""
    return f"{text[:most]}…" if len(text) > most else text


def one_line(text: str, most: int = sys.maxsize) -> str:
    """Returns `text` with each run of white space as one space, cut to `most` characters."""
    return clipped(" ".join(text.split()), most)
