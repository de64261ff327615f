from typing import Annotated, Literal

import msgspec

from lsp_agent.agent.calls.tool import Effects, tool
from lsp_agent.agent.gate.context import AgentContext
from lsp_agent.agent.team.worktree import Worktree
from lsp_agent.errors import Refusal


class Enter(msgspec.Struct):
    name: Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9][\w-]{0,63}$", description="Of its branch")] | None = None


class Exit(msgspec.Struct):
    action: Literal["keep", "remove"] = "keep"


@tool("EnterWorktree", effects=lambda args: Effects(args.name or "", acts=True))
async def enter_worktree(args: Enter, context: AgentContext) -> str:
    """Moves this conversation into a git worktree, on a branch of that name: a new one from HEAD, or one that exists.
    Uncommitted changes stay behind."""
    if context.history.folder:
        raise Refusal("You are in a worktree already. Leave it with ExitWorktree first.")
    if context.view.files() or context.has_subagents:
        raise Refusal("A draft is pending, or agents are running. Finish that first.")
    worktree = Worktree(context.view.workspace, args.name or f"agent-{context.conversation.id}")
    if not worktree.top.exists():
        await worktree.add(branch=True)
    await context.move_to(worktree.root)
    return f"The workspace is now {worktree.root}, on the branch {worktree.name}."


@tool("ExitWorktree", effects=lambda args: Effects(args.action, alone=True))
async def exit_worktree(args: Exit, context: AgentContext) -> str:
    """Goes back to the user's workspace, and keeps or removes the worktree."""
    home = context.home
    if not context.history.folder:
        raise Refusal("You are not in a worktree.")
    if context.has_subagents:
        raise Refusal("Agents are still running. Wait for them, or stop them.")
    if args.action == "remove" or context.view.files():
        await context.permit(Effects(args.action, writes_own=True))
    worktree = Worktree(home, context.view.workspace.root.relative_to(home.state / "worktrees").parts[0])
    if args.action == "remove" and (context.view.files() or await worktree.has_unmerged_work()):
        await context.permit(
            Effects(f"remove {worktree.top}, which holds unmerged work or ignored files", acts=True, always_asks=True)
        )
    if args.action == "keep":
        await context.apply_draft("leaving the worktree")
    await context.move_to(None)
    if args.action == "remove":
        await worktree.remove()
    fate = "removed" if args.action == "remove" else f"kept in {worktree.top}"
    return f"The workspace is {home.root} again. The worktree is {fate}."
