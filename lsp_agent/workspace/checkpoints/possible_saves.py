"""Picks out the changes that a user may have saved from another program while a command ran.

No portable call says which process wrote a file, so this goes by when and how the file changed.
"""

import ast
import re
from collections.abc import Collection
from pathlib import Path

from lsp_agent.workspace.disk.entries import stamp_at
from lsp_agent.workspace.draft import Draft, FileDraft
from lsp_agent.workspace.reversal import Step

# In nanoseconds. Most commands are over by then, and a user who has just approved one needs longer to edit and save.
_TIME_TO_SAVE = 2 * 10**9
_LAYOUT, _WORD = re.compile(r"""[\s'"(),;]+"""), re.compile(r"[^\W\d]\w*")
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
# An install may add these to a manifest, as headings or keywords, and not to its lock file.
_MANIFEST_WORDS = {"dependencies", "devDependencies", "dependency", "groups", "dev", "require", "indirect", "gem"}


def possible_saves(step: Step, started: int, outputs: Collection[Path]) -> set[Path]:
    """Returns the files in `step` that nothing ties to the command. It `started` at that time, in nanoseconds.

    `outputs` are the files that it is known to write. A deleted file never counts: bringing it back loses nothing.
    """
    back = step.back | step.ignored
    deleted = {file.text for file in back.values() if file.base is None and file.text}
    return {
        path
        for path, file in back.items()
        if _was_written_after(path, started + _TIME_TO_SAVE)
        and path not in outputs
        and not (file.deletes and file.base in deleted)  # the new half of a move
        and not _is_from_an_install(path, back)
        and not _was_only_formatted(path, file)
    }


def _was_written_after(path: Path, time: int) -> bool:
    if not (stamp := stamp_at(path)):
        return False
    *_, modified, changed = stamp
    return max(modified, changed) > time


def _is_from_an_install(path: Path, back: Draft) -> bool:
    """Whether it is a lock file, or a manifest that gained only what its lock file gained too."""
    if any(path.name in names for names in _LOCK_FILES.values()):
        return True
    locks = [back[lock] for lock in map(path.with_name, _LOCK_FILES.get(path.name, ())) if lock in back]
    if not locks:
        return False
    gained = _written_words(back[path]) - set(_WORD.findall(back[path].text or ""))
    return gained <= _MANIFEST_WORDS.union(*map(_written_words, locks))


def _written_words(back: FileDraft) -> set[str]:
    """Returns the words of the lines that `back` would take out."""
    return {word for change in back.changes for word in _WORD.findall("".join(change.old))}


def _was_only_formatted(path: Path, back: FileDraft) -> bool:
    """Whether it differs only in its spacing, quotes, parentheses, commas and semicolons, where those mean nothing."""
    now, before = back.base, back.text
    if back.whole or now is None or before is None or path.suffix in (".yaml", ".yml"):
        return False
    if _LAYOUT.sub("", now) != _LAYOUT.sub("", before):
        return False
    try:
        return path.suffix != ".py" or ast.dump(ast.parse(now)) == ast.dump(ast.parse(before))
    except (SyntaxError, ValueError, RecursionError):
        return False
