"""Gathers the user's and the project's instructions, from the top of the repository down to the files in hand."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import msgspec

from lsp_agent import storage
from lsp_agent.agent.instructions.documents import Document, imports_in, parse_document
from lsp_agent.errors import Refusal, explain
from lsp_agent.permissions.secret_files import is_secret
from lsp_agent.settings.other_agents.setup_file import SetupFile
from lsp_agent.settings.places import Place, places_of
from lsp_agent.text.lines import shortened, to_lf
from lsp_agent.text.paths import upwards
from lsp_agent.workspace.copied_view import CopiedView
from lsp_agent.workspace.disk.entries import Stamp, stamp_at
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import repository_of

_LONGEST_FILE, _LEAST_TOTAL, _MOST_TOTAL = 32_000, 40_000, 128_000  # in characters
_MOST_HOPS = 4
_PLACES = places_of("instructions")
_RULE_FOLDERS = [place for place in _PLACES if place.pattern]


def memory_file() -> Path:
    """Returns the file of what the user has asked the agent to remember."""
    return storage.home("config") / "memory.md"


def instructions_file(view: View, folder: Path) -> Path | None:
    """Returns the folder's file that new instructions are added to, if it has one."""
    paths = (folder / name for name in ("AGENTS.md", "CLAUDE.md"))
    return next((path for path in paths if path.is_file() or path in view.draft), None)


def standing_instructions(view: View, withheld: Callable[[Path], bool], window: int) -> str:
    """Returns the instructions for the whole workspace. They get about a quarter of a `window` of so many tokens."""
    view = view.source if isinstance(view, CopiedView) else view  # the copy may not be checked out yet
    room = min(max(window, _LEAST_TOTAL), _MOST_TOTAL)
    return _Reader(view, withheld).render(_standing_sources(view), room=room)


def nearer_instructions(
    view: View, paths: Iterable[Path], told: dict[Path, Stamp | None], withheld: Callable[[Path], bool]
) -> str:
    """Returns the new or changed instructions for `paths`, and notes their files in `told`."""
    if not (paths := [path for path in paths if view.workspace.root_of(path)]):
        return ""
    reader = _Reader(view, withheld)
    rules = _standing_sources(view, _RULE_FOLDERS)  # the other standing files were sent at the start
    by_folder = {folder: _sources_down_to(view, folder) for folder in dict.fromkeys(path.parent for path in paths)}
    new = []
    for path in paths:
        below = by_folder[path.parent]
        for source in (*rules, *below):
            stamp = stamp_at(os.path.realpath(source.file))
            if (source.file, stamp) in told.items():
                continue
            document = reader.document(source)
            if (document.always and source in below) or document.covers(path, source.folder):
                told[source.file] = stamp
                new.append(source)
    if not new:
        return ""
    earlier = [source for sources in by_folder.values() for source in sources if source.file in told]
    reader.render(_standing_sources(view))  # to learn what is not to be repeated
    reader.render([source for source in earlier if source not in new], applying=True)
    return reader.render(new, applying=True)


def instruction_files(view: View) -> list[SetupFile]:
    """Says what became of each file that holds for the whole workspace."""
    reader, files = _Reader(view, lambda _: False), []
    for source in _standing_sources(view):
        files.append(file := SetupFile(source.file, "instructions"))
        try:
            document = reader.parsed(source)
        except (Refusal, OSError) as error:
            file.problem = explain(error)
            continue
        imports = imports_in(document.text, source.file)
        file.not_understood = [
            f"@{name} may not be read" for name, to in imports if not reader.may_read(to, source.top)
        ]
        if len(document.text) > _LONGEST_FILE:
            file.not_understood.append(f"all past {_LONGEST_FILE:,} characters, which the model is told to read itself")
        if not reader.may_read(source.file, source.top):
            file.problem = "it is a link to a file that may not be read"
        elif not (document.always or document.globs or document.description):
            file.not_understood.append("when it applies, so it is sent only if a prompt names it")
    return files


class _Source(msgspec.Struct, frozen=True):
    """A file of instructions."""

    file: Path
    place: Place
    folder: Path  # what its globs start from
    top: Path | None  # the project, which its links and imports may not leave; None for the user's own


def _standing_sources(view: View, places: Sequence[Place] = _PLACES) -> list[_Source]:
    """Lists the user's files, and those from the top of the repository down to the workspace."""
    root = view.workspace.root
    top = repository_of(root) or root
    sources = [_Source(file, place, root, None) for place in places if place.is_users for file in place.files(root)]
    for folder in _folders_between(top, root):
        sources += _sources_in(view, folder, top, places)
    return sources


