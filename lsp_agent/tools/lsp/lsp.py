from lsp_agent.agent.calls.tool import SEARCH_LIMIT, Context, Effects, tool
from lsp_agent.tools.lsp.arguments import Arguments


def _effects(args: Arguments) -> Effects:
    edits = args.operation == "rename" or (args.operation == "codeAction" and bool(args.action))
    subject = f"{args.operation} {args.symbol or args.file_path}"
    return Effects(subject, reads=[args.file_path], edits=[args.file_path] if edits else [])


@tool("LSP", effects=_effects, limit=SEARCH_LIMIT)
async def lsp(args: Arguments, context: Context) -> str:
    """Asks the file's language server. Name a symbol and the line it is on. rename changes every use. codeAction lists
    a line's actions; give one's title as action to apply it. diagnostics takes a folder too."""
    from lsp_agent.tools.lsp.operations import Operations

    return await Operations(args, context).run()
