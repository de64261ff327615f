"""Facts about one file that an editor needs at every cursor move. They need no workspace."""

from lsp_agent.agent.task import title_of
from lsp_agent.index.grammars import language_of
from lsp_agent.index.parsing.signatures import SignatureChange, changed_since_any
from lsp_agent.permissions.secret_files import is_secret
from lsp_agent.service.requests.action_tasks import ai_comment

__all__ = ["SignatureChange", "ai_comment", "changed_since_any", "is_secret", "language_of", "title_of"]
