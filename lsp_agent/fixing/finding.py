"""An error, and what became of it."""

import msgspec

from lsp_agent.checks.diagnostics import Diagnostic
from lsp_agent.workspace.draft import Draft


class Finding(msgspec.Struct, frozen=True):
    """One error that was looked at, with its outcome in words and the fix for it, if any."""

    error: Diagnostic
    outcome: str
    fix: Draft | None = None  # against the files as they were
    is_fixed: bool = False  # by `fix`, or by the fix of another error
