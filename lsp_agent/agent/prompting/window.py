"""Asks the model, keeping the conversation within its context window."""

from lsp_agent.agent.turn.compaction import SMALLEST_SUMMARISED, compact
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.errors import ContextOverflow
from lsp_agent.models.messages import AssistantMessage, Model

_FULL, _AFTER_COMPACTING = 0.8, 0.4  # shares of the window
_MOST_OVERFLOWS = 4
_SMALLEST_LEARNED = 16_000  # tokens; a refusal of less says little of the window


async def ask_model(turn: Turn, model: Model, force_tool: str | None = None) -> AssistantMessage:
    """Sends the conversation to the model and journals its reply. It compacts first where that is needed."""
    history, conversation = turn.journal.history, turn.conversation
    turn.meter.start_step()
    refused = 0  # the size of the request that last overflowed
    for _ in range(_MOST_OVERFLOWS):
        window = refused or min(model.window, conversation.windows.get(model.name, model.window))
        room = max(window - history.prefix_tokens, SMALLEST_SUMMARISED)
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
