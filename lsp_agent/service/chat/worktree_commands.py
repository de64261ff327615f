"""Commands on git worktrees."""

from lsp_agent.agent.events import Result
from lsp_agent.service.chat.chat import Chat
from lsp_agent.service.chat.command import command


@command("worktree", "[NAME | keep | remove]", lambda _: ("keep", "remove"))
async def worktree(chat: Chat, word: str) -> Result:
    """Moves this conversation into a git worktree, or out of it."""
    if word in ("keep", "remove"):
        return await chat.call(f"/worktree {word}", "ExitWorktree", {"action": word})
    return await chat.call(f"/worktree {word}".rstrip(), "EnterWorktree", {"name": word or None})
