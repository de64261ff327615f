"""Edits a notebook's JSON as text, so that whatever is not changed keeps its bytes."""

import json
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from lsp_agent.text.lines import newline_of

_DECODER = json.JSONDecoder()
_PUNCTUATION = re.compile(r"[\s,:]*")
_CHARACTER = re.compile(r"\\ud[89ab]..\\ud[c-f]..|\\u....|\\.|.", re.IGNORECASE)
_ESCAPED_LETTER = re.compile(r"(?<!\\)(?:\\\\)*\\u(?!00[0-7])")


class Container(NamedTuple):
    """An array or an object in valid JSON. An object's parts are its keys and values in turn."""

    text: str
    spans: list[tuple[int, int]]

    @classmethod
    def of(cls, text: str) -> "Container":
        """Finds the parts of the array or object that `text` holds."""
        spans = []
        end = len(text) - len(text.lstrip()) + 1
        while (gap := _PUNCTUATION.match(text, end)) and text[gap.end()] not in "]}":
            end = _DECODER.raw_decode(text, gap.end())[1]
            spans.append((gap.end(), end))
        return cls(text, spans)

    @property
    def parts(self) -> list[str]:
        """The JSON of each part."""
        return [self.text[start:end] for start, end in self.spans]

    @property
    def members(self) -> dict[str, str]:
        """The JSON of each of an object's values, by key."""
        parts = self.parts
        return dict(zip(map(json.loads, parts[::2]), parts[1::2], strict=True))

    def span_of(self, key: str) -> tuple[int, int]:
        """Returns where a key's value starts and ends."""
        return dict(zip(map(json.loads, self.parts[::2]), self.spans[1::2], strict=True))[key]

    def with_member(self, key: str, value: str) -> str:
        """Returns the object's text with other JSON for a key's value."""
        start, end = self.span_of(key)
        return self.text[:start] + value + self.text[end:]


def character_offsets(text: str) -> list[int]:
    """Returns where each character of a string, or of an array of strings, is spelled; and then where the last one
    ends.
    """
    spans = Container.of(text).spans if text.startswith("[") else [(0, len(text))]
    found = [letter.span() for start, end in spans for letter in _CHARACTER.finditer(text, start + 1, end - 1)]
    return [*(start for start, _ in found), found[-1][1] if found else 0]


class Style(NamedTuple):
    """How the program that saved a notebook lays out JSON."""

    newline: str  # empty if it is all on one line
    indent: str
    colon: str
    escapes: bool  # whether letters outside ASCII are escaped

    @classmethod
    def of(cls, notebook: Container) -> "Style":
        """Returns the style in which a notebook is written."""
        text, (key, value, *_) = notebook
        lead = text[text.index("{") + 1 : key[0]]
        newline = newline_of(lead) if lead.strip(" \t") else ""
        escapes = text.isascii() and "\\u" in text and _ESCAPED_LETTER.search(text) is not None
        return cls(newline, lead.lstrip("\r\n") if newline else "", text[key[1] : value[0]], escapes)

    def string(self, value: str) -> str:
        """Returns the JSON of a string."""
        return json.dumps(value, ensure_ascii=self.escapes)

    def array(self, items: Sequence[str], depth: int, like: Container | None = None) -> str:
        """Returns the JSON of an array. It keeps the spacing of `like`, the one that it replaces."""
        if not (like and like.spans and items):
            return f"[{self._inside(items, depth)}]"
        text, spans = like
        gaps = [text[before[1] : after[0]] for before, after in pairwise(spans)]
        lead = text[1 : spans[0][0]]
        gaps += [gaps[-1] if gaps else "," + (lead or self._space)] * (len(items) - len(spans))
        rest = "".join(gap + item for gap, item in zip(gaps, items[1:], strict=False))
        return f"[{lead}{items[0]}{rest}{text[spans[-1][1] :]}"

    def object(self, members: dict[str, str], depth: int) -> str:
        """Returns the JSON of an object, from that of its values."""
        return (
            "{" + self._inside([self.string(key) + self.colon + value for key, value in members.items()], depth) + "}"
        )

    @property
    def _space(self) -> str:
        return " " if self.colon.endswith(" ") else ""

    def _inside(self, items: Sequence[str], depth: int) -> str:
        if not (self.newline and items):
            return f",{self._space}".join(items)
        lead = self.newline + self.indent * (depth + 1)
        return lead + f",{lead}".join(items) + self.newline + self.indent * depth
