"""Commands on the conversation itself."""

from lsp_agent.agent.events import Result, Started
from lsp_agent.agent.questions import Option
from lsp_agent.agent.session.session import Session
from lsp_agent.agent.summary import spending
from lsp_agent.agent.task import Task
from lsp_agent.agent.turn.compaction import compact
from lsp_agent.agent.turn.lifecycle import leave_pending, take_turn
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.conversation.history import tokens_in
from lsp_agent.conversation.records import Began, Opened
from lsp_agent.conversation.store import Summary
from lsp_agent.conversation.usage import spent_in
from lsp_agent.errors import UsageError
from lsp_agent.models.messages import ToolResult
from lsp_agent.service.chat.chat import Chat
from lsp_agent.service.chat.command import command, moment
from lsp_agent.service.conversations import Conversations
from lsp_agent.text.lines import count_of
from lsp_agent.text.markdown import literal
from lsp_agent.tools.teams.peers import Peers

_MOST_OFFERED = 20
_GO_ON = "The last turn was cut short. Go on with what I asked, from where it stopped."


def _recent(session: Session) -> list[str]:
    return [f"{each.id} {each.title}" for each in session.store.summaries(_MOST_OFFERED)]


def _row(summary: Summary) -> Option:
    parts = [moment(summary.updated), count_of(summary.turns, "turn")]
    if summary.status != "done":
        parts.append(summary.status)
    return Option(summary.id, summary.title or "Untitled", description=" · ".join(parts))


@command("new")
async def new(chat: Chat, _: str) -> str:
    """Starts a new conversation. A pending proposal stays."""
    chat.conversation = None
    return "A new conversation."


@command("clear")
async def clear(chat: Chat, argument: str) -> str | Result:
    """The same as /new."""
    return await new.run(chat, argument)


@command("retry")
async def retry(chat: Chat, _: str) -> Result:
    """Goes on with a turn that failed or was stopped."""
    events = Conversations(chat.session).transcript(chat.current())
    last = next((event for event in reversed(events) if isinstance(event, Started)), None)
    if last is None or not isinstance(events[-1], Result) or events[-1].status not in ("failed", "cancelled"):
        raise UsageError("The last turn did not fail, so there is nothing to retry.")
    records = chat.session.store.records(chat.current())
    latest = next(record for record in reversed(records) if isinstance(record, Opened | Began))
    if isinstance(latest, Opened) or not latest.model:
        return Result(
            "failed", "That turn never reached the model. Send it again.", chat.current(), unsent=(last.prompt,)
        )
    return await chat.run(Task(_GO_ON, last.title, said="/retry", deny=chat.history().denied))


@command("resume", "[ID]", _recent)
async def resume(chat: Chat, id: str) -> str:
    """Goes on with an earlier conversation."""
    if not id and not chat.session.store.latest():
        raise UsageError("There is no earlier conversation in this workspace.")
    rows = [_row(each) for each in chat.session.store.summaries(_MOST_OFFERED)]
    if not (chosen := id or await chat.pick("Which conversation?", rows)):
        return ""
    summary = chat.session.store.summary(chosen.split()[0])
    chat.conversation = summary.id
    return f"Resumed: {literal(summary.title)}"


@command("branch", "[TURN]")
async def branch(chat: Chat, turn: str) -> str:
    """Switches to a copy of this conversation, up to TURN."""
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
    """Summarises the conversation, to free the model's context."""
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


@command("context")
async def context(chat: Chat, _: str) -> str:
    """Shows how full the model's context is, and what fills it."""
    history = chat.history()
    if not history.window:
        return "The context is empty." if not history.tokens else f"About {history.tokens:,} tokens are in the context."
    results = sum(tokens_in(each) for each in history.messages if isinstance(each, ToolResult))
    messages = sum(map(tokens_in, history.messages)) - results
    parts = {"Instructions and tools": history.prefix_tokens, "Messages": messages, "Tool results": results}
    scale = history.tokens / max(sum(parts.values()), 1)  # the parts are estimates; the total is the provider's count
    percent = round(100 * history.tokens / history.window)
    rows = "\n".join(f"- {name}: {round(tokens * scale):,}" for name, tokens in parts.items())
    return (
        f"The context is {percent}% full: about {history.tokens:,} of {history.window:,} tokens.\n\n{rows}\n\n"
        "It is compacted when it is nearly full. /compact does that now, and /clear starts afresh."
    )
