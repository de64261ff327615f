"""A task about a place in the code, as an editor asks for it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from lsp_agent.agent.events import Frontend, Result
from lsp_agent.agent.instructions.skills import Skills
from lsp_agent.agent.loop.runner import run_task
from lsp_agent.agent.prompting.attachments import media
from lsp_agent.agent.region import Region
from lsp_agent.agent.session.session import Session
from lsp_agent.agent.task import Task, title_of
from lsp_agent.checks.diagnostics import Diagnostic
from lsp_agent.errors import AgentError, UsageError
from lsp_agent.fixing.quick_fix import fix_task
from lsp_agent.models.messages import Attachment
from lsp_agent.permissions.paths import denying_rule
from lsp_agent.permissions.policy import Access
from lsp_agent.permissions.restricted import is_restricted
from lsp_agent.service.requests import action_tasks
from lsp_agent.service.requests.refining import changes_in, placed, proposal_changing, proposal_changing_cell
from lsp_agent.service.requests.request import TaskRequest
from lsp_agent.text.diffs.diff import Change, rows_after
from lsp_agent.text.lines import split_lines
from lsp_agent.workspace.disk.media import media_type
from lsp_agent.workspace.view import View

Action = Literal["ask", "edit", "fix", "finish", "comment", "explain", "refactor", "document", "tests", "skill"]
_ON_CODE = {
    "explain": action_tasks.explain,
    "refactor": action_tasks.refactor,
    "document": action_tasks.document,
    "tests": action_tasks.write_tests,
}
_MOST_OTHER_ERRORS = 10


class Pasted(msgspec.Struct, frozen=True):
    """An image, a PDF or a video that is in no file."""

    name: str
    data: bytes


class CodeAction(TaskRequest, frozen=True):
    """Asks for an action on some lines of a file. `ask` needs neither."""

    action: Action
    prompt: str = ""  # for `fix`, the diagnostic's message; for `skill`, its name
    path: Path | None = None
    rows: range | None = None
    has_selection: bool = False  # otherwise `rows` is only where the cursor is
    is_notebook: bool = False
    cell: tuple[int, str] | None = None  # in a notebook: the cell's index and its text
    as_opened: Mapping[Path, str] = {}  # for `finish`: the editor's files before any typing
    attachments: tuple[Path | Pasted, ...] = ()
    is_watched: bool = False  # a person, not a script, reviews it; a quick action's hunks then come before their tests

    async def run(self, session: Session, frontend: Frontend) -> Result:
        task = await self.task(session)
        if not self.conversation and (refinement := self._as_refinement(session, task)):
            task = await refinement.task(session)
        applies_unasked = session.settings.mode in ("accept-edits", "bypass")
        defers_tests = self.is_watched and task.quick is not None and not applies_unasked
        takes_over = self.is_watched and task.quick is None
        return await run_task(session, replace(task, defers_tests=defers_tests, takes_over=takes_over), frontend)

    async def task(self, session: Session) -> Task:
        """Builds the agent's task, which quotes the code."""
        workspace, path = session.workspace, self.path
        shareable = path and (path in workspace.buffers or workspace.root_of(path))
        if path and self._must_not_quote(session, path):
            task = Task(f"{self.prompt}\n\nI am looking at {workspace.name(path)}.", title_of(self.prompt))
        elif path and shareable and self.action == "finish":
            task = await self._finish(session, path)
        elif path and self.is_notebook:
            task = action_tasks.in_cell(workspace.name(path), self.cell, self.action, self.prompt)
        elif path and shareable and self.rows is not None:
            task = await self._on_region(session, self._region(session, path, self.rows))
        elif self.action == "ask":
            where = f"\n\nI am looking at {workspace.name(path)}." if path else ""
            task = Task(self.prompt + where, title_of(self.prompt))
        else:
            name = path or "the file"
            raise UsageError(f"`{self.action}` works on a file that is open or in the workspace. Save {name} first.")
        said = self.prompt if self.action in ("ask", "edit") else ""
        return replace(task, conversation=self.conversation, said=said, attachments=tuple(map(_load, self.attachments)))

    def _as_refinement(self, session: Session, task: Task) -> "CodeAction | None":
        """Returns the same action on the pending proposal that changes its lines or its cell, if one does."""
        if task.quick and self.rows is not None:
            rows = self.rows if self.action == "fix" else task.quick.rows
            earlier = proposal_changing(session, task.quick.path, [rows])
            return replace(self, conversation=earlier.id) if earlier else None
        is_on_cell = self.action in ("edit", "fix", "refactor", "document")
        if (
            is_on_cell
            and self.path
            and self.cell
            and (found := proposal_changing_cell(session, self.path, self.cell[0]))
        ):
            return replace(self, conversation=found[0].id, cell=found[1])
        return None

    def _must_not_quote(self, session: Session, path: Path) -> bool:
        """A chat message comes with whatever file is open. Any other action is the user's yes, unless a rule denies."""
        policy = session.home.policy()
        if self.action == "ask":
            return is_restricted(policy, path)
        if rule := denying_rule(policy, "Read", Access(path, path, edits=False)):
            raise UsageError(f"{session.workspace.name(path)} may not be sent to the model: the rule {rule} covers it.")
        return False

    def _region(self, session: Session, path: Path, rows: range) -> Region:
        earlier = session.home.review.proposals.find(self.conversation) if self.conversation else None
        text = (earlier.view(session.workspace) if earlier else View(session.workspace)).read(path)
        size = len(split_lines(text))
        rows = rows_after(rows, self._pending_changes(session, path))  # the editor's text does not have them yet
        return Region(path, text, range(min(rows.start, max(size - 1, 0)), min(rows.stop, size)))

    def _pending_changes(self, session: Session, path: Path) -> list[Change]:
        earlier = session.home.review.proposals.find(self.conversation) if self.conversation else None
        return changes_in(session, earlier, path) if earlier else []

    async def _on_region(self, session: Session, region: Region) -> Task:
        workspace = session.workspace
        if self.action == "fix":
            return await _fix(session, region, self.prompt, self._pending_changes(session, region.path))
        if self.action == "comment":
            if not (comment := next(filter(None, map(action_tasks.ai_comment, region.lines)), None)):
                raise AgentError("There is no `ai:` comment here any more.")
            return action_tasks.follow_comment(workspace, region.widened(), comment)
        if self.action in ("ask", "edit"):
            make = action_tasks.edit if self.action == "edit" else action_tasks.ask
            return make(workspace, region if self.has_selection else region.widened(), self.prompt)
        # Helix always has one character selected, so a selection within a line stands for its definition.
        region = region if len(region.rows) > 1 else region.widened()
        if self.action in _ON_CODE:
            return _ON_CODE[self.action](workspace, region)
        if not (skill := session.resource(Skills).all().get(self.prompt)):
            raise AgentError(f"There is no skill `{self.prompt}`.")
        task = action_tasks.ask(workspace, region, str(skill.invoke()))
        return replace(task, title=skill.code_action or skill.name, deny=skill.deny)

    async def _finish(self, session: Session, path: Path) -> Task:
        from lsp_agent.service.unfinished import altered_signatures, uses_of

        if not (altered := await altered_signatures(session, path, self.as_opened)):
            raise AgentError("There is no change to finish: no signature here has changed since the last commit.")
        return action_tasks.finish_change(View(session.workspace), altered, await uses_of(session, altered))


def _load(attached: Path | Pasted) -> Path | Attachment:
    return attached if isinstance(attached, Path) else media(attached.name, media_type(attached.data), attached.data)


async def _fix(session: Session, region: Region, message: str, pending: Sequence[Change]) -> Task:
    workspace, checker, around, path = session.workspace, session.home.checker, region.widened(), region.path
    reported = [error for error in placed(checker.forwarded.get(path, ()), pending) if error.row in around.rows]
    chosen = [error for error in reported if error.row in region.rows]
    if message:
        chosen = [Diagnostic(path, region.rows.start, message, "")]
    if chosen:  # the definition's other errors often have the same cause
        places = {(error.row, error.message) for error in chosen}
        others = [error for error in reported if (error.row, error.message) not in places]
        return fix_task(workspace, around, [*chosen, *others[:_MOST_OTHER_ERRORS]], ours=False, refines=bool(pending))
    found = await checker.errors(workspace.root_of(path) or workspace.root, [path])
    in_file = placed([error for error in found if error.path == path], pending)
    if errors := [error for error in in_file if error.row in around.rows]:
        return fix_task(workspace, around, errors, ours=True, refines=bool(pending))
    raise AgentError("The checkers report no error here.")
