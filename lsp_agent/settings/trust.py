"""Which workspaces the user trusts. Trust is for the settings as they were when it was given."""

import json
from collections.abc import Mapping
from pathlib import Path

from lsp_agent import storage

_VERSION = 1


def is_trusted(root: Path, requested: Mapping[str, object]) -> bool:
    """Whether the user has trusted the workspace with just these settings."""
    record = _record(root)
    return record.exists() and storage.load(record, dict[str, str], _VERSION) == _grant(root, requested)


def grant_trust(root: Path, requested: Mapping[str, object]) -> None:
    """Records that the user trusts the workspace with these settings."""
    storage.write_private(_record(root), storage.encode(_grant(root, requested), _VERSION))


def revoke_trust(root: Path) -> None:
    """Forgets that the workspace was trusted."""
    _record(root).unlink(missing_ok=True)


def not_trusted(ignored: str) -> str:
    """Returns the notice about settings that wait for trust."""
    return f"This workspace is not trusted, so {ignored} is ignored. `lsp-agent trust` allows it."


def _record(root: Path) -> Path:
    return storage.home("state") / "trust" / f"{storage.digest(root)}.json"


def _grant(root: Path, requested: Mapping[str, object]) -> dict[str, str]:
    return {"root": str(root), "settings": json.dumps(requested, sort_keys=True, default=str)}