def _folders_between(top: Path, last: Path) -> Iterable[Path]:
    return reversed(upwards(last)[: len(last.parts) - len(top.parts) + 1])


def _sources_down_to(view: View, last: Path) -> list[_Source]:
    """Lists those from a root down to the folder `last`, apart from the workspace's own."""
    if not (root := view.workspace.root_of(last)):
        return []
    folders = _folders_between(root, last)
    return [source for folder in folders if folder != view.workspace.root for source in _sources_in(view, folder, root)]


def _sources_in(view: View, folder: Path, top: Path, places: Sequence[Place] = _PLACES) -> Iterator[_Source]:
    for place in (place for place in places if not place.is_users):
        drafted = [folder / place.path] if not place.pattern and folder / place.path in view.draft else []
        yield from (_Source(file, place, folder, top) for file in drafted or place.files(folder))


class _Reader:
    """Turns sources into text for a model, with each text in it once."""

    def __init__(self, view: View, withheld: Callable[[Path], bool]) -> None:
        self._view, self._withheld = view, withheld
        self._sent: list[str] = []
        self._room = 0  # how many more characters fit

    def document(self, source: _Source) -> Document:
        if not self.may_read(source.file, source.top):
            return Document("")
        try:
            return self.parsed(source)
        except (Refusal, OSError) as error:
            return Document(_unreadable(source.file, error))

    def parsed(self, source: _Source) -> Document:
        return parse_document(self._text(source.file), source.place)

    def render(self, sources: Iterable[_Source], *, applying: bool = False, room: int = _LEAST_TOTAL) -> str:
        """With `applying`, the sources' conditions are known to be met."""
        sections: list[str] = []
        optional = []
        self._room = room
        for source in sources:
            document, name = self.document(source), self._view.workspace.name(source.file)
            if source.file == memory_file():
                heading = "What the user has asked you to remember"
            else:
                heading = f"The {'project' if source.top else 'user'}'s instructions, from {name}"
            if document.globs:
                heading += f", for {', '.join(document.globs)}"
            if document.always or applying:
                sections += self._sections(heading, document.text, source.file, source, _MOST_HOPS)
            elif document.description and document.text and not document.globs:
                optional.append(f"- {name}: {document.description}")
        if optional:
            sections.append("\n".join(["More instructions, to read when one fits the task:", *optional]))
        return "\n\n".join(sections)

    def _sections(self, heading: str, text: str, file: Path, source: _Source, hops: int) -> Iterator[str]:
        lines = "\n".join(["", *filter(None, map(str.strip, text.splitlines())), ""])
        if text and not any(lines in sent for sent in self._sent):
            self._sent.append(lines)
            shown = shortened(
                text, _LONGEST_FILE, "\n[The file is too long to show whole. Read the rest before you begin.]\n"
            )
            if len(shown) > self._room:
                yield f"{heading}: there is no room for them here, so read the file."
                return
            self._room -= len(shown)
            yield f"{heading}:\n{shown}"
            yield from self._imported(text, file, source, hops)

    def _imported(self, text: str, file: Path, source: _Source, hops: int) -> Iterator[str]:
        imports = imports_in(text, file)
        if source.place.pattern and file == source.file:  # Cursor's rules name files from the project's folder
            imports = imports or imports_in(text, source.folder / file.name)
        for name, path in imports if hops else ():
            if not self.may_read(path, source.top):
                yield f"@{name} is not included, since reading it needs the user's permission."
                continue
            try:
                imported = self._text(path).strip()
            except (Refusal, OSError) as error:
                imported = _unreadable(path, error)
            yield from self._sections(f"The imported file @{name}", imported, path, source, hops - 1)

    def may_read(self, file: Path, top: Path | None) -> bool:
        """A link or an import must not bring in what the model could not read."""
        real = Path(os.path.realpath(file))
        if top is None:
            return not (is_secret(real) or self._withheld(real))
        inside = any(real.is_relative_to(folder) for folder in (top, *self._view.workspace.granted))
        private = {".git", ".lsp-agent"} & set(real.relative_to(top).parts if real.is_relative_to(top) else real.parts)
        homes = (storage.home("config"), storage.home("state"))
        own = any(home in real.parents and home not in top.parents for home in homes)  # a worktree is in the state
        return inside and not (private or own or is_secret(real) or self._withheld(real))

    def _text(self, file: Path) -> str:
        return to_lf(self._view.find(Path(os.path.realpath(file))) or "")


def _unreadable(file: Path, error: Exception) -> str:
    return f"({file.name} could not be read, so tell the user why: {explain(error)})"
