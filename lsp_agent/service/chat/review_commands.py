"""Commands on proposals."""

from lsp_agent.service.chat.chat import Chat
from lsp_agent.service.chat.command import command
from lsp_agent.service.review import Reviews
from lsp_agent.text.markdown import literal


@command("accept")
async def accept(chat: Chat, _: str) -> str:
    """Applies this conversation's proposal, or else the newest."""
    accepted = await Reviews(chat.session).accept(chat.own_proposal())
    return f"Applied. {literal(accepted.warning)}".rstrip()


@command("reject")
async def reject(chat: Chat, _: str) -> str:
    """Drops this conversation's proposal, or else the newest."""
    await Reviews(chat.session).reject(chat.own_proposal())
    return "Rejected."


@command("undo")
async def undo(chat: Chat, _: str) -> str:
    """Reverses the last applied change."""
    return f"Reversed: {literal(await Reviews(chat.session).undo())}"
