"""Finds secret values in text: whole or in part, and plain or encoded."""

import base64
import json
import re
import sys
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import islice
from urllib.parse import quote, quote_plus

_RUN = 6  # a part is found by its runs of this many characters
_STEP = 3  # so that each part of `_RANDOM_PART` characters has a run that is looked up
# How long a part must be to count. A short one that is made of words may be everyday text.
_RANDOM_PART, _WORDY_PART = 8, 20
_MOST_RUNS = 200_000  # enough for 5,000 keys
_WORD = re.compile(r"(?<![^\W_])(?:(?:[A-Za-z][a-z]+(?:[A-Z][a-z]{2,})*|[A-Z]{2,})\d{0,4}|\d{1,5})(?![^\W_])", re.ASCII)
_ONE_WORD = re.compile(r"[\W_]*(?:[A-Z]?[a-z]+|[A-Z]+|\d+)[\W_]*")
_NO_PART = sys.maxsize
_CUT = re.compile(r"(?:\n\[)?…(?:\]\n)?")  # how we mark text that was left out


class Spellings:
    """The ways in which some secret values may be written."""

    def __init__(self, values: Collection[str]) -> None:
        self._values = sorted(values, key=len)
        self._encoded = {
            spelling: needed for value in self._values for spelling, needed in _encodings(value) if spelling != value
        }

    def __len__(self) -> int:
        return len(self._values) + len(self._encoded)

    def spans_in(self, text: str) -> list[tuple[int, int]]:
        """Returns where each secret, or a telling part of one, starts and ends. They may overlap."""
        spans = [
            found.span()
            for spelling in (*self._values, *self._encoded)
            if spelling in text
            for found in re.finditer(re.escape(spelling), text)
        ]
        return [*spans, *self._parts(text, spans)] if self._values else []

    def _parts(self, text: str, whole: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
        text, runs, end = _blanked(text, whole), self._runs, 0
        cuts = {at for found in _CUT.finditer(text) for at in found.span()} if "…" in text else set()
        beside_cuts = [at for cut in cuts for at in (max(cut - _RUN, 0), cut)]
        hits = [at for each in (range(0, len(text), _STEP), beside_cuts) for at in each if text[at : at + _RUN] in runs]
        for hit in sorted(hits):
            if hit + _RUN <= end:
                continue
            start, end = hit, hit + _RUN
            while start and text[start - 1 : start - 1 + _RUN] in runs:
                start -= 1
            while text[end + 1 - _RUN : end + 1] in runs:
                end += 1
            needed = min(runs[text[at : at + _RUN]] for at in range(start, end + 1 - _RUN))
            part = text[start:end]
            if (
                len(part) >= (max(needed, _WORDY_PART) if _ONE_WORD.fullmatch(part) else needed)
                or (end in cuts and any(value[:_RUN] in part for value in self._values))
                or (start in cuts and any(value[-_RUN:] in part for value in self._values))
            ):
                yield start, end

    @cached_property
    def _runs(self) -> dict[str, int]:
        """Each run of the spellings, with how long a part must be that holds it."""
        return dict(reversed(list(islice(self._each_run(), _MOST_RUNS))))  # the first mention of a run stands

    def _each_run(self) -> Iterator[tuple[str, int]]:
        for value in self._values:
            without_words = _blanked(value, [found.span() for found in _WORD.finditer(value)])
            for at in range(len(value) + 1 - _RUN):
                is_random = without_words.count("\n", at, at + _RUN) < _RUN // 2
                yield value[at : at + _RUN], _RANDOM_PART if is_random else _wordy_part_of(value)
        for spelling, needed in self._encoded.items():
            yield from ((spelling[at : at + _RUN], needed) for at in range(len(spelling) + 1 - _RUN))


def _wordy_part_of(value: str) -> int:
    """The words of a path or an address are no secret. An address's password is a value of its own."""
    return _NO_PART if "/" in value else _WORDY_PART


def _encodings(value: str) -> Iterator[tuple[str, int]]:
    """Yields a value as JSON, a URL, hex dumps and base64 have it, each with how long a part of that must be."""
    data = value.encode("utf-8", "replace")
    for escaped in (json.dumps(value)[1:-1], quote(data, safe=""), quote_plus(data)):
        yield escaped, _wordy_part_of(value)
    dumps = [data.hex(), data.hex().upper(), data.hex(" "), data.hex(" ").upper(), "   ".join(value)]  # the last: od -c
    for pairs in (data.hex(" ", -2).split(), data[1:].hex(" ", -2).split()):
        dumps += [" ".join(pairs), " ".join(pair[2:] + pair[:2] for pair in pairs)]  # xxd, and hexdump
    for dump in dumps:
        yield dump, _RANDOM_PART * len(dump) // len(data)
    for skipped in range(3):  # base64 takes three bytes at a time, counted from wherever its input starts
        rest = data[skipped:]
        if len(whole := rest[: len(rest) // 3 * 3]) >= _RUN:
            yield base64.b64encode(whole).decode(), _RANDOM_PART * 4 // 3


def _blanked(text: str, spans: list[tuple[int, int]]) -> str:
    """Overwrites some spans with line breaks, which no value holds."""
    kept, position = [], 0
    for start, end in sorted(spans):
        if end > position:
            kept += [text[position:start], "\n" * (end - max(start, position))]
            position = end
    return "".join([*kept, text[position:]])
