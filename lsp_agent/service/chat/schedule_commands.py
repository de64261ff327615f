"""Commands that repeat a prompt."""

import asyncio
import re
import time

from msgspec.structs import replace

from lsp_agent.agent.events import Result
from lsp_agent.agent.instructions.skills import Skills
from lsp_agent.agent.instructions.templates import Template
from lsp_agent.agent.summary import outcome
from lsp_agent.agent.task import Task, title_of
from lsp_agent.errors import UsageError
from lsp_agent.models.messages import Notice, Progress
from lsp_agent.service.chat.chat import Chat
from lsp_agent.service.chat.command import command
from lsp_agent.tools.common import SLASH_COMMAND

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_SPAN = r"(\d{1,6}(?:\.\d+)?) ?(seconds?|secs?|s|minutes?|mins?|m|hours?|hrs?|h|days?|d)"
_INTERVAL = re.compile(rf"(?:every )?(?:{_SPAN})+(?:\s+|$)")
_SELF_PACED = "This is a loop. To go on after this round, call ScheduleWakeup; otherwise it ends."


@command("loop", "[INTERVAL] PROMPT")
async def loop(chat: Chat, argument: str) -> Result:
    """Repeats a prompt or skill, every 5m for example. With no interval, the model decides."""
    interval, said = _parsed(argument)
    prompt = _prompt_for(chat, said).followed_by("" if interval else f"\n\n{_SELF_PACED}")
    note, spent = "", 0.0
    if chat.conversation:
        chat.session.conversations.get(chat.conversation).wakeup = None  # of a turn that was cancelled
    while True:
        started = time.monotonic()
        result = await chat.run(Task(f"{prompt}{note}", title_of(said), said=said, repeats=True, deny=prompt.deny))
        chat.conversation, conversation = result.conversation, chat.session.conversations.get(result.conversation)
        wakeup, conversation.wakeup = conversation.wakeup, None
        if result.status != "done":
            return result
        if interval:
            delay = max(started + interval - time.monotonic(), 0)
        elif wakeup:
            delay, note = wakeup[0], f"\n\nYour note for this round: {wakeup[1]}" if wakeup[1] else ""
        else:
            return result
        spent += result.usage.cost or 0
        if (most := chat.session.settings.max_cost) and spent >= most:
            chat.frontend.emit(Notice(f"The loop has ended after spending ${spent:.4f}. `max_cost` limits it."))
            return result
        changed = f"{outcome(result.proposal)}. " if result.proposal else ""  # only the last round has a result
        when = time.strftime("%H:%M:%S", time.localtime(time.time() + delay))
        chat.frontend.emit(Notice(f"{changed}The next round is at {when}."))
        chat.frontend.emit(Progress("Waiting"))
        try:
            await conversation.wait_for_message(delay)
        except asyncio.CancelledError:
            return replace(result, status="cancelled", text="The loop has ended.")


def _parsed(argument: str) -> tuple[float | None, str]:
    """The interval in seconds, and the prompt."""
    interval, prompt = None, argument
    if found := _INTERVAL.match(argument):
        interval = sum(float(count) * _SECONDS[unit[0]] for count, unit in re.findall(_SPAN, found[0]))
        prompt = argument[found.end() :]
    if not prompt or (interval is not None and interval < 1):
        raise UsageError("Give a prompt, after an optional interval of a second or more: /loop 5m check the build")
    return interval, prompt


def _prompt_for(chat: Chat, said: str) -> Template:
    named = SLASH_COMMAND.fullmatch(said)
    if named and (skill := chat.session.resource(Skills).all().get(named[1])):
        return skill.invoke(named[2] or "")
    if named or said.startswith("!"):
        raise UsageError(f"A loop repeats a prompt or a skill, and `{said.split()[0]}` is neither.")
    return Template((said,))
