"""The rules that the user chose to allow always. They hold for one workspace, and are stored outside it."""

from collections.abc import Iterable
from pathlib import Path

from lsp_agent import storage

_VERSION = 1


def saved_rules(root: Path) -> list[str]:
    """Returns the workspace's saved rules."""
    return storage.load(_record(root), list[str], _VERSION) if _record(root).exists() else []


def save_rules(root: Path, rules: Iterable[str]) -> None:
    """Replaces the workspace's saved rules."""
    storage.write_private(_record(root), storage.encode(list(dict.fromkeys(rules)), _VERSION))


def _record(root: Path) -> Path:
    return storage.home("state") / "rules" / f"{storage.digest(root)}.json"
