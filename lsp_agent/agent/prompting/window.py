"""Asks the model, keeping the conversation within its context window."""

from lsp_agent.agent.turn.turn import Turn
from lsp_agent.conversation.compaction import summarising, trimming, trimming_all
from lsp_agent.conversation.history import tokens_in
from lsp_agent.conversation.pinned import reminder_of_pinned
from lsp_agent.errors import ContextOverflow
from lsp_agent.models.messages import AssistantMessage, Model, Notice, Progress

_FULL, _AFTER_COMPACTING = 0.8, 0.4  # shares of the window
_MOST_OVERFLOWS = 4
# In tokens. A refusal of less says little of the window, and a summary of less would be no shorter.
_SMALLEST_LEARNED, _SMALLEST_SUMMARISED = 16_000, 1000


async def ask_model(turn: Turn, model: Model, force_tool: str | None = None) -> AssistantMessage:
    """Sends the conversation to the model and journals its reply. It compacts first where that is needed."""
    history, conversation = turn.journal.history, turn.conversation
    turn.meter.start_step()
    refused = 0  # the size of the request that last overflowed
    for _ in range(_MOST_OVERFLOWS):
        window = refused or min(model.window, conversation.windows.get(model.name, model.window))
        room = max(window - history.prefix_tokens, _SMALLEST_SUMMARISED)
        if (refused or history.tokens - history.prefix_tokens > room * _FULL) and len(history.messages) > 1:
            await compact(turn, model, int(room * _AFTER_COMPACTING))
        try:
            reply = await model.reply(history.request(force_tool), turn.frontend.emit)
        except ContextOverflow as error:
            if error.kind == "rate_limit" and (refused or len(history.messages) == 1):  # it can shrink no further
                raise
            refused = min(history.tokens, window)  # at most; the window is smaller than we took it to be
            refused = min(refused, error.limit or refused)
            conversation.windows[model.name] = error.limit or max(refused, _SMALLEST_LEARNED)
        else:
            turn.journal.append(reply)
            turn.meter.spend(reply.usage)
            return reply
    raise ContextOverflow(f"The request does not fit {model.name}'s context window. Send less, or use a larger model.")


async def compact(turn: Turn, model: Model, budget: int, *, focus: str | None = None) -> None:
    """Shrinks the messages to `budget` tokens. With a `focus` they are summarised even where trimming would do."""
    history = turn.journal.history
    before, size = history.tokens, sum(map(tokens_in, history.messages))
    allowance = budget // 2  # for what is pinned, on top of the budget
    budget = min(budget, size * 2 // 3) if focus is None else budget
    how = trimming(history.messages, budget) if focus is None else None
    if how is None and focus is None and size <= _SMALLEST_SUMMARISED:
        how = trimming_all(history.messages)
    if how is None:
        turn.frontend.emit(Progress("Summarising the conversation"))
        how = await summarising(history, model, max(budget, _SMALLEST_SUMMARISED), focus or "")
        turn.meter.spend(how.usage)
    turn.journal.append(how)
    if reminder := reminder_of_pinned(history, allowance):
        await turn.tell(reminder)
    turn.conversation.seen.clear()
    turn.conversation.instructed.clear()
    turn.frontend.emit(Notice(f"Compacted the context from about {before:,} to {history.tokens:,} tokens."))
