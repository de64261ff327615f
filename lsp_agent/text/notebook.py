"""A Jupyter notebook's text as cells, and edits to them that leave the rest of the text as it was."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import count
from typing import Any, NamedTuple

from lsp_agent.errors import Refusal
from lsp_agent.text.lines import split_lines
from lsp_agent.text.notebook_json import Container, Style, character_offsets

_LONGEST_OUTPUT = 2000
# What an empty file stands for: that is how some editors make a new notebook.
EMPTY = json.dumps({"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}, indent=1) + "\n"
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class Cell(NamedTuple):
    """One cell of a notebook, with its outputs as text."""

    id: str  # `cell-N`, from 0, where the notebook has no ids
    type: str
    source: str
    outputs: str = ""


def cells(text: str) -> list[Cell]:
    """Returns the cells of a notebook. Refuses one that is not valid."""
    try:
        notebook = json.loads(text.strip() or EMPTY)
        if notebook["nbformat"] != 4:
            raise Refusal("Only notebooks of format 4 are supported. `jupyter nbconvert --to notebook` converts one.")
        if not isinstance(notebook["cells"], list):
            raise TypeError("its cells are not a list")
        return [
            Cell(str(cell.get("id", f"cell-{at}")), str(cell["cell_type"]), "".join(cell["source"]), _outputs(cell))
            for at, cell in enumerate(notebook["cells"])
        ]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise Refusal(f"This is not a valid notebook ({cause}). Repair its JSON with Edit.") from error


def language_of_kernel(text: str) -> str:
    """Returns the notebook's language in lower case, or nothing if it does not say."""
    with suppress(AttributeError):
        metadata = json.loads(text.strip() or EMPTY).get("metadata", {})
        name = metadata.get("language_info", {}).get("name") or metadata.get("kernelspec", {}).get("language")
        return str(name or "").lower()
    return ""


def source_offsets(text: str) -> Iterator[list[int]]:
    """Returns where in `text` each character of each cell's source is, and where each source ends."""
    if text.strip():
        top = Container.of(text)
        start, end = top.span_of("cells")
        array = Container.of(text[start:end])
        for (at, _), cell in zip(array.spans, array.parts, strict=True):
            begin, stop = Container.of(cell).span_of("source")
            yield [start + at + begin + offset for offset in character_offsets(cell[begin:stop])]


def position_of(text: str, id: str) -> int:
    """Returns the index of the cell with this id."""
    ids = [cell.id for cell in cells(text)]
    places = [at for at, each in enumerate(ids) if each == id]
    places = places or [at for at in range(len(ids)) if id in (f"cell-{at}", str(at))]
    if not places:
        raise Refusal(f"No cell has the id `{id}`. Read the notebook to see its ids.")
    if len(places) > 1:
        raise Refusal(f"Several cells have the id `{id}`. Name one of {', '.join(f'cell-{at}' for at in places)}.")
    return places[0]


def replace_cell(text: str, at: int, source: str, type: str | None = None) -> str:
    """Returns the notebook with a new source, and perhaps a new type, for the cell at index `at`."""
    notebook = _Notebook(text)
    parts = notebook.array.parts
    parts[at] = notebook.changed(at, type or notebook.cells[at].type, source)
    return notebook.holding(parts)


def insert_cell(text: str, at: int, type: str, source: str) -> str:
    """Returns the notebook with a new cell at index `at`."""
    notebook = _Notebook(text)
    parts = notebook.array.parts
    parts.insert(at, notebook.new(type, source, seed=text + source))
    return notebook.holding(parts)


def delete_cell(text: str, at: int) -> str:
    """Returns the notebook without the cell at index `at`."""
    notebook = _Notebook(text)
    parts = notebook.array.parts
    del parts[at]
    return notebook.holding(parts)


def with_cells(text: str, wanted: Sequence[tuple[str, str]]) -> str:
    """Returns the notebook with these (type, source) cells.

    One that was kept, moved or edited keeps its id and outputs.
    """
    notebook = _Notebook(text)
    origins = cell_origins(
        [(cell.type, cell.source) for cell in notebook.cells], [(kind, body) for kind, body in wanted]
    )
    seed = "".join(cell.id for cell in notebook.cells)  # so that typing in a new cell does not change its id
    return notebook.holding(
        [
            notebook.changed(origins[at], *cell) if at in origins else notebook.new(*cell, seed)
            for at, cell in enumerate(wanted)
        ]
    )


