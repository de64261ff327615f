"""One small tool round with the configured model, to find a mismatch in seconds."""

import asyncio
import os
import time
from collections.abc import AsyncIterator
from typing import Literal, NamedTuple

from lsp_agent.errors import AgentError
from lsp_agent.models.formats.wire import as_object
from lsp_agent.models.messages import (
    AssistantMessage,
    Message,
    Model,
    ModelEvent,
    Notice,
    Report,
    Request,
    Retrying,
    ToolResult,
    ToolSpec,
    UserMessage,
)
from lsp_agent.models.providers import open_model
from lsp_agent.settings.schema import Settings

_SECONDS = 60
_MOST_NOTES = 4
_SYSTEM = "You are testing a connection. Be brief."
_PROMPT = "Call the tool Read on the file code.txt. Then reply with the code that it holds."
_READ = ToolSpec(
    "Read",
    "Reads a file.",
    {"type": "object", "properties": {"file_path": {"type": "string"}}, "required": ["file_path"]},
)


class Step(NamedTuple):
    """One thing that the probe found out."""

    level: Literal["ok", "note", "problem"]
    topic: str
    text: str


async def probe(settings: Settings) -> AsyncIterator[Step]:
    """Asks the model to call a made-up tool and repeat its result. Nothing of the user's is sent."""
    notices: list[str] = []

    def listen(event: ModelEvent) -> None:
        if isinstance(event, Notice | Retrying):
            notices.append(event.text)

    try:
        model = await open_model(settings, report=lambda _: None)
        try:
            async for step in _round(model, listen):
                yield step
        finally:
            await model.close()
    except TimeoutError:
        yield Step("problem", "request", f"no whole reply came in {_SECONDS} s. Check `base_url`, and the server.")
    except AgentError as error:
        yield Step("problem", "request", str(error))
    for notice in notices[:_MOST_NOTES]:
        yield Step("note", "request", notice)


async def _round(model: Model, report: Report) -> AsyncIterator[Step]:
    messages: list[Message] = [UserMessage(_PROMPT)]
    started = time.monotonic()
    first = await _ask(model, messages, report)
    yield Step("ok", "reply", f"{model.name} answered in {time.monotonic() - started:.1f} s")
    if problem := _problem_with_call(first):
        yield Step("problem", "tool call", problem)
        return
    yield Step("ok", "tool call", "it called the tool, with the right arguments")

    code = os.urandom(3).hex()
    messages += [first, *(ToolResult(call.id, f"The code is {code}.") for call in first.calls)]
    second = await _ask(model, messages, report)
    if code in second.text:
        yield Step(
            "ok", "tool result", "it read the result" + (", and accepted its earlier reasoning" if first.replay else "")
        )
    else:
        yield Step("problem", "tool result", "it did not repeat the tool's result. Check the server's chat template.")
    yield _usage(first, second, model.window)


async def _ask(model: Model, messages: list[Message], report: Report) -> AssistantMessage:
    async with asyncio.timeout(None if model.reads_slowly else _SECONDS):  # the embedded model may have to download
        return await model.reply(Request(_SYSTEM, [_READ], messages), report)


def _problem_with_call(reply: AssistantMessage) -> str | None:
    if reply.stop == "length":
        return "the reply reached its token limit. Raise `max_output_tokens`, or lower `reasoning`."
    if not reply.calls:
        said = " ".join(reply.text.split())[:100]
        return f"it called no tool, and said {said!r}. Turn on the server's tool calling, or use another model."
    call = reply.calls[0]
    if call.name != _READ.name or "code.txt" not in str(as_object(call.arguments).get("file_path")):
        return f"it made the wrong call, {call.name} {call.arguments[:100]}. Use another model."
    return None


def _usage(first: AssistantMessage, second: AssistantMessage, window: int) -> Step:
    tokens = sum(reply.usage.input_tokens + reply.usage.output_tokens for reply in (first, second))
    assumed = f"The context window is taken as {window:,} tokens"
    if not tokens:
        return Step("note", "usage", f"the server counts no tokens, so `max_cost` cannot work. {assumed}")
    if first.usage.cost is None or second.usage.cost is None:
        return Step("ok", "usage", f"{tokens:,} tokens, at no known price. {assumed}")
    return Step("ok", "usage", f"{tokens:,} tokens, ${first.usage.cost + second.usage.cost:.4f}. {assumed}")
