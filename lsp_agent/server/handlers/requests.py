"""The argument of `lspAgent.run`, and the task that it asks for."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from lsp_agent.agent.calls.consent import withholds
from lsp_agent.agent.instructions.skills import Skills
from lsp_agent.agent.prompting.attachments import media
from lsp_agent.agent.region import Region
from lsp_agent.agent.session import Session
from lsp_agent.agent.task import Task, title_of
from lsp_agent.checks.diagnostics import Diagnostic
from lsp_agent.errors import AgentError, UsageError
from lsp_agent.fixing.quick_fix import fix_task
from lsp_agent.index.index import Index
from lsp_agent.models.messages import Attachment
from lsp_agent.server.buffers.notebooks import Notebook
from lsp_agent.server.client import rows_of, to_range
from lsp_agent.server.parts import Parts
from lsp_agent.service import actions
from lsp_agent.text.lines import split_lines
from lsp_agent.workspace.media import media_type
from lsp_agent.workspace.uris import real_path_of
from lsp_agent.workspace.view import View

Action = Literal[
    "ask", "edit", "fix", "fixAll", "finish", "comment", "explain", "refactor", "document", "tests", "skill"
]
_ON_CODE = {
    "explain": actions.explain,
    "refactor": actions.refactor,
    "document": actions.document,
    "tests": actions.write_tests,
}
_MOST_CALLERS = 40


class _Position(msgspec.Struct):
    line: Annotated[int, msgspec.Meta(ge=0)]
    character: Annotated[int, msgspec.Meta(ge=0)]


class Span(msgspec.Struct):
    start: _Position
    end: _Position

    @property
    def rows(self) -> range:
        first, last = (min(each.line, 2**31 - 1) for each in (self.start, self.end))  # LSP's largest number
        return rows_of(to_range((first, 0), (last, min(self.end.character, 1))))


class Attached(msgspec.Struct):
    """A file by its URI, or pasted data."""

    uri: str | None = None
    name: str = "pasted"
    data: bytes = b""

    def load(self) -> Path | Attachment:
        path = real_path_of(self.uri) if self.uri else None
        return path or media(self.uri or self.name, media_type(self.data), self.data)


class Run(msgspec.Struct):
    prompt: str = ""  # for `fix`, the diagnostic's message; for `skill`, its name
    action: Action = "ask"
    uri: str | None = None
    range: Span | None = None
    conversation: str | None = None
    attachments: tuple[Attached, ...] = ()
    wait: bool = False

    @property
    def has_selection(self) -> bool:
        return self.range is not None and self.range.start != self.range.end

    def __post_init__(self) -> None:
        if self.action in ("ask", "edit") and not self.prompt.strip():
            raise ValueError("`prompt` is empty")
        if self.action != "ask" and not (self.uri and (self.range or self.action in ("fixAll", "finish"))):
            raise ValueError(f"`{self.action}` needs `uri` and `range`")


async def task_for(run: Run, session: Session, parts: Parts) -> Task:
    path = parts.documents.path_of(run.uri) if run.uri else None
    shareable = path and (path in parts.documents.buffers or session.workspace.root_of(path))
    if path and shareable and run.action == "finish":
        task = await _finish(session, path, parts)
    elif path and path in parts.documents.notebooks:
        task = _in_notebook(run, session, parts.documents.notebooks[path])
    elif path and shareable and run.range:
        earlier = session.proposals.find(run.conversation) if run.conversation else None
        text = (earlier.view(session.workspace) if earlier else View(session.workspace)).read(path)
        rows, size = run.range.rows, len(split_lines(text))
        task = await _on_region(
            run, session, Region(path, text, range(min(rows.start, max(size - 1, 0)), min(rows.stop, size)))
        )
    elif run.action == "ask":
        where = f"\n\nI am looking at {session.workspace.name(path)}." if path else ""
        task = Task(run.prompt + where, title_of(run.prompt))
    else:
        raise UsageError(f"`{run.action}` works on a file that is open or in the workspace. Save {run.uri} first.")
    said = run.prompt if run.action in ("ask", "edit") else ""
    return replace(task, conversation=run.conversation, said=said, attachments=tuple(a.load() for a in run.attachments))


async def _on_region(run: Run, session: Session, region: Region) -> Task:
    workspace = session.workspace
    if run.action == "fix":
        return await _fix(session, region, run.prompt)
    if run.action == "comment":
        if not (comment := next(filter(None, map(actions.ai_comment, region.lines)), None)):
            raise AgentError("There is no `ai:` comment here any more.")
        return actions.follow_comment(workspace, region.widened(), comment)
    if run.action == "skill":
        if not (skill := session.resource(Skills).all().get(run.prompt)):
            raise AgentError(f"There is no skill `{run.prompt}`.")
        task = actions.ask(workspace, region if len(region.rows) > 1 else region.widened(), skill.prompt())
        return replace(task, title=skill.code_action or skill.name)
    if run.action in _ON_CODE:
        # Helix always has one character selected, so a selection within a line stands for its definition.
        return _ON_CODE[run.action](workspace, region if len(region.rows) > 1 else region.widened())
    return (actions.edit if run.action == "edit" else actions.ask)(
        workspace, region if run.has_selection else region.widened(), run.prompt
    )


async def _fix(session: Session, region: Region, message: str) -> Task:
    workspace, around, path = session.workspace, region.widened(), region.path
    if message:
        return fix_task(workspace, around, [Diagnostic(path, region.rows.start, message, "")], ours=False)
    if errors := [error for error in session.checker.forwarded.get(path, ()) if error.row in region.rows]:
        return fix_task(workspace, around, errors, ours=False)
    found = await session.checker.errors(workspace.root_of(path) or workspace.root, [path])
    if errors := [error for error in found if error.path == path and error.row in around.rows]:
        return fix_task(workspace, around, errors, ours=True)
    raise AgentError("The checkers report no error here.")


async def _finish(session: Session, path: Path, parts: Parts) -> Task:
    if not (changes := parts.unfinished.found(path)):
        raise AgentError(f"No signature in {path.name} has changed since it was opened.")
    policy = session.policy(read_only=True)
    view, index = View(session.workspace), session.resource(Index)
    uses = [use for change in changes for use in await index.references(view, change.old_name, _MOST_CALLERS, path)]
    return actions.finish_change(
        view, path, changes, [(use.path, use.row) for use in uses if not withholds(policy, use.path)]
    )


def _in_notebook(run: Run, session: Session, notebook: Notebook) -> Task:
    cells = [(at, "".join(cell.lines)) for at, cell in enumerate(notebook.cells) if cell.uri == run.uri]
    return actions.in_cell(session.workspace.name(notebook.path), cells[0] if cells else None, run.action, run.prompt)
