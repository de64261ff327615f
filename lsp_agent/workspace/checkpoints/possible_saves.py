"""Picks out the changes that a user may have saved from another program while a command ran.

No portable call says which process wrote a file, so this goes by when and how the file changed.
"""

import re
from collections.abc import Collection
from pathlib import Path

from lsp_agent.workspace.disk.entries import stamp_at
from lsp_agent.workspace.draft import FileDraft
from lsp_agent.workspace.reversal import Step

_TIME_TO_SAVE = 2 * 10**9  # nanoseconds. A user who has just approved a command needs longer to edit and save.
_LAYOUT = re.compile(r"""[\s'"(),;]+""")
# The lock files that an install writes, by the manifest that it may write with them.
_LOCK_FILES = {
    "package.json": ("package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"),
    "pyproject.toml": ("uv.lock", "poetry.lock", "pdm.lock"),
    "Pipfile": ("Pipfile.lock",),
    "Cargo.toml": ("Cargo.lock",),
    "go.mod": ("go.sum",),
    "Gemfile": ("Gemfile.lock",),
    "composer.json": ("composer.lock",),
}


def possible_saves(step: Step, started: int, outputs: Collection[Path]) -> frozenset[str]:
    """Returns the files in `step` that nothing ties to the command. It `started` at that time, in nanoseconds.

    `outputs` are the files that it is known to write.
    """
    changed = step.back | step.ignored
    return frozenset(
        str(path)
        for path, file in changed.items()
        if _was_written_after(path, started + _TIME_TO_SAVE)
        and not (path in outputs or _is_from_an_install(path, changed) or _was_only_formatted(file))
    )


def _was_written_after(path: Path, time: int) -> bool:
    stamp = stamp_at(path)  # bringing back a deleted file loses nothing
    return stamp is not None and max(stamp[3:]) > time


def _is_from_an_install(path: Path, changed: Collection[Path]) -> bool:
    is_lock_file = any(path.name in names for names in _LOCK_FILES.values())
    return is_lock_file or any(path.with_name(name) in changed for name in _LOCK_FILES.get(path.name, ()))


def _was_only_formatted(file: FileDraft) -> bool:
    """Whether it differs only in its spacing, quotes, parentheses, commas and semicolons."""
    if file.whole or file.base is None or file.text is None:
        return False
    return _LAYOUT.sub("", file.base) == _LAYOUT.sub("", file.text)
