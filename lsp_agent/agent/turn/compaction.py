"""Shrinks a turn's conversation, by trimming old results or by having the model summarise it."""

from lsp_agent.agent.turn.turn import Turn
from lsp_agent.conversation.compaction import summarising, trimming, trimming_all
from lsp_agent.conversation.history import tokens_in
from lsp_agent.conversation.pinned import reminder_of_pinned
from lsp_agent.models.messages import Model, Notice, Progress

SMALLEST_SUMMARISED = 1000  # tokens; a summary of less would be no shorter


async def compact(turn: Turn, model: Model, budget: int, *, focus: str | None = None) -> None:
    """Shrinks the messages to `budget` tokens. With a `focus` they are summarised even where trimming would do."""
    history = turn.journal.history
    before, size = history.tokens, sum(map(tokens_in, history.messages))
    allowance = budget // 2  # for what is pinned, on top of the budget
    budget = min(budget, size * 2 // 3) if focus is None else budget
    how = trimming(history.messages, budget) if focus is None else None
    if how is None and focus is None and size <= SMALLEST_SUMMARISED:
        how = trimming_all(history.messages)
    if how is None:
        turn.frontend.emit(Progress("Summarising the conversation"))
        how = await summarising(history, model, max(budget, SMALLEST_SUMMARISED), focus or "")
        turn.meter.spend(how.usage)
    turn.journal.append(how)
    if reminder := reminder_of_pinned(history, allowance):
        await turn.tell(reminder)
    turn.conversation.seen.clear()
    turn.conversation.instructed.clear()
    turn.frontend.emit(Notice(f"Compacted the context from about {before:,} to {history.tokens:,} tokens."))
