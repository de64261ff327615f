"""Shows a server a notebook as one Python file, and turns its answers back into places in the notebook's JSON.

LSP's notebook sync would take a request for each cell, and pyright does not have it.
"""

import json
import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from lsp_agent.errors import Refusal
from lsp_agent.text.lines import split_lines
from lsp_agent.text.notebook import Cell, cells, language_of_kernel, source_offsets
from lsp_agent.text.positions import column, width
from lsp_agent.workspace.disk.uris import path_of

Json = dict[str, Any]
_SUFFIX = ".cells.py"
_OTHER_LANGUAGE = re.compile(r"\s*%%(?!(?:time|timeit|capture|prun)\b)")
_TIMED = re.compile(r"^([ \t]*)(%time(?:it)?)(?= +(?!(?:for|while|with|if)\b)\w)", re.MULTILINE)
_CAPTURED = re.compile(r"\A(\s*)(%%capture(?: +--[\w-]+)* +(\w+))")
# A line of SQL in a string may well end in `= %s`.
_NO_CODE = r"""#.*|(?P<quotes>"{3}|'{3})(?s:\\.|[^\\])*?(?P=quotes)|(?P<quote>["'])(?:\\(?s:.)|[^\\\n])*?(?P=quote)"""
# `%magic`, `!command`, `name = !command`, `pip install` and `name?`. What stands in is IPython's `In`, of unknown type.
_MAGIC = re.compile(
    r"^([ \t]*(?:[\w, ]+= *)?)((?:%%?[a-zA-Z]|![^=\r\n]|(?:pip|conda|cd|ls) +[\w~/-])(?:\\\r?\n|[^\r\n])*"
    rf"|\?+[\w.]+|[\w.]+\?+(?=\s*$))|{_NO_CODE}",
    re.MULTILINE,
)
_FINE_IN_IPYTHON = re.compile(
    r'(Name |Undefined name |)[`"](display|get_ipython|In|Out)[`"]( used when| is not defined|$)'
    r"|.*(outside (of )?an? (async\w* )?function|only within async function|__future__.* (top|beginning) of)"
)


def is_notebook(path: Path) -> bool:
    """Whether a path names a Jupyter notebook."""
    return path.name.endswith(".ipynb")


def uri_of(path: Path) -> str:
    """Returns the name that a server knows a file by."""
    return path.as_uri() + _SUFFIX if is_notebook(path) else path.as_uri()


def file_of(uri: str) -> Path | None:
    """Returns the file that a server's URI stands for."""
    return path_of(uri.removesuffix(_SUFFIX) if uri.endswith(f".ipynb{_SUFFIX}") else uri)


def is_foreign(notebook: str) -> bool:
    """Whether it says that it is not in Python."""
    try:
        return language_of_kernel(notebook) not in ("", "python")
    except (ValueError, RecursionError):
        return False


class Spot(NamedTuple):
    """Where a place in a notebook's JSON is in its code."""

    number: int  # of the cell, among all the notebook's
    cell: Cell
    row_in_cell: int
    row_in_script: int


class Script:
    """A notebook's code cells, joined into one Python file."""

    def __init__(self, notebook: str) -> None:
        """Raises `Refusal` unless it is a valid notebook, in Python."""
        every = cells(notebook)
        if is_foreign(notebook):
            raise Refusal("This notebook is not in Python.")
        self._notebook, self._offsets = notebook, array("q")  # in the notebook, for each character of the script
        self._row_starts = array("q", accumulate(map(len, split_lines(notebook)), initial=0))
        self._cells, sources = [], []
        for number, (cell, offsets) in enumerate(zip(every, source_offsets(notebook), strict=True)):
            if cell.type == "code" and not _OTHER_LANGUAGE.match(cell.source):
                sources.append(_without_magics(cell.source) + "\n")
                self._cells.append((number, cell))
                self._offsets.extend(offsets)
        self.text = "".join(sources)
        self._cell_starts = [0, *accumulate(map(len, sources))]
        self._lines = split_lines(self.text)
        self._line_starts = [0, *accumulate(map(len, self._lines))]

    def place(self, position: Json) -> Json:
        """Returns where an LSP position in the script is in the notebook's JSON."""
        offset = self._offsets[self._index(position)]
        row = bisect_right(self._row_starts, offset) - 1
        return {"line": row, "character": width(self._notebook[self._row_starts[row] : offset], "utf-16")}

    def cell_at(self, position: Json) -> str:
        """Returns the id of the cell at an LSP position in the script."""
        return self._spot(self._index(position)).cell.id

    def spot(self, row: int, character: int) -> Spot:
        """Finds where a place in the notebook's JSON is in its code."""
        start, end = self._row_starts[row : row + 2]
        return self._spot(bisect_left(self._offsets, start + column(self._notebook[start:end], character, "utf-16")))

    def _spot(self, index: int) -> Spot:
        at = bisect_right(self._cell_starts, index) - 1
        number, cell = self._cells[at]
        row = cell.source.count("\n", 0, index - self._cell_starts[at])
        return Spot(number, cell, row, bisect_right(self._line_starts, index) - 1)

    def _index(self, position: Json) -> int:
        row = min(position["line"], len(self._lines))
        inside = column(self._lines[row], position["character"], "utf-16") if row < len(self._lines) else 0
        return int(min(self._line_starts[row] + inside, len(self.text) - 1))


def _without_magics(source: str) -> str:
    """Every other character keeps its place."""
    source = _TIMED.sub(lambda found: found[1] + "if 1:".ljust(len(found[2])), source)
    source = _CAPTURED.sub(lambda found: found[1] + f"{found[3]} = Out".ljust(len(found[2])), source)
    return _MAGIC.sub(lambda found: found[1] + "In".ljust(len(found[2])) if found[2] else found[0], source)


def _is_fine_in_ipython(item: object) -> bool:
    return isinstance(item, dict) and bool(_FINE_IN_IPYTHON.match(item.get("message", "")))


def restored(answer: Any, scripts: Mapping[Path | None, Script], script: Script | None = None) -> Any:
    """Maps diagnostics, locations or a workspace edit back into the notebooks. `script` is the one asked about."""
    if isinstance(answer, list):
        return [restored(each, scripts, script) for each in answer if not (script and _is_fine_in_ipython(each))]
    if not isinstance(answer, dict):
        return answer
    if uri := answer.get("uri") or answer.get("textDocument", {}).get("uri"):
        script = scripts.get(file_of(uri))
    if script and "character" in answer:
        return script.place(answer)
    result = {}
    for key, value in answer.items():
        if key.endswith(f".ipynb{_SUFFIX}"):
            result[key.removesuffix(_SUFFIX)] = restored(value, scripts, scripts.get(file_of(key)))
        elif key == "data":  # the server's own
            result[key] = value
        elif script and key == "uri":
            result[key] = value.removesuffix(_SUFFIX)
        elif script and key == "newText":
            result[key] = json.dumps(value, ensure_ascii=False)[1:-1]
        elif script and key == "message" and "range" in answer:
            first, newline, rest = value.partition("\n")
            result[key] = f"{first}, in cell `{script.cell_at(answer['range']['start'])}`{newline}{rest}"
        else:
            result[key] = restored(value, scripts, script)
    return result
