"""What each of the LSP tool's operations asks, and how its answer is told to the model."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from lsp_agent.agent.calls.tool import Context, Effects
from lsp_agent.checks.backends.lsp.connection import Json
from lsp_agent.checks.backends.lsp.edits import apply_edit, joined, paths_of, with_exports
from lsp_agent.checks.backends.lsp.questions import Document
from lsp_agent.checks.diagnostics import CheckerFailed
from lsp_agent.errors import Refusal
from lsp_agent.text.lines import bare, count_of, split_lines
from lsp_agent.text.positions import width
from lsp_agent.tools.lsp.arguments import Arguments
from lsp_agent.workspace.disk.uris import real_path_of
from lsp_agent.workspace.view import Stage


class Operations:
    """Runs one call of the LSP tool."""

    def __init__(self, args: Arguments, context: Context) -> None:
        self._args, self._context, self._workspace = args, context, context.view.workspace
        self._view = Stage(self._workspace, context.view.draft)
        self._path = self._workspace.resolve(args.file_path)
        self._checker = context.checker
        for path in list(self._workspace.buffers):  # pinned, so that typing while the server works is noticed
            self._view.live(path)

    async def run(self) -> str:
        """Runs the operation that the arguments name, and returns the text for the model."""
        match self._args.operation:
            case "diagnostics":
                return await self._diagnostics()
            case "symbols":
                return "\n".join(_outline(await self._ask("documentSymbol") or ())) or "No symbols."
            case "hover":
                return await self._hover()
            case "definition":
                return await self._places(await self._ask_at("definition"))
            case "references":
                replies = await self._ask_everywhere("references", context={"includeDeclaration": True})
                return await self._places([place for reply in replies for place in reply or ()])
            case "rename":
                return await self._rename()
            case "codeAction":
                outcome = await self._checker.service.ask(self._view, self._path, self._code_action)
                return outcome if isinstance(outcome, str) else await self._apply(outcome)

    async def _hover(self) -> str:
        """Returns a symbol's hover text. That quotes the definition, so it needs the same permission as reading it."""
        definitions: dict[Path, set[int]] = {}
        with suppress(CheckerFailed):
            definitions = _rows_by_path(await self._ask_at("definition"))
        for path in filter(self._context.withholds, definitions):
            await self._context.permit(Effects(self._workspace.name(path), reads=[str(path)]))
        return _markup((await self._ask_at("hover") or {}).get("contents")) or "Nothing is known about it."

    async def _rename(self) -> str:
        if not (new := self._args.new_name):
            raise Refusal("rename needs new_name.")
        edit = joined(await self._ask_everywhere("rename", newName=new))
        return await self._apply(await asyncio.to_thread(with_exports, edit, self._view, self._name(), new))

    async def _ask(self, method: str, **params: object) -> Any:
        return await self._checker.service.ask(self._view, self._path, lambda document: document.ask(method, **params))

    async def _ask_at(self, method: str, **params: object) -> Any:
        return await self._checker.service.ask(self._view, self._path, self._at_symbol(method, params))

    async def _ask_everywhere(self, method: str, **params: object) -> list[Any]:
        """Returns the answers of as many servers as it takes to see the symbol's uses in other packages."""
        return await self._checker.service.ask_all(
            self._view, self._path, self._at_symbol(method, params), self._name()
        )

    def _at_symbol(self, method: str, params: Json) -> Callable[[Document], Awaitable[Any]]:
        """Makes a request at the symbol.

        A name can be on its line more than once, in a string for one, so each place is tried.
        """
        spans = self._spans()

        async def first_answer(document: Document) -> Any:
            for span in spans[:-1]:
                with suppress(CheckerFailed):
                    if reply := await document.ask(method, position=span["start"], **params):
                        return reply
            return await document.ask(method, position=spans[-1]["start"], **params)

        return first_answer

    def _name(self) -> str:
        """The last part of the symbol."""
        if not (symbol := self._args.symbol):
            raise Refusal(f"{self._args.operation} needs symbol, the name as it is written on the line.")
        return re.split(r"\.|::|->", symbol.removesuffix("()"))[-1] or symbol

    def _spans(self) -> list[Json]:
        """Where the symbol is: on the given line, or else on the only line that has it."""
        args, name, lines = self._args, self._name(), split_lines(self._view.read(self._path))
        word = re.compile(rf"(?<![\w$]){re.escape(name)}(?![\w$])")
        rows = [row for row, line in enumerate(lines) if word.search(line)]
        if not rows:
            raise Refusal(f"`{name}` is not in {args.file_path}.")
        row = rows[0] if args.line is None and len(rows) == 1 else (args.line or 0) - 1
        if row not in rows:
            nearest = sorted(sorted(rows, key=lambda other: abs(other - row))[:10])
            raise Refusal(f"Give a line that has `{name}`: {', '.join(str(other + 1) for other in nearest)}.")
        line = lines[row]
        matches = sorted(word.finditer(line), key=lambda match: not line[: match.end()].endswith(args.symbol or ""))
        return [_span(row, line, match.start(), match.end()) for match in matches]

    async def _diagnostics(self) -> str:
        if not self._path.is_dir():
            self._view.read(self._path)
        forwarded = [
            e for path, each in self._checker.forwarded.items() if path.is_relative_to(self._path) for e in each
        ]
        try:
            if not (self._path.is_dir() or self._checker.service.knows(self._path)):
                raise CheckerFailed(f"No language server checks {self._args.file_path}.")
            errors, note = await self._checker.errors_in(self._view, self._path), ""
        except CheckerFailed as failure:
            if not forwarded:
                raise
            errors, note = [], str(failure)
        own = {(error.path, error.row, error.message) for error in errors}
        lines = []
        for error in (*errors, *(e for e in forwarded if (e.path, e.row, e.message) not in own)):
            if await self._may_read(error.path):
                origin = (
                    "" if (error.path, error.row, error.message) in own else ", from the editor, without your edits"
                )
                place = f"{self._workspace.name(error.path)}:{error.row + 1}"
                lines.append(f"{place}: {error.message} ({error.source}{origin})")
        return "\n".join(filter(None, [*lines, note])) or "No errors."

    async def _places(self, reply: Json | list[Json] | None) -> str:
        rows, told = _rows_by_path(reply), []
        for path in sorted(rows):
            lines = split_lines(self._view.find(path) or "") if await self._may_read(path) else []
            for row in sorted(rows[path]):
                told.append(f"{self._workspace.name(path)}:{row + 1}: {''.join(lines[row : row + 1]).strip()[:300]}")
        return "\n".join(told) or "None found."

    async def _may_read(self, path: Path) -> bool:
        """Whether a file's lines may be quoted.

        A place outside the workspace is only named, which saves the user a question.
        """
        if self._workspace.root_of(path):
            with suppress(Refusal):
                await self._context.permit(Effects(self._workspace.name(path), reads=[str(path)]))
                return True
        return False

    async def _code_action(self, document: Document) -> Json | str:
        args, lines = self._args, split_lines(self._view.read(self._path))
        if args.symbol:
            span = self._spans()[0]
        elif args.line and 0 < args.line <= len(lines):
            line = bare(lines[args.line - 1])
            span = _span(args.line - 1, line, len(line) - len(line.lstrip()), len(line))
        else:
            raise Refusal(f"codeAction needs a line, from 1 to {len(lines)}.")
        row = span["start"]["line"]
        here = [
            d for d in await document.diagnostics() if d["range"]["start"]["line"] <= row <= d["range"]["end"]["line"]
        ]
        actions = {action["title"]: action for action in await document.actions(span, here)}
        listing = "\n".join(actions) or "No actions here."
        if not args.action:
            return listing
        if args.action not in actions:
            raise Refusal(f"There is no such action. Give one of these titles:\n{listing}")
        return await document.edit_of(actions[args.action])

    async def _apply(self, edit: Json) -> str:
        if not (paths := paths_of(edit)):
            raise Refusal("The server has no edit for that. Name the symbol where the project defines it, or use Edit.")
        names = ", ".join(map(self._workspace.name, paths))
        await self._context.permit(Effects(names, edits=[str(path) for path in paths]))

        def change(stage: Stage) -> None:
            if any(stage.find(path) != self._view.find(path) for path in paths):
                raise Refusal("The user changed one of the files meanwhile. Try again.")
            apply_edit(stage, edit)

        await self._context.view.edit(change)
        return f"Edited {count_of(len(paths), 'file')}: {names}."


def _rows_by_path(reply: Json | list[Json] | None) -> dict[Path, set[int]]:
    rows: dict[Path, set[int]] = {}
    for each in [reply] if isinstance(reply, dict) else reply or ():
        if path := real_path_of(each.get("uri") or each["targetUri"]):
            rows.setdefault(path, set()).add((each.get("range") or each["targetSelectionRange"])["start"]["line"])
    return rows


def _span(row: int, line: str, start: int, end: int) -> Json:
    first, last = ({"line": row, "character": width(line[:index], "utf-16")} for index in (start, end))
    return {"start": first, "end": last}


def _outline(symbols: list[Json] | tuple[()], depth: int = 0) -> Iterator[str]:
    for symbol in symbols:
        row = (symbol.get("selectionRange") or symbol["location"]["range"])["start"]["line"]
        yield f"{row + 1}\t{'  ' * depth}{symbol['name']} {symbol.get('detail') or ''}".rstrip()
        yield from _outline(symbol.get("children") or (), depth + 1)


def _markup(contents: Any) -> str:
    if isinstance(contents, list):
        return "\n\n".join(map(_markup, contents))
    return str(contents["value"] if isinstance(contents, dict) else contents or "").strip()
