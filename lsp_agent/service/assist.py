"""What a front end needs while the user types: completions, symbols, and the actions that skills add."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from lsp_agent.agent.instructions.skills import Skills
from lsp_agent.agent.session.session import Session
from lsp_agent.checks.diagnostics import Diagnostic
from lsp_agent.permissions.secrets import Secrets
from lsp_agent.service.completion import Completion
from lsp_agent.text.clean import well_formed_data
from lsp_agent.workspace.view import View


class FoundSymbol(msgspec.Struct, frozen=True):
    """A definition in the workspace."""

    name: str
    kind: int  # as LSP numbers them
    container: str
    path: Path
    row: int


class EditorError(msgspec.Struct, frozen=True):
    """An error that one of the editor's other language servers reports."""

    row: int
    message: str
    source: str
    code: str


class FoundError(msgspec.Struct, frozen=True):
    """An error that our own checkers report. Its place counts from 0, and `character` is in UTF-16 units."""

    line: int
    character: int
    message: str
    source: str
    code: str


class Assist:
    """Answers a front end's small, frequent questions. None of them runs a model."""

    def __init__(self, session: Session) -> None:
        self._session = session

    async def complete(self, text: str) -> list[Completion]:
        """Completes a chat message, given up to the cursor."""
        from lsp_agent.service.chat.completion import complete

        return well_formed_data(await complete(self._session, text))

    async def symbols(self, query: str, most: int) -> list[FoundSymbol]:
        """Finds definitions by a part of their name."""
        from lsp_agent.index.parsing.kinds import SYMBOL_KINDS

        found = await self._session.home.index.symbols(View(self._session.workspace), query, most)
        return [FoundSymbol(each.name, SYMBOL_KINDS[each.kind], each.container, each.path, each.row) for each in found]

    async def committed_text(self, path: Path) -> str | None:
        """Returns a file's text at git's HEAD, or None if git has none."""
        from lsp_agent.service.unfinished import committed_text

        return await committed_text(self._session.workspace, path)

    def skill_actions(self, *, look_again: bool = True) -> dict[str, str]:
        """Returns the title of the code action of each skill that has one, by the skill's name."""
        skills = self._session.resource(Skills)
        found = skills.all() if look_again else skills.last_seen()
        return {skill.name: skill.code_action for skill in found.values() if skill.code_action}

    def toolbox(self) -> str:
        """Describes the toolbox in a few words, for a prompt."""
        from lsp_agent.service.chat.toolbox import status

        return status(self._session)

    async def errors_in(self, path: Path) -> list[FoundError]:
        """Returns the errors that the checkers find in a file as the user has it, for an editor to underline."""
        if not (root := self._session.workspace.root_of(path)):
            return []
        found = await self._session.home.checker.errors(root, [path])
        own = [error for error in found if error.path == path]
        return [FoundError(error.row, error.column, error.message, error.source, error.code) for error in own]

    def note_editor_errors(self, path: Path, errors: Iterable[EditorError]) -> None:
        """Keeps a file's errors from other language servers, for a later Fix."""
        found = [Diagnostic(path, each.row, each.message, each.source, each.code) for each in errors]
        self._session.home.checker.forwarded[path] = found

    async def holds_a_secret(self, text: str) -> bool:
        """Says whether `text` has a secret in it, and so must not be stored."""
        return await self._session.resource(Secrets).mask(text) != text
