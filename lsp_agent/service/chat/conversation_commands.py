"""Commands on the conversation itself."""

from lsp_agent.agent.events import Result
from lsp_agent.agent.prompting.window import compact
from lsp_agent.agent.session.session import Session
from lsp_agent.agent.summary import spending
from lsp_agent.agent.task import Task
from lsp_agent.agent.turn.lifecycle import leave_pending, take_turn
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.conversation.usage import spent_in
from lsp_agent.errors import UsageError
from lsp_agent.service.chat.chat import Chat
from lsp_agent.service.chat.command import command
from lsp_agent.text.markdown import literal
from lsp_agent.tools.teams.peers import Peers

_MOST_OFFERED = 20


def _recent(session: Session) -> list[str]:
    return [f"{each.id} {each.title}" for each in session.store.summaries(_MOST_OFFERED)]


@command("new")
async def new(chat: Chat, _: str) -> str:
    """Starts a new conversation. A pending proposal stays."""
    chat.conversation = None
    return "A new conversation."


@command("resume", "[ID]", _recent)
async def resume(chat: Chat, id: str) -> str:
    """Goes on with an earlier conversation."""
    if not id and not chat.session.store.latest():
        raise UsageError("There is no earlier conversation in this workspace.")
    if not (chosen := id or await chat.pick("Which conversation?", _recent(chat.session))):
        return ""
    summary = chat.session.store.summary(chosen.split()[0])
    chat.conversation = summary.id
    return f"Resumed: {literal(summary.title)}"


@command("branch", "[TURN]")
async def branch(chat: Chat, turn: str) -> str:
    """Goes on in a copy of this conversation, up to that turn."""
    if turn and not turn.isdecimal():
        raise UsageError("Give the number of the last turn to keep, such as /branch 2.")
    chat.conversation = chat.session.store.branch(chat.current(), int(turn) if turn else None)
    return f"Branched as `{chat.conversation}`."


@command("rename", "TITLE")
async def rename(chat: Chat, title: str) -> str:
    """Gives this conversation a title."""
    chat.session.store.rename(chat.current(), title)
    chat.session.resource(Peers).join(chat.session.conversations.get(chat.current()), " ".join(title.split()))
    return "Renamed."


@command("compact", "[WHAT TO KEEP]")
async def compact_now(chat: Chat, focus: str) -> Result:
    """Replaces the context with a summary. The journal keeps everything."""
    model = await chat.session.model(chat.frontend)

    async def work(turn: Turn) -> str:
        await compact(turn, model, model.window // 2, focus=focus)
        await turn.draft.check()
        return ""

    return await take_turn(chat.session, Task("", "Compact", chat.current()), chat.frontend, work, leave_pending)


@command("cost")
async def cost(chat: Chat, _: str) -> str:
    """Shows the tokens and cost of this conversation and its subagents."""
    return spending(spent_in(chat.session.store.records(chat.current()))) or "The model has reported no tokens."
