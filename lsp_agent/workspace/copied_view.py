"""The view of a subagent's worktree."""

from collections.abc import Callable
from typing import TypeVar

from lsp_agent.errors import Refusal
from lsp_agent.workspace.view import Stage, View
from lsp_agent.workspace.workspace import Workspace

T = TypeVar("T")


class CopiedView(View):
    """A subagent's worktree. Its draft is written with no review, so it may hold no file from anywhere else."""

    def __init__(self, workspace: Workspace, source: View) -> None:
        super().__init__(workspace)
        self.source = source

    async def edit(self, change: Callable[[Stage], T]) -> T:
        """Edits the draft, and refuses any file outside the worktree."""

        def confined(stage: Stage) -> T:
            result = change(stage)
            if not all(path.is_relative_to(self.workspace.root) for path in stage.draft):
                raise Refusal(f"You can only edit the files in your worktree, {self.workspace.root}.")
            return result

        return await super().edit(confined)
