"""Ways to mend a file that need no model. Each is tried on the file's server, and counts only if it holds."""

import asyncio
import re
import sys
from collections.abc import AsyncIterator, Collection
from itertools import islice

from rapidfuzz import fuzz
from rapidfuzz.distance import OSA

from lsp_agent.checks.backends.lsp.connection import Declined, Json
from lsp_agent.checks.backends.lsp.edits import apply_edit, paths_of
from lsp_agent.checks.backends.lsp.messages import is_error
from lsp_agent.checks.backends.lsp.questions import Document
from lsp_agent.checks.python.imports import with_import
from lsp_agent.text.lines import split_lines
from lsp_agent.text.positions import column, width
from lsp_agent.workspace.view import Stage, View

_SILENCES = re.compile(r"\b(ignore|noqa|disable|suppress|nolint)|@ts-|allow\(", re.IGNORECASE)
_NAME = re.compile(r"[^\W\d]\w*")
_MOST_SUGGESTIONS, _MOST_TRIALS, _MOST_NAMES = 3, 24, 12
_SIMILAR = 0.6
_CLASS_OR_FUNCTION = (5, 12)  # as LSP numbers them


class Mender:
    """Tries fixes on one file, in its server's memory."""

    def __init__(self, document: Document, view: View) -> None:
        self._document, self._view, self._path = document, view, document.path
        self._text = document.texts[document.path]
        self._trials = 0
        self._codes: Collection[str] | None = None

    async def safely_fixed(self, codes: Collection[str] | None = None) -> str:
        """Returns the file after each preferred fix that is the only one for its error, and is no guess.

        With `codes`, only errors of those kinds count.
        """
        text, self._codes = self._text, codes
        left, passed = await self._errors(text), 0
        while passed < len(left):
            fixes = [action for action in await self._quick_fixes(left[passed]) if action.get("isPreferred")]
            if len(fixes) == 1 and not _is_guess(fixes[0]["title"]) and (new := await self._applied(fixes[0], text)):
                if _is_better(now := await self._errors(new), left):
                    text, left = new, now
                    continue
                await self._errors(text)
            passed += 1
        return text

    async def suggestions(self, rows: Collection[int]) -> list[str]:
        """Returns texts that cure the errors on `rows`. They are guesses, for a model or a person to choose among."""
        found: dict[str, None] = {}
        async for text in self._cures(self._text, await self._errors(self._text), rows):
            found[text] = None
            if len(found) == _MOST_SUGGESTIONS:
                break
        return [text for text in found if text != self._text]

    async def _cures(self, text: str, errors: list[Json], rows: Collection[int]) -> AsyncIterator[str]:
        imported = len(split_lines(text)) - len(split_lines(self._text))
        error = next((each for each in errors if each["range"]["start"]["line"] - imported in rows), None)
        if error is None:
            yield text
            return
        for guess in await self._guesses(text, error):
            self._trials += 1
            if self._trials <= _MOST_TRIALS and _is_better(now := await self._errors(guess), errors):
                async for cured in self._cures(guess, now, rows):
                    yield cured

    async def _guesses(self, text: str, error: Json) -> list[str]:
        """An import keeps the name as it was written, so it comes before another name."""
        imports = []
        if self._path.suffix == ".py" and (unbound := re.match(r"Name `(\w+)` used when not", error["message"])):
            imports = await asyncio.to_thread(with_import, self._view, self._path, text, unbound[1])
        actions = [] if imports else (await self._quick_fixes(error))[:_MOST_SUGGESTIONS]
        offered = [new for action in actions if (new := await self._applied(action, text))]
        return [*imports, *offered, *await self._respellings(text, error["range"])]

    async def _respellings(self, text: str, span: Json) -> list[str]:
        """For each name in `span` that the server would not complete there, the most alike of those that it would."""
        lines, first, last = split_lines(text), span["start"]["line"], span["end"]["line"]
        names = (
            (row, name) for row, line in enumerate(lines[first : last + 1], first) for name in _NAME.finditer(line)
        )
        start = (first, column("".join(lines[first : first + 1]), span["start"]["character"], "utf-16"))
        scored = []
        for row, name in islice(((row, name) for row, name in names if (row, name.end()) > start), _MOST_NAMES):
            before, after = lines[row][: name.start()], lines[row][name.end() :]
            known, keyword = set[str](), bool(re.match("=[^=]", after))
            for typed in (before, before + name[0][0]):  # ty misses the locals before the last word of a function
                if name[0] not in known:
                    known |= await self._completions(row, width(typed, "utf-16"), keyword=keyword)
            for other in () if name[0] in known or await self._is_defined(name[0]) else known:
                if (likeness := _likeness(name[0], other)) >= _SIMILAR:
                    scored.append((-likeness, "".join([*lines[:row], before + other + after, *lines[row + 1 :]])))
        return [new for _, new in sorted(scored)[:_MOST_SUGGESTIONS]]

    async def _is_defined(self, name: str) -> bool:
        """Then it is out of reach, not misspelt, and one that is spelt alike would check and do something else."""
        try:
            symbols = await self._document.server.connection.request("workspace/symbol", {"query": name})
        except Declined:
            return False
        return any(each["name"] == name and each["kind"] in _CLASS_OR_FUNCTION for each in symbols or ())

    async def _completions(self, row: int, character: int, *, keyword: bool) -> set[str]:
        try:
            reply = await self._document.ask("completion", position={"line": row, "character": character})
        except Declined:
            return set()
        items = (reply["items"] if isinstance(reply, dict) else reply) or ()
        labels = [item["label"] for item in items if not item.get("additionalTextEdits")]  # those need an import
        parameters = [label for label in labels if keyword and label.endswith("=")]
        return {name[0] for label in parameters or labels if (name := _NAME.search(label))}

    async def _errors(self, text: str) -> list[Json]:
        """It also makes `text` what the server is asked about."""
        document = self._document
        document.texts = {**document.texts, self._path: text}
        errors = [item for item in await document.diagnostics() if is_error(document.server.spec, item)]
        return [item for item in errors if self._codes is None or str(item.get("code") or "") in self._codes]

    async def _quick_fixes(self, error: Json) -> list[Json]:
        try:
            offered = await self._document.actions(error["range"], [error])
        except Declined:
            return []
        return [each for each in offered if each.get("kind") == "quickfix" and not _SILENCES.search(each["title"])]

    async def _applied(self, action: Json, text: str) -> str | None:
        """None if the action changes other files, or silences."""
        if paths_of(edit := await self._document.edit_of(action)) != [self._path]:
            return None
        trial = Stage(self._view.workspace, {})
        trial.write(self._path, text)
        apply_edit(trial, edit)
        new = trial.read(self._path)
        return new if len(_SILENCES.findall(new)) <= len(_SILENCES.findall(text)) else None


def _is_better(now: list[Json], before: list[Json]) -> bool:
    return len(now) < len(before) and {each["message"] for each in now} <= {each["message"] for each in before}


def _is_guess(title: str) -> bool:
    """Any installed package may have a name that fits, and a similar spelling may mean something else."""
    if imported := re.fullmatch(r"(?:import|qualify) ([\w.]+)", title):
        return imported[1] not in sys.stdlib_module_names and not imported[1].startswith("typing.")
    return "spelling" in title or "did you mean" in title.lower()


def _likeness(wrong: str, right: str) -> float:
    """From 0 to 1. A name is mistyped by a letter or two, or misremembered by a word."""
    words = (" ".join(re.findall(r"[A-Z]*[^\W_A-Z]*", name)).lower() for name in (wrong, right))
    return max(OSA.normalized_similarity(wrong, right), (fuzz.token_set_ratio(*words) + fuzz.ratio(wrong, right)) / 200)
