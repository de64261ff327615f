"""Masks known secret values in text that is bound for a model or a journal."""

import asyncio
import base64
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, quote_plus

from lsp_agent.permissions.ordinary_words import may_be_a_word, ordinary_words
from lsp_agent.permissions.secret_files import is_secret
from lsp_agent.permissions.secret_search import SecretSearch, values_in
from lsp_agent.permissions.secret_values import KEY_BEGINS, secrets_of
from lsp_agent.workspace.workspace import Workspace

MASK = "[masked" + " secret]"  # in two pieces, so that this file can be edited too
_HELD = "\0\0mask\0"  # stands for a mask meanwhile, since no value can match inside it
_SHORTEST_PIECE = 6
_BEFORE_A_PASSWORD = r"""(?i:pass|pwd|secret|token|key)\w{0,30}["']?[ \t]*[=:][ \t]*["']?|://[^\s/:@]{0,100}:"""
_CUT = re.compile(r"…|\n[\[\]]…")  # how we mark one, read forwards or backwards
# Letters and digits, or both cases, that take turns. It reads the same backwards.
_LOOKS_RANDOM = re.compile(r"\d[A-Za-z]+\d+[A-Za-z]|[A-Za-z]\d+[A-Za-z]+\d|[a-z][A-Z]{2,}[a-z]{1,2}[A-Z]{2,}[a-z]")
_KEY_LINE = re.compile(r"(?<![A-Za-z0-9+/=\\])[A-Za-z0-9+/]{4,}={0,2}(?=(?:\\[nr]|[\s\"'`,+;\\])*$)")
_KEY_TAIL = re.compile(r"(?:(?<=\\n)|(?<= ))[A-Za-z0-9+/]+={0,2}(?=(?:\\[nr]| )*-----END )")
_KEY_TEXT = re.compile(r"(?:(?<=\\n)|(?<![A-Za-z0-9+/\\]))[A-Za-z0-9+/]{40,}={0,2}")


class Secrets:
    """Learns a workspace's secret values, and masks them."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._search = SecretSearch()
        self._searching: asyncio.Future[None] | None = None
        self._buffers: dict[Path, str] = {}
        self._values: set[str] = set()  # never forgotten: an old value may still be valid, or in a log
        self._unsorted: set[str] = set()  # values that may yet turn out to be ordinary words of the project
        self._ordinary: set[str] = set()
        self._spellings: list[str] = []
        for name, value in os.environ.items():
            self._learn(set(secrets_of(name, value, by_look=False)))

    async def close(self) -> None:
        """Stops the search for secret files."""
        self._search.stop()
        if self._searching:
            await self._searching

    def known(self, value: str) -> None:
        """Adds a secret that came from elsewhere, such as a provider's key."""
        self._learn(set(secrets_of("secret", value)))

    def holds_mask(self, text: str) -> bool:
        """Whether `text` has a mask in it, and so must not be written."""
        return MASK in text

    def loses_any(self, old: str, new: str) -> bool:
        """Whether replacing `old` with `new` would drop a secret."""
        return any(value in old and value not in new for value in self._spellings)

    def as_in(self, text: str, quoted: str) -> set[str]:
        """Returns the parts of `text` that a model, which sees masks, would quote so."""
        values = "|".join(re.escape(value) for value in self._spellings if value in text)
        return set(re.findall(f"(?:{values})".join(map(re.escape, quoted.split(MASK))), text)) if values else set()

    def mask_known(self, text: str) -> str:
        """Masks the values that are known so far. It is for output as it arrives, which cannot wait for a search."""
        return _masked(_without_passwords(text, self._ordinary), self._spellings)

    async def mask(self, text: str, *, prompt: bool = False) -> str:
        """Masks every secret. For a user's own words, `prompt` skips the wait for a large workspace's deep folders."""
        if not text:
            return text
        await self._refresh(text, patient=not prompt)
        if len(text) * len(self._spellings) > 5_000_000:
            return await asyncio.to_thread(self.mask_known, text)
        return self.mask_known(text)

    async def _refresh(self, text: str, patient: bool) -> None:
        search, roots = self._search, self._workspace.granted
        if self._searching is None or self._searching.done():
            self._searching = None
            if not search.advance(roots):
                self._searching = asyncio.ensure_future(asyncio.to_thread(search.finish))
        if self._searching and patient:
            await asyncio.shield(self._searching)
        self._learn(search.read_files(roots, mentioned_in=text))
        for path, buffer in self._workspace.buffers.items():
            if self._buffers.get(path) is not buffer:
                self._buffers[path] = buffer
                self._learn(values_in(buffer) if is_secret(path) else set())
        if unsorted := set(self._unsorted):
            self._ordinary |= await asyncio.to_thread(ordinary_words, unsorted, roots)
            self._unsorted -= unsorted
            self._spell()

    def _learn(self, values: set[str]) -> None:
        if not values <= self._values:
            self._unsorted |= set(filter(may_be_a_word, values - self._values))
            self._values |= values
            self._spell()

    def _spell(self) -> None:
        values = self._values - self._ordinary
        spellings = {spelling for value in values for spelling in _spellings_of(value)}
        self._spellings = sorted(spellings, key=len, reverse=True)


