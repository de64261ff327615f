"""Makes a conversation fit: by trimming old results where that is enough, and else by summarising."""

from collections.abc import Sequence

from msgspec.structs import replace

from lsp_agent.conversation.history import History, characters_for, compacted, tokens_in
from lsp_agent.conversation.records import Compacted
from lsp_agent.errors import ContextOverflow, ModelError
from lsp_agent.models.messages import AssistantMessage, Message, Model, Request, ToolResult, UserMessage
from lsp_agent.text.lines import shortened

_TRIMMED = 300
_SUMMARISER = """\
You summarise a coding session for the agent that will go on with it and see nothing else. Give, briefly and exactly: \
what the user asked for, with every constraint; what was learned, with paths and names; what was changed; what failed; \
and what remains to do."""


def trimming(messages: list[Message], budget: int) -> Compacted | None:
    """Returns the gentlest trimming of results that fits `budget` tokens, if any does."""
    latest = len(messages) - _last_reply(messages)
    ways = [(spared, _TRIMMED) for spared in (latest + 12, latest + 4, latest)]
    ways += [
        (0, characters_for(budget) // share) for share in (2, 4, 8, 32) if characters_for(budget) // share > _TRIMMED
    ]
    for spared, limit in ways:
        how = Compacted(len(messages), spared, limit)
        if sum(map(tokens_in, compacted(messages, how))) <= budget:
            return how
    return None


def trimming_all(messages: list[Message]) -> Compacted:
    """Returns the compaction that trims every tool result, and keeps all the messages."""
    return Compacted(len(messages), 0, _TRIMMED)


async def summarising(history: History, model: Model, budget: int, focus: str = "") -> Compacted:
    """Has the model summarise the older messages. That request is itself cut to `budget`, so it cannot overflow."""
    messages, room = history.messages, characters_for(budget)
    start = _last_reply(messages)
    how = Compacted(len(messages) - start, 0, max(room // 8, _TRIMMED))
    if sum(map(tokens_in, compacted(messages, how))) > budget // 2:
        how, start = replace(how, kept=0), len(messages)
    transcript = transcript_of(messages[:start], _TRIMMED)
    for share in (1, 4, 16):
        try:
            asked = UserMessage(f"{shortened(transcript, room // share)}\n\nSummarise the session above. {focus}")
            reply = await model.reply(Request(_SUMMARISER, (), [asked]), lambda event: None)
        except ContextOverflow:
            continue
        except ModelError as error:
            if error.kind != "bad_reply":
                raise
            reply = AssistantMessage()  # the transcript stands in for the summary
        summary = f"A summary of this conversation so far:\n{shortened(reply.text.strip() or transcript, room // 4)}"
        if history.prompt and not any(m.text == history.prompt for m in messages[start:]):
            summary += f"\n\nThe user's latest request:\n{shortened(history.prompt, room // 4)}"
        return replace(how, summary=summary, usage=reply.usage)
    raise ContextOverflow("The conversation does not fit the model, even in summary. Start a new one.")


def _last_reply(messages: Sequence[Message]) -> int:
    """Its results must stay with it."""
    return next((i for i in reversed(range(len(messages))) if isinstance(messages[i], AssistantMessage)), 0)


def transcript_of(messages: Sequence[Message], limit: int) -> str:
    """Writes messages as plain text, with each call and result cut to `limit`."""
    return "\n\n".join(_transcribed(message, limit) for message in messages)


def _transcribed(message: Message, limit: int) -> str:
    match message:
        case UserMessage():
            return f"User: {message.text}"
        case ToolResult():
            return f"Result: {shortened(message.text, limit)}"
        case AssistantMessage():
            calls = (f"{call.name} {shortened(call.arguments, limit)}" for call in message.calls)
            return "\n".join([f"Agent: {message.text}", *calls])
