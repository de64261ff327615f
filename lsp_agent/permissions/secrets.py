"""Masks known secret values in text that is bound for a model or a journal."""

import asyncio
import os
import re
from pathlib import Path
from urllib.parse import quote

from lsp_agent.permissions.ordinary_words import may_be_a_word, ordinary_words
from lsp_agent.permissions.secret_files import is_secret
from lsp_agent.permissions.secret_search import SecretSearch, values_in
from lsp_agent.permissions.secret_spellings import Spellings
from lsp_agent.permissions.secret_values import KEY_BEGINS, is_distinctive, secrets_of
from lsp_agent.workspace.workspace import Workspace

MASK = "[masked" + " secret]"  # in two pieces, so that this file can be edited too
_COST_OF_PARTS = 50  # the search for parts takes about as long as this many searches for a whole value
_BEFORE_A_PASSWORD = r"""(?x:
    (?: (?i:passw|passphrase|pass(?![a-z])|pwd|secret|api_?key) | TOKEN | KEY ) \w{0,30}
    (?: [\\"'\]]{0,3} [ \t]* (?: :[ \t]*\w+[ \t]*= | =[>=]? | :[=-]? | > ) [ \t]* \\?["'`]? | ["'],[ \t]*["'] )
    | --pass\w*[ \t]+["']?
    | ://[^\s/:@]{0,100}:
)"""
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
        self._ordinary: set[str] = set()  # values that are masked only where they stand as a password
        self._spellings = Spellings(())
        self._ordinary_spellings: set[str] = set()  # the ordinary values, as they are and as a URL has them
        for name, value in os.environ.items():
            self._learn(set(secrets_of(name, value, by_look=False)))

    async def close(self) -> None:
        """Stops the search for secret files."""
        self._search.stop()
        if self._searching:
            await self._searching
        self._search.close()

    def known(self, value: str) -> None:
        """Adds a secret that came from elsewhere, such as a provider's key."""
        self._learn(set(secrets_of("secret", value)))

    def holds_mask(self, text: str) -> bool:
        """Whether `text` has a mask in it, and so must not be written."""
        return MASK in text

    def loses_any(self, old: str, new: str) -> bool:
        """Whether replacing `old` with `new` would drop a secret."""
        return any(old[start:end] not in new for start, end in self._spans_in(old))

    def as_in(self, text: str, quoted: str) -> set[str]:
        """Returns the parts of `text` that a model, which sees masks, would quote so."""
        values = "|".join({re.escape(text[start:end]) for start, end in self._spans_in(text)})
        return set(re.findall(f"(?:{values})".join(map(re.escape, quoted.split(MASK))), text)) if values else set()

    def mask_known(self, text: str) -> str:
        """Masks the values that are known so far. It is for output as it arrives, which cannot wait for a search."""
        kept, position = [], 0
        for start, end in self._spans_in(text):
            kept.append(text[position:start])
            position = end
        text = MASK.join([*kept, text[position:]])
        return _without_keys(text) if "PRIVATE KEY" in text else text

    async def mask(self, text: str) -> str:
        """Masks every secret, also those that were saved just now."""
        if not text:
            return text
        await self.refresh(text)
        if self._spellings and len(text) * (len(self._spellings) + _COST_OF_PARTS) > 5_000_000:
            return await asyncio.to_thread(self.mask_known, text)
        return self.mask_known(text)

    async def refresh(self, text: str = "") -> None:
        """Learns the values in the secret files that are new or have changed, and in those that `text` names."""
        search, roots = self._search, self._workspace.granted
        if self._searching:  # it may have passed a folder before a file was saved there
            await asyncio.shield(self._searching)
        if self._searching is None or self._searching.done():
            self._searching = None
            if not search.advance(roots):
                self._searching = asyncio.ensure_future(asyncio.to_thread(search.finish))
        if self._searching:
            await asyncio.shield(self._searching)
        self._learn(search.read_files(roots, mentioned_in=text))
        for path, buffer in self._workspace.buffers.items():
            if self._buffers.get(path) is not buffer:
                self._buffers[path] = buffer
                self._learn(values_in(buffer) if is_secret(path) else set())
        if unsorted := set(self._unsorted):
            self._ordinary.update(await asyncio.to_thread(ordinary_words, unsorted, roots))
            self._unsorted -= unsorted
            self._spell()

    def _spans_in(self, text: str) -> list[tuple[int, int]]:
        """Returns what to mask, in order and without overlaps."""
        spans, merged = self._spellings.spans_in(text), list[tuple[int, int]]()
        for word in (word for word in self._ordinary_spellings if word in text):
            as_a_password = rf"(?:{_BEFORE_A_PASSWORD})({re.escape(word)})(?![\w/(-]|\.\w)"
            spans += [found.span(1) for found in re.finditer(as_a_password, text)]
        for start, end in sorted(spans):
            if merged and start < merged[-1][1]:
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            else:
                merged.append((start, end))
        return merged

    def _learn(self, values: set[str]) -> None:
        if not values <= self._values:
            self._ordinary |= {value for value in values if not is_distinctive(value)}
            self._unsorted |= set(filter(may_be_a_word, values - self._values - self._ordinary))
            self._values |= values
            self._spell()

    def _spell(self) -> None:
        self._spellings = Spellings(self._values - self._ordinary)
        self._ordinary_spellings = self._ordinary | {quote(word, safe="", errors="replace") for word in self._ordinary}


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
