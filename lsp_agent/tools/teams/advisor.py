import msgspec

from lsp_agent.agent.calls.tool import Effects, tool
from lsp_agent.agent.gate.context import AgentContext
from lsp_agent.conversation.compaction import transcript_of
from lsp_agent.conversation.history import characters_for
from lsp_agent.errors import Refusal
from lsp_agent.text.lines import shortened

_ADVISOR = """\
You advise a coding agent, whose session so far follows. You have no tools. Say briefly and concretely what it should \
do next, and what it has got wrong or overlooked."""
_RESULT_ROOM = 6000


class Arguments(msgspec.Struct):
    question: str = "What should I do next?"


@tool("Advisor", effects=lambda args: Effects(args.question))
async def advisor(args: Arguments, context: AgentContext) -> str:
    """Asks a stronger model, which sees this conversation. Use it when you are stuck, or before a costly choice."""
    if not (name := context.settings.advisor_model):
        raise Refusal("No advisor is configured. The user can set `advisor_model`.")
    model = await context.model(name)
    so_far = shortened(transcript_of(context.history.messages, _RESULT_ROOM), characters_for(model.window // 2))
    return await context.consult(model, _ADVISOR, f"{so_far}\n\nThe agent asks: {args.question}")
