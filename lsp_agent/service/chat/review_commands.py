"""Commands on proposals and verdicts."""

from lsp_agent.agent.summary import outcome
from lsp_agent.service.chat.chat import Chat
from lsp_agent.service.chat.command import command
from lsp_agent.service.chat.rewind import applied_diff
from lsp_agent.service.check import as_markdown, check_working_tree
from lsp_agent.service.review import Reviews
from lsp_agent.text.lines import fenced
from lsp_agent.text.markdown import literal


@command("diff")
async def diff(chat: Chat, _: str) -> str:
    """Shows the pending change with its verdict, or else what this conversation has applied."""
    reviews = Reviews(chat.session)
    if not chat.own_proposal() and chat.conversation and (applied := applied_diff(chat)):
        return f"Nothing is pending here. This conversation has applied:\n{fenced(applied, 'diff')}"
    if not (chat.own_proposal() or reviews.pending()):
        return "There is no change to show."
    summary = reviews.summary(await reviews.with_current_verdict(reviews.choose(chat.own_proposal())))
    if summary is None:
        return "Your files already contain every change in this proposal."
    return f"{fenced(summary.diff, 'diff')}\n\n{literal(outcome(summary))}"


@command("accept")
async def accept(chat: Chat, _: str) -> str:
    """Applies this conversation's proposal, or else the newest."""
    accepted = await Reviews(chat.session).accept(chat.own_proposal())
    return f"Applied. {literal(accepted.warning)}".rstrip()


@command("reject")
async def reject(chat: Chat, _: str) -> str:
    """Drops this conversation's proposal, or else the newest."""
    rejected = await Reviews(chat.session).reject(chat.own_proposal())
    return f"Rejected. {literal(rejected.details)}".rstrip()


@command("undo")
async def undo(chat: Chat, _: str) -> str:
    """Reverses the last applied change."""
    return literal(str(await Reviews(chat.session).undo()))


@command("restore")
async def restore(chat: Chat, _: str) -> str:
    """Makes the last rejected or undone change pending again."""
    return f"Pending again: {literal((await Reviews(chat.session).restore()).title)}"


@command("check", "[REF]")
async def check(chat: Chat, since: str) -> str:
    """Checks and tests your own changes since HEAD, or since the branch left REF."""
    return as_markdown(await check_working_tree(chat.session, chat.frontend, since or None))
