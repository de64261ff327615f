"""Finds the signatures that the user has altered, and the code that uses them, for "Finish my change"."""

import asyncio
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import webencodings

from lsp_agent.agent.git import git
from lsp_agent.agent.session.session import Session
from lsp_agent.agent.since import back_to
from lsp_agent.checks.backends.lsp.questions import Document
from lsp_agent.checks.diagnostics import CheckerFailed
from lsp_agent.errors import Refusal
from lsp_agent.index.grammars import language_of, source_of
from lsp_agent.index.parsing.definitions import definitions
from lsp_agent.index.parsing.signatures import SignatureChange, changed_since_any
from lsp_agent.permissions.restricted import is_restricted
from lsp_agent.text.lines import split_lines
from lsp_agent.text.positions import width
from lsp_agent.workspace.disk.uris import real_path_of
from lsp_agent.workspace.view import Stage, View
from lsp_agent.workspace.workspace import Workspace

_MOST_GUESSES, _MOST_NAMESAKES = 40, 10
_CONSTRUCTORS = ("__init__", "__new__", "constructor")

Place = tuple[Path, int]  # a file and a row


class Altered(NamedTuple):
    """A changed signature, and its file."""

    path: Path
    change: SignatureChange


class Uses(NamedTuple):
    """The lines that may have to follow a change."""

    certain: list[Place]  # a language server found them
    possible: list[Place]  # they only have the same name


async def committed_text(workspace: Workspace, path: Path) -> str | None:
    """Returns a file's text at git's HEAD, or None if git has none."""
    try:
        data = await git(workspace, path.parent, "cat-file", "blob", f"HEAD:./{path.name}")
    except (Refusal, OSError):
        return None
    return str(webencodings.decode(data, "utf-8", "surrogateescape")[0])


async def altered_signatures(session: Session, here: Path, as_opened: Mapping[Path, str]) -> list[Altered]:
    """Finds the signatures that differ from git's HEAD, or from their files `as_opened` in the editor.

    If the file `here` defines or names some of them, it returns only those.
    """
    workspace, policy = session.workspace, session.home.policy()
    root = workspace.root_of(here) or workspace.root
    earlier = {path: [text] for path, text in as_opened.items() if path == here or workspace.root_of(path) == root}
    with suppress(Refusal):  # there is no repository
        for path, file in (await back_to(workspace, root, None, lambda each: bool(language_of(each)))).items():
            if file.text is not None:
                earlier.setdefault(path, []).append(file.text)
    found = []
    for path, texts in sorted(earlier.items()):
        if (path == here or not is_restricted(policy, path)) and (now := workspace.read(path)) is not None:
            found += [Altered(path, change) for change in await asyncio.to_thread(changed_since_any, path, texts, now)]
    text = workspace.read(here) or ""
    return [each for each in found if each.path == here or _word(_used_name(each.change)).search(text)] or found


async def uses_of(session: Session, altered: list[Altered]) -> Uses:
    """Asks the language server for the uses. Where there is none, the index gives the lines with the same name."""
    view, index, policy = View(session.workspace), session.home.index, session.home.policy()
    certain: list[Place] = []
    possible: list[Place] = []
    for path, change in altered:
        try:
            certain += await _references(session, path, change)
        except CheckerFailed:
            named = await index.references(view, _used_name(change), _MOST_GUESSES, path)
            possible += [(each.path, each.row) for each in named]
        if change.container and change.name not in _CONSTRUCTORS:  # servers leave a method's overrides out
            symbols = await index.symbols(view, change.old_name, _MOST_NAMESAKES)
            possible += [(each.path, each.row) for each in symbols if each.name == change.old_name and each.container]
    own = {(path, change.row) for path, change in altered}

    def listed(places: set[Place]) -> list[Place]:
        return sorted(
            each for each in places - own if session.workspace.root_of(each[0]) and not is_restricted(policy, each[0])
        )

    return Uses(listed(set(certain)), listed(set(possible) - set(certain)))


async def _references(session: Session, path: Path, change: SignatureChange) -> list[Place]:
    stage, name, row = Stage(session.workspace, {}), _used_name(change), change.row
    text = stage.read(path)
    lines = split_lines(text)
    if change.name in _CONSTRUCTORS:
        defined = definitions(language_of(path) or "", source_of(text))
        row = next((each.row for each in defined if each.qualified == change.container), row)
    elif name != change.name:  # the callers still use the old name, so the server is shown that
        lines[row] = _word(change.name).sub(lambda _: name, lines[row], count=1)
        stage.write(path, "".join(lines))
    if not (found := _word(name).search(lines[row])):
        raise CheckerFailed(f"`{name}` is not on its line.")
    position = {"line": row, "character": width(lines[row][: found.start()], "utf-16")}

    async def ask(document: Document) -> Any:
        return await document.ask("references", position=position, context={"includeDeclaration": False})

    replies = await session.home.checker.service.ask_all(stage, path, ask, name)
    places = [(real_path_of(each["uri"]), each["range"]["start"]["line"]) for reply in replies for each in reply or ()]
    return [(used, line) for used, line in places if used]


def _used_name(change: SignatureChange) -> str:
    """A constructor is called by the name of its class."""
    is_constructor = change.name in _CONSTRUCTORS and change.container
    return change.container.rpartition(".")[2] if is_constructor else change.old_name


def _word(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w$]){re.escape(name)}(?![\w$])")
