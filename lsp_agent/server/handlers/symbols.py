"""`workspace/symbol` from the index. It is opt-in, since the editor would list each symbol beside another server's."""

from lsprotocol import types as lsp

from lsp_agent.server.client import to_range
from lsp_agent.server.components import Components

_MOST = 200


async def workspace_symbols(components: Components, params: lsp.WorkspaceSymbolParams) -> list[lsp.SymbolInformation]:
    """Finds definitions by a part of their name, if the settings turn that on."""
    service = components.folders.service_for(None)
    if not components.folders.wants_symbols():
        return []
    return [
        lsp.SymbolInformation(
            location=lsp.Location(components.documents.uri_of(symbol.path), to_range((symbol.row, 0), (symbol.row, 0))),
            name=symbol.name,
            kind=lsp.SymbolKind(symbol.kind),
            container_name=symbol.container or None,
        )
        for symbol in await service.assist.symbols(params.query, _MOST)
    ]
