"""The files that ty says nothing of, though it does report an error that is planted in them."""

import re
from collections.abc import Mapping
from pathlib import Path

from lsp_agent.workspace.disk.files import has_foreign_bytes
from lsp_agent.workspace.ignores import Ignores
from lsp_agent.workspace.workspace import Workspace

_ALL_IGNORED = re.compile(r"(?:#.*\n|\r?\n)*?# *(?:type|ty): *ignore(?!\[)")


def skipped_by_ty(workspace: Workspace, texts: Mapping[Path, str]) -> list[Path]:
    """Returns those that are not UTF-8, start with an ignore comment, or are named in an `.ignore` file."""
    rules = [(root, Ignores(workspace, root, True, ".ignore")) for root in workspace.roots]
    return [
        path
        for path, text in texts.items()
        if has_foreign_bytes(text)
        or _ALL_IGNORED.match(text)
        or any(path.is_relative_to(root) and ignores.hides(path) for root, ignores in rules)
    ]
