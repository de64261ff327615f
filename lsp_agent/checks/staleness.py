"""Records what a verdict read, and tells from that record when it has to be made again."""

import asyncio
import os
import re
from collections.abc import Iterable
from functools import lru_cache
from contextlib import suppress
from pathlib import Path, PurePath

from lsp_agent.checks.kinds import is_prose
from lsp_agent.checks.project.sources import Sources, name_pattern
from lsp_agent.storage import digest
from lsp_agent.workspace.draft import FileDraft
from lsp_agent.workspace.listing import list_saved_files
from lsp_agent.workspace.verdict import Inputs, Verdict
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import is_saved

EVERY_FILE = "*"  # as tests may read any
_NAMED_BY_FOLDER = ("__init__", "index", "mod", "lib")
_SHARE_THEIR_FOLDER = (".go", ".java")  # its files use each other's names without an import


async def inputs_now(patterns: Iterable[str], sources: Sources) -> Inputs:
    """Stamps the files that match `patterns`, and scripts without an extension. `sources` has just been refreshed."""
    globs = frozenset(patterns)
    if not globs:
        return Inputs()
    matches, workspace = name_pattern(globs).match, sources.workspace
    stamps: dict[str, object] = {name: stamp for name, stamp in sources.stamps.items() if matches(os.path.basename(name))}
    stamps |= {str(path): sources.stamps[str(path)] for path in sources.overlooked if "." not in path.name}
    if EVERY_FILE in globs:
        stamps = {name: stamp for name, stamp in stamps.items() if "." in os.path.basename(name)}
        for root in workspace.roots:
            names = await list_saved_files(workspace, root, hidden=True)
            stamps |= await asyncio.to_thread(_stamps, root, names)
    for path, text in list(workspace.buffers.items()):
        if matches(path.name) and workspace.root_of(path) and not is_prose(path) and not is_saved(path, text):
            stamps[str(path)] = digest(text)
    return Inputs(tuple(sorted(globs)), digest(sorted(stamps.items())))


async def inputs_with_tests(static: Inputs | None, sources: Sources) -> Inputs:
    """Widens what the checkers read to what the tests may have. If a file changed meanwhile, the result is stale."""
    patterns = static.patterns if static else ()
    if static != await inputs_now(patterns, sources):
        return Inputs((EVERY_FILE, *patterns))
    return await inputs_now((EVERY_FILE, *patterns), sources)


def _stamps(root: Path, names: list[str]) -> dict[str, object]:
    stamps: dict[str, object] = {}
    for name in names:
        if not is_prose(PurePath(name)) and not name.endswith((".patch", ".diff", ".sarif")):  # which we may write
            with suppress(OSError):
                status = os.stat(path := os.path.join(root, name))
                stamps[path] = status.st_mtime_ns, status.st_size, status.st_ino
    return stamps


def may_affect(view: View, verdict: Verdict | None, path: Path) -> bool:
    """Whether the text now at `path` is tied to a draft: it names what the draft changes, or the draft names it.

    That misses a tie through a third file. Accepting does not rely on it, and goes by every file that was read.
    """
    if path in view.draft or verdict is None or verdict.inputs is None:
        return True
    patterns = frozenset(verdict.inputs.patterns) - {EVERY_FILE}
    if not patterns or not name_pattern(patterns).match(path.name):
        return False
    is_source = f"*{path.suffix}" in patterns
    name = view.workspace.name(path)
    if not is_source or any(each.path == name for each in (*verdict.added, *verdict.gaps)):
        return True
    typed = _words_typed(view.workspace.buffers.get(path, ""))
    for changed, file in view.draft.items():
        if changed.parent == path.parent and path.suffix in _SHARE_THEIR_FOLDER:
            return True
        if _module(changed) in typed or _module(path) in _words(file.text or ""):
            return True
        if not typed.isdisjoint(_altered(changed, file.base, file.text)):
            return True
    return False


def _module(path: Path) -> str:
    name = path.parent.name if path.stem in _NAMED_BY_FOLDER else path.stem
    return re.split(r"\W", name)[0]


def _words_in(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text))


_words = lru_cache(maxsize=512)(_words_in)  # of drafts, which last
_words_typed = lru_cache(maxsize=1)(_words_in)


@lru_cache(maxsize=1024)
def _altered(path: Path, base: str | None, text: str | None) -> list[str]:
    from lsp_agent.checks.callers import altered_names

    return altered_names({path: FileDraft.between(path, base, text)})
