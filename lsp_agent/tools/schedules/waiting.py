import time
from typing import Annotated

import msgspec

from lsp_agent.agent.calls.tool import Context, Effects, tool
from lsp_agent.agent.gate.context import AgentContext
from lsp_agent.errors import Refusal
from lsp_agent.models.messages import Progress

_LONGEST = 3600
Seconds = Annotated[float, msgspec.Meta(ge=0, le=_LONGEST)]


class Duration(msgspec.Struct):
    seconds: Seconds | None = None
    duration_ms: Annotated[int, msgspec.Meta(ge=0, le=_LONGEST * 1000)] | None = None


class Wakeup(msgspec.Struct, rename="camel"):
    delay_seconds: Seconds
    prompt: Annotated[str, msgspec.Meta(description="What to do then; by default the same again")] = ""
    reason: str = ""


@tool("Sleep", effects=lambda args: Effects(alone=True, polls=bool(args.seconds or args.duration_ms)))
async def sleep(args: Duration, context: Context) -> str:
    """Waits, for at most an hour. It ends early when a message arrives, such as that a job has finished."""
    if args.seconds is None and args.duration_ms is None:
        raise Refusal("Give `seconds`.")
    started = time.monotonic()
    woken = await context.conversation.wait_for_message(args.seconds or (args.duration_ms or 0) / 1000)
    return f"{'Woken by a message after' if woken else 'Slept for'} {time.monotonic() - started:.1f} s."


@tool("ScheduleWakeup", effects=lambda args: Effects(f"in {args.delay_seconds:g} s {args.reason}".rstrip(), alone=True))
async def schedule_wakeup(args: Wakeup, context: AgentContext) -> str:
    """Has you woken once, that long after you stop. In a /loop with no interval, the loop ends unless you call this."""
    conversation = context.conversation

    async def wake() -> str | None:
        if conversation.in_loop or not (wakeup := conversation.wakeup):
            return None
        conversation.wakeup = None
        context.frontend.emit(Progress(f"Waiting {wakeup[0]:g} s"))
        await conversation.wait_for_message(wakeup[0])
        return f"The wakeup that you scheduled; it is not from the user. {wakeup[1]}".rstrip()

    conversation.wakeup = args.delay_seconds, args.prompt
    context.queue(wake)
    return "Scheduled. End your reply now."
