import msgspec

from lsp_agent.agent.calls.tool import Effects, tool
from lsp_agent.agent.gate.context import AgentContext
from lsp_agent.agent.questions import Question
from lsp_agent.conversation.records import Planning
from lsp_agent.errors import Refusal
from lsp_agent.tools.common import NoArguments


class Plan(msgspec.Struct):
    plan: str


@tool("EnterPlanMode", effects=lambda _: Effects(alone=True))
async def enter_plan_mode(args: NoArguments, context: AgentContext) -> str:
    """Makes the conversation read-only until the user approves a plan. Use it before a large or unclear change."""
    context.record(Planning(True))
    return "You can only read now. Find out what you need, then give your plan to ExitPlanMode."


@tool("ExitPlanMode", effects=lambda _: Effects(alone=True))
async def exit_plan_mode(args: Plan, context: AgentContext) -> str:
    """Shows the user your plan, in Markdown. If they approve it, you may edit again."""
    if not context.awaits_plan:
        raise Refusal("There is no plan mode to leave.")
    answer = await context.ask(Question("Go ahead with this plan?", detail=args.plan, kind="plan"))
    if answer.kind == "nobody":
        return "Nobody is here to approve it, so you can still only read. End with the plan as your answer."
    if not answer.agrees:
        return f"The user did not approve, so you can still only read. {answer.text}".rstrip()
    context.record(Planning(False))
    return "The user approved. Carry the plan out."