def _spellings_of(value: str) -> Iterator[str]:
    """Yields a value as it is, and as JSON, a URL, hex or base64 has it."""
    data = value.encode("utf-8", "replace")
    yield from (value, json.dumps(value)[1:-1], quote(data, safe=""), quote_plus(data))
    for digits in (data.hex(), data.hex(" ")):
        yield from (digits, digits.upper())
    for skipped in range(3):  # base64 takes three bytes at a time, counted from wherever its input starts
        rest = data[skipped:]
        if len(whole := rest[: len(rest) // 3 * 3]) >= _SHORTEST_PIECE:
            yield base64.b64encode(whole).decode()


def _without_passwords(text: str, words: set[str]) -> str:
    """Masks an ordinary word only where it stands as a password: after such a key, or in an address."""
    for word in (word for word in words if word in text):
        text = re.sub(rf"({_BEFORE_A_PASSWORD}){re.escape(word)}(?![\w./-])", rf"\1{MASK}", text)
    return text


def _masked(text: str, values: list[str]) -> str:
    values = [value for value in values if value[:_SHORTEST_PIECE] in text or value[-_SHORTEST_PIECE:] in text]
    for value in values:
        text = text.replace(value, _HELD)
    for value in values:
        if value[:_SHORTEST_PIECE] in text:
            text = _without_starts(text, value, _HELD)
        if value[-_SHORTEST_PIECE:] in text:
            text = _without_starts(text[::-1], value[::-1], _HELD[::-1])[::-1]
    return (_without_keys(text) if "PRIVATE KEY" in text else text).replace(_HELD, MASK)


def _without_starts(text: str, value: str, mask: str) -> str:
    """Masks what a cut has left of `value`. A value may start with everyday words, which count only before a `…`."""
    kept, position, end = [], 0, 0
    while (start := text.find(value[:_SHORTEST_PIECE], end)) >= 0:
        piece = os.path.commonprefix([value, text[start : start + len(value)]])  # noqa: RUF071 (no paths)
        end = start + len(piece)
        if _CUT.match(text, end) or (_LOOKS_RANDOM.search(piece) and not text[end : end + 1].isalnum()):
            kept.append(text[position:start])
            position = end
    return mask.join([*kept, text[position:]])


def _without_keys(text: str) -> str:
    """Masks the body of each private key, and keeps what Read or grep puts before its lines."""
    lines, inside = text.split("\n"), False
    for number, line in enumerate(lines):
        if begins := KEY_BEGINS.search(line):
            rest = _KEY_TEXT.sub(MASK, line[begins.end() :])
            lines[number] = line[: begins.end()] + (_KEY_TAIL.sub(MASK, rest) if MASK in rest else rest)
            inside = "-----END " not in line[begins.end() :]
        elif inside:
            body = _KEY_TEXT.search(line) or "\0" in line
            last = "-----END " in "".join(lines[number + 1 : number + 2]) and MASK in lines[number - 1]
            if body or last:
                lines[number] = (_KEY_TEXT if body else _KEY_LINE).sub(MASK, line)
            inside = "-----END " not in line and bool(body or last or re.search(r"^[^a-z]*$|-(?:Type|Info): ", line))
    return "\n".join(lines)
