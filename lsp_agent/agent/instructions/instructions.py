"""`AGENTS.md` files, from the top of the repository down to the files in hand, and the user's own memory."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from lsp_agent import storage
from lsp_agent.agent.team.worktree import CopiedView
from lsp_agent.errors import Refusal, explain
from lsp_agent.permissions.secret_files import is_secret
from lsp_agent.text.lines import shortened, to_lf
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import repository_of

_NAMES = ("AGENTS.md", "CLAUDE.md")
_LONGEST = 32_000


def memory_file() -> Path:
    return storage.home("config") / "memory.md"


def instructions_file(view: View, folder: Path) -> Path | None:
    return next((path for name in _NAMES if (path := folder / name).is_file() or path in view.draft), None)


def standing_instructions(view: View, withheld: Callable[[Path], bool]) -> str:
    """Those that hold for the whole workspace."""
    view = view.source if isinstance(view, CopiedView) else view  # the copy may not be checked out yet
    root = view.workspace.root
    top = repository_of(root) or root
    folders = [folder for folder in reversed([root, *root.parents]) if folder.is_relative_to(top)]
    sections = [_section(view, memory_file(), "What the user has asked you to remember")]
    return "\n\n".join(filter(None, sections + [_of_folder(view, folder, top, withheld) for folder in folders]))


def nearer_instructions(view: View, paths: Iterable[Path], told: set[Path], withheld: Callable[[Path], bool]) -> str:
    """Those between a root and `paths` that the model has not been told of. Adds their folders to `told`."""
    sections = []
    for path in paths:
        if root := view.workspace.root_of(path):
            for folder in reversed(path.parents[: len(path.parts) - len(root.parts)]):
                if folder != view.workspace.root and folder not in told:
                    told.add(folder)
                    sections.append(_of_folder(view, folder, root, withheld))
    return "\n\n".join(filter(None, sections))


def _of_folder(view: View, folder: Path, top: Path, withheld: Callable[[Path], bool]) -> str:
    if not (file := instructions_file(view, folder)):
        return ""
    real = Path(os.path.realpath(file))  # a link must not bring in what the model could not read
    if not real.is_relative_to(top) or ".git" in real.parts or is_secret(real) or withheld(real):
        return ""
    return _section(view, real, f"The project's instructions, from {view.workspace.name(file)}")


def _section(view: View, path: Path, heading: str) -> str:
    try:
        text = (view.find(path) or "").strip()
    except (Refusal, OSError) as error:
        text = f"(They could not be read, so tell the user why: {explain(error)})"
    return f"{heading}:\n{shortened(to_lf(text), _LONGEST)}" if text else ""
