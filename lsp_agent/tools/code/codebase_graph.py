import asyncio
from typing import Literal

import msgspec

from lsp_agent.agent.calls.tool import SEARCH_LIMIT, Context, Effects, tool
from lsp_agent.errors import Refusal


class Arguments(msgspec.Struct):
    operation: Literal["goToDefinition", "findReferences", "documentSymbol", "workspaceSymbol"]
    symbol: str | None = None
    file_path: str | None = None
    line: int | None = None


def _effects(args: Arguments) -> Effects:
    return Effects(f"{args.operation} {args.symbol or args.file_path or ''}", reads=[args.file_path or "."])


@tool("CodebaseGraph", effects=_effects, limit=SEARCH_LIMIT)
async def codebase_graph(args: Arguments, context: Context) -> str:
    """Finds code by name, such as total or Cart.total: definitions with their source, references outside comments and
    strings, a file's symbols, or symbols by part of a name. file_path and line say where you saw the symbol."""
    from lsp_agent.tools.code import graph_answers as answers  # not needed to describe the tool

    view, symbol = context.view, (args.symbol or "").strip()
    path = view.workspace.resolve(args.file_path) if args.file_path else None
    if args.operation == "documentSymbol":
        if path is None:
            raise Refusal("documentSymbol needs a file_path.")
        return await asyncio.to_thread(answers.document_symbols, view, path)
    if not symbol and not (path and args.line):
        raise Refusal(f"{args.operation} needs a symbol.")
    row = args.line - 1 if args.line else None
    return await context.index.ask(
        view,
        lambda snapshot: answers.GraphQuery(snapshot, context, symbol, path, row).answer(args.operation),
        withheld=context.withholds,
    )
