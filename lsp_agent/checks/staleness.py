"""Records what a verdict read, and tells from that record when it has to be made again."""

import asyncio
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePath

from msgspec.structs import replace

from lsp_agent.checks.backend import Change
from lsp_agent.checks.callers import altered_names
from lsp_agent.checks.kinds import is_prose
from lsp_agent.checks.project.files import text_on_disk
from lsp_agent.checks.project.sources import Sources, name_pattern
from lsp_agent.checks.specs import Language
from lsp_agent.storage import digest
from lsp_agent.text.lines import is_minified
from lsp_agent.workspace.listing import list_saved_files
from lsp_agent.workspace.verdict import Inputs, Verdict
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import is_saved

_IMPORT = re.compile(
    r"""(?mx) ^[ \t]*(?: (?:from|import)\b[^(\n]*(?:\([^)]*)? | (?:\#\s*include|(?:pub\ )?(?:use|mod)|source)\ .* )
    | (?:from\ |require\(|import\()["'].* | \bcrate::\w+"""
)
_NAMED_BY_FOLDER = ("__init__", "index", "mod")
_SHARE_THEIR_FOLDER = (".go", ".java")  # its files use each other's names without an import


async def inputs_now(languages: Sequence[Language], sources: Sources, *, everything: bool = False) -> Inputs:
    """Stamps the files that checking `languages` reads, or else `everything`. `sources` has just been refreshed."""
    if not (languages or everything):
        return Inputs()
    workspace, is_read = sources.workspace, _pattern_of(languages).match
    stamps: dict[str, object] = {name: at for name, at in sources.stamps.items() if is_read(os.path.basename(name))}
    stamps |= {str(path): sources.stamps[str(path)] for path in sources.overlooked if "." not in path.name}
    for root in workspace.roots if everything else ():
        stamps |= await asyncio.to_thread(_stamps, root, await list_saved_files(workspace, root, hidden=True))
    for path, text in list(workspace.buffers.items()):
        is_input = is_read(path.name) or (everything and not is_prose(path))
        if is_input and workspace.root_of(path) and not is_saved(path, text):
            stamps[str(path)] = digest(text)
    return Inputs(tuple(language.name for language in languages), everything, digest(sorted(stamps.items())))


def with_ties(inputs: Inputs, change: Change, sources: Sources) -> Inputs:
    """Adds the names that tie other files to a change, so that `may_affect` need not read the draft."""
    words = {word for path in change.texts_changed for word in _imported(change.drafted[path] or "")}
    modules = {_module(path) for path in sources.listed if path.stem in words or path.parent.name in words} & words
    return replace(inputs, altered=tuple(altered_names(change.files)), imported=tuple(sorted(modules)))


def _pattern_of(languages: Sequence[Language]) -> re.Pattern[str]:
    return name_pattern(frozenset(pattern for language in languages for pattern in language.patterns))


def _stamps(root: Path, names: list[str]) -> dict[str, object]:
    stamps: dict[str, object] = {}
    for name in names:
        if not is_prose(PurePath(name)) and not name.endswith((".patch", ".diff", ".sarif")):  # which we may write
            with suppress(OSError):
                status = os.stat(path := os.path.join(root, name))
                stamps[path] = status.st_mtime_ns, status.st_size, status.st_ino
    return stamps


def may_affect(view: View, verdict: Verdict, languages: Sequence[Language], path: Path) -> bool:
    """Whether the text now at `path` is tied to a draft: it names what the draft changes, or the draft names it.

    `languages` are those that the verdict read. This misses a tie through a third file, so accepting does not rely on
    it, and goes by every file that was read.
    """
    if path in view.draft or (inputs := verdict.inputs) is None:
        return True
    if not _pattern_of(languages).match(path.name):
        return False
    is_source = any(language.reads(path) or language.is_related(path) for language in languages)
    name = view.workspace.name(path)
    if not is_source or name in [each.path for each in verdict.added] + [gap.path for gap in verdict.gaps]:
        return True
    typed = view.workspace.buffers.get(path) or text_on_disk(path) or ""
    words, imported = _words_typed(typed)
    if _module(path) in inputs.imported or not words.isdisjoint(inputs.altered):
        return True
    if path.suffix in _SHARE_THEIR_FOLDER and any(changed.parent == path.parent for changed in view.draft):
        return True
    return any(_module(changed) in imported for changed in view.draft)


def _module(path: Path) -> str:
    name = path.parent.name if path.stem in _NAMED_BY_FOLDER or path.suffix == ".go" else path.stem
    return re.split(r"\W", name)[0]


def _imported(text: str) -> frozenset[str]:
    """The words in a source's imports, in any language."""
    if is_minified(text):
        return frozenset()
    return frozenset(re.findall(r"\w+", " ".join(_IMPORT.findall(text))))


@lru_cache(maxsize=1)
def _words_typed(text: str) -> tuple[frozenset[str], frozenset[str]]:
    return frozenset(re.findall(r"\w+", text)), _imported(text)
