"""The argument of `lspAgent.run`, and the task that it asks for."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from lsp_agent.server.client import rows_of, to_range
from lsp_agent.server.components import Components
from lsp_agent.service.requests.code_action import Action, CodeAction, Pasted
from lsp_agent.workspace.disk.uris import real_path_of


class _Position(msgspec.Struct):
    line: Annotated[int, msgspec.Meta(ge=0)]
    character: Annotated[int, msgspec.Meta(ge=0)]


class Span(msgspec.Struct):
    """An LSP range in a command's argument."""

    start: _Position
    end: _Position

    @property
    def rows(self) -> range:
        """The rows that it covers."""
        first, last = (min(each.line, 2**31 - 1) for each in (self.start, self.end))  # LSP's largest number
        return rows_of(to_range((first, 0), (last, min(self.end.character, 1))))


class Attached(msgspec.Struct):
    """A file by its URI, or pasted data."""

    uri: str | None = None
    name: str = "pasted"
    data: bytes = b""

    def load(self) -> Path | Pasted:
        """Returns the attachment as the service takes it."""
        path = real_path_of(self.uri) if self.uri else None
        return path or Pasted(self.uri or self.name, self.data)


class Run(msgspec.Struct):
    """The argument of `lspAgent.run` and `lspAgent/chat`."""

    prompt: str = ""  # for `fix`, the diagnostic's message; for `skill`, its name
    action: Action | Literal["fixAll"] = "ask"
    uri: str | None = None
    range: Span | None = None
    conversation: str | None = None
    attachments: tuple[Attached, ...] = ()
    wait: bool = False

    @property
    def has_selection(self) -> bool:
        """Whether the range is more than a cursor."""
        return self.range is not None and self.range.start != self.range.end

    def __post_init__(self) -> None:
        if self.action in ("ask", "edit") and not self.prompt.strip():
            raise ValueError("`prompt` is empty")
        if self.action != "ask" and not (self.uri and (self.range or self.action in ("fixAll", "finish"))):
            raise ValueError(f"`{self.action}` needs `uri` and `range`")


def code_action(run: Run, components: Components) -> CodeAction:
    """Turns the argument of `lspAgent.run` into what the service takes. `fixAll` is no code action."""
    assert run.action != "fixAll"
    path = components.documents.path_of(run.uri) if run.uri else None
    notebook = components.documents.notebooks.get(path) if path else None
    all_cells = enumerate(notebook.cells if notebook else ())
    cells = [(at, "".join(cell.lines)) for at, cell in all_cells if cell.uri == run.uri]
    return CodeAction(
        run.action,
        run.prompt,
        path,
        run.range.rows if run.range else None,
        has_selection=run.has_selection,
        is_notebook=notebook is not None,
        cell=cells[0] if cells else None,
        as_opened=components.unfinished.as_opened if run.action == "finish" else {},
        attachments=tuple(each.load() for each in run.attachments),
        is_watched=not run.wait,
        conversation=run.conversation,
    )
