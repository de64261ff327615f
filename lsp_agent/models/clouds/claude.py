"""What Claude's requests have in common on Bedrock and Vertex."""

import msgspec

from lsp_agent.models.auth import bearer
from lsp_agent.models.formats.anthropic import API_VERSION, Anthropic
from lsp_agent.models.formats.wire import Json
from lsp_agent.models.messages import Request


class CloudClaude(Anthropic):
    """Anthropic's format, with the model in the path and the version in the body."""

    fixed_headers = {}
    key_headers = staticmethod(bearer)
    caches_automatically = False

    def envelope(self, request: Request, history: list[msgspec.Raw]) -> Json:
        body = super().envelope(request, history)
        del body["model"]
        return {"anthropic_version": API_VERSION, **body}
