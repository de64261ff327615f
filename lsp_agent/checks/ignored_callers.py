"""Finds the uses of changed code in files that git ignores, such as a local script or generated code."""

import os
from collections import defaultdict
from collections.abc import Collection
from functools import cache
from pathlib import Path

from lsp_agent.checks.callers import offered
from lsp_agent.checks.project.files import Files
from lsp_agent.checks.project.sources import Sources
from lsp_agent.checks.specs import Language
from lsp_agent.checks.uses import Target, uses_in
from lsp_agent.index.grammars import language_of, source_of
from lsp_agent.index.parsing.definitions import LARGEST_SOURCE

_MOST_FILES = 500  # an ignored folder with more sources holds dependencies or a build
_LONGEST_LINE = 500  # on average; a file with longer ones is a minified bundle


def ignored_callers(
    targets: list[Target], language: Language, sources: Sources, files: Files, seen: Collection[Path]
) -> dict[Path, str]:
    """Returns the ignored sources that use one of `targets`, each with its name. Those in `seen` are left out.

    A build, or a copy of the project, defines the name for itself. Its uses are of that definition, and do not count.
    """
    found: dict[Path, str] = {}
    names = {each.name for each in targets}
    for group in _groups(sources):
        if len(group) > _MOST_FILES:
            continue
        paths = (path for path in map(Path, group) if language.reads(path) or language.is_related(path))
        texts = {path: files.text(path) or "" for path in files.containing(paths, names) if path not in seen}
        if any(len(text) > min(LARGEST_SOURCE, _LONGEST_LINE * (text.count("\n") + 1)) for text in texts.values()):
            continue
        own = {target for path, text in texts.items() for target in _defined(path, text)}
        others = [each for each in targets if each not in own]
        for path, text in texts.items():
            if use := next(uses_in(path, text, others), None):
                found[path] = use[1]
    return found


def _defined(path: Path, text: str) -> list[Target]:
    offers = offered(path, language, source_of(text)) if (language := language_of(path)) else ()
    return [Target(each.name, each.owner) for each in offers if each.signature]


def _groups(sources: Sources) -> list[list[str]]:
    """Groups the ignored sources by their outermost ignored folder. One among the project's files stands alone."""
    if not sources.ignored:
        return []
    in_project = {str(root) for root in sources.workspace.roots}
    for folder in {os.path.dirname(path) for path in sources.listed}:
        while folder not in in_project:
            in_project.add(folder)
            folder = os.path.dirname(folder)

    @cache
    def outermost(folder: str) -> str:
        parent = os.path.dirname(folder)
        return folder if parent in in_project else outermost(parent)

    stems = {os.path.splitext(path)[0] for path in sources.listed}
    groups = defaultdict(list)
    for name in sources.ignored:
        folder, file = os.path.split(name)
        if folder not in in_project:
            groups[outermost(folder)].append(name)
        elif os.path.join(folder, file.partition(".")[0]) not in stems:  # `a.js` and `a.d.ts` are built from `a.ts`
            groups[name].append(name)
    return list(groups.values())