def cell_origins(old: list[tuple[str, str]], new: list[tuple[str, str]]) -> dict[int, int]:
    """Maps each new cell to the old one that it came from."""
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    origins = {to + n: at + n for step, at, end, to, _ in steps if step == "equal" for n in range(end - at)}
    unused = set(range(len(old))) - set(origins.values())

    def pair(to: int, at: int) -> None:
        if to not in origins and at in unused:
            origins[to] = at
            unused.remove(at)

    for to in (to for to in range(len(new)) if to not in origins):
        for at in sorted(at for at in unused if old[at] == new[to]):
            pair(to, at)
    for _, start, end, new_start, new_end in steps:
        before = [at for at in range(start, end) if at in unused]
        after = [to for to in range(new_start, new_end) if to not in origins]
        if len(before) == len(after):
            pairs = list(zip(after, before, strict=True))
        else:
            likeness = {(to, at): _likeness(old[at][1], new[to][1]) for to in after for at in before}
            pairs = sorted(filter(likeness.__getitem__, likeness), key=likeness.__getitem__, reverse=True)
        for to, at in pairs:
            if old[at][0] == new[to][0] or old[at][1] == new[to][1]:
                pair(to, at)
    return origins


def _likeness(one: str, other: str) -> float:
    words, other_words = set(re.findall(r"\w+", one)), set(re.findall(r"\w+", other))
    return len(words & other_words) / (len(words | other_words) or 1)


class _Notebook:
    """Makes the JSON of cells in one notebook's style."""

    def __init__(self, text: str) -> None:
        self._text, self.cells = text, cells(text)
        self._top = Container.of(text if text.strip() else EMPTY)
        self._style = Style.of(self._top)
        members = self._top.members
        self.array = Container.of(members["cells"])
        minor = members.get("nbformat_minor", "")
        self._has_ids = minor.isdigit() and int(minor) >= 5
        self._ids = {cell.id for cell in self.cells}

    def holding(self, parts: list[str]) -> str:
        if parts == self.array.parts:
            return self._text
        return self._top.with_member("cells", self._style.array(parts, 1, self.array))

    def changed(self, at: int, type: str, source: str) -> str:
        old, text = self.cells[at], self.array.text[slice(*self.array.spans[at])]
        if source != old.source:
            cell = Container.of(text)
            text = cell.with_member("source", self._source(source, cell.members["source"]))
        return text if type == old.type else self._typed(Container.of(text).members, type)

    def new(self, type: str, source: str, seed: str) -> str:
        members = {"metadata": "{}", "source": self._source(source, "[]")}
        if self._has_ids:
            ids = (hashlib.sha256(f"{n}{seed}".encode("utf-8", "replace")).hexdigest()[:8] for n in count())
            self._ids.add(id := next(id for id in ids if id not in self._ids))
            members["id"] = self._style.string(id)
        return self._typed(members, type)

    def _typed(self, members: dict[str, str], type: str) -> str:
        own = {"execution_count": "null", "outputs": "[]"} if type == "code" else {}
        foreign = ("attachments",) if type == "code" else ("execution_count", "outputs")
        items = [
            item for item in {**members, **own, "cell_type": self._style.string(type)}.items() if item[0] not in foreign
        ]
        return self._style.object(
            dict(sorted(items) if list(members) == sorted(members) or "cell_type" not in members else items), 2
        )

    def _source(self, source: str, old: str) -> str:
        if not old.startswith("["):
            return self._style.string(source)
        lines = Container.of(old)
        spelled = {json.loads(part): part for part in lines.parts}
        return self._style.array(
            [spelled.get(line) or self._style.string(line) for line in split_lines(source)], 3, lines
        )


def _outputs(cell: dict[str, Any]) -> str:
    text = _COLOUR.sub("", "\n".join(_output(output).rstrip("\n") for output in cell.get("outputs") or ()))
    if len(text) <= _LONGEST_OUTPUT:
        return text
    half = _LONGEST_OUTPUT // 2
    return f"{text[:half]}\n[{len(text) - 2 * half} characters left out]\n{text[-half:]}"


def _output(output: dict[str, Any]) -> str:
    if output.get("output_type") == "error":
        return "\n".join(output.get("traceback") or ()) or f"{output.get('ename')}: {output.get('evalue')}"
    data = output.get("data", {})
    others = [f"[{kind}]" for kind in data if kind.startswith("image/") or "text/plain" not in data]
    return " ".join(filter(None, ["".join(output.get("text") or data.get("text/plain", "")), *others]))
