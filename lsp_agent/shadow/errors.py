"""What can keep a command from its shadow."""

from lsp_agent.errors import Refusal


class NoShadow(Refusal):
    """There can be no shadow of this workspace."""


class OverLimit(Refusal):
    """A shadow has grown too large to go on with."""
