"""How to change a request that a server has rejected. No table knows every model, but each says what is wrong."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from lsp_agent.models.formats.wire import Target
from lsp_agent.models.messages import AssistantMessage, Request
from lsp_agent.models.presets import EFFORT_LEVELS, Effort

_EARLIER_REASONING = (
    r"signature|encrypted.content|(thinking|reasoning).{0,3} (block|item|chunk)|reasoning_(content|details)"
    r"|extra_content"
)
# How servers introduce the most tokens that a reply may have.
_MOST_TOKENS = (
    r"(?:>|\\u003e|(?:<|\\u003c)=|at most|less than or equal to|model limit of|range of \w+ (?:is|should be) \[\d+,)"
    r" ?`?(?P<most>\d+)|\(inclusive\) to (?P<beyond>\d+) \(exclusive"
)
_SMALLEST_SIDE = 500  # in pixels


class Fallback(NamedTuple):
    """A changed target, and what the user is told if it helps. A later notice replaces one on the same topic."""

    target: Target
    notice: str = ""
    topic: str = ""


def fallbacks(target: Target, request: Request, complaint: str, accepted: Collection[int]) -> Iterator[Fallback]:
    """Yields the changes that may answer `complaint`, likeliest first.

    `accepted` holds the hashes of the attachments that the server has taken before.
    """
    preset = target.preset
    if tool := _tool_with_bad_schema(request, complaint):
        notice = f"refused the schema of the tool {tool}, so it gets that schema as text"
        yield Fallback(replace(target, loose_tools=(*target.loose_tools, tool)), notice)
    if _says(r"tool_choice|forced? tool|function_?calling_?config", complaint):
        yield Fallback(replace(target, can_be_forced=False))
    yield from _for_reply_length(target, complaint)
    if _says(r"missing a thought_signature", complaint):
        yield Fallback(replace(target, preset=replace(preset, needs_signatures=True)))
    if _says(_EARLIER_REASONING, complaint):
        signed = [message for message in request.messages if isinstance(message, AssistantMessage) and message.replay]
        notice = "refused its earlier reasoning, which is left out"
        yield Fallback(replace(target, withheld=(*target.withheld, *signed)), notice)
        yield Fallback(replace(target, preset=replace(preset, asks_for_reasoning=False)))
    if _says(r"chat_template_kwargs", complaint):
        yield Fallback(replace(target, preset=replace(preset, levels=EFFORT_LEVELS)))
    if _says(r"thinking|reasoning|effort|\bthink\b", complaint):
        yield from _for_reasoning(target, complaint)
    if _says(r"cache_control|prompt_cache", complaint):
        yield Fallback(replace(target, caching=None), "does not take our caching options, so they are left out")
    if _says(r"stream_options|include_usage", complaint):
        yield Fallback(replace(target, preset=replace(preset, asks_for_usage=False)))
    if _says(r"must alternate|role .?user.? after role .?tool|tool call id", complaint):
        yield Fallback(replace(target, preset=replace(preset, alternates=True)))
    if _says(r"does not support tools", complaint):
        notice = "cannot call tools, so it can only answer and serve quick actions"
        yield Fallback(replace(target, takes_tools=False), notice)
    if target.states_reply_limit:  # it was our own idea, and may be what the server means
        yield Fallback(replace(target, states_reply_limit=False))
    yield from _for_attachments(target, request, complaint, accepted)


def _tool_with_bad_schema(request: Request, complaint: str) -> str | None:
    """Finds the tool whose schema a server has refused. Servers name the tool, or give its place in the request."""
    if not _says(r"schema|parameters", complaint):
        return None
    names = [spec.name for spec in request.tools]
    named = re.search(r"(?:function|tool) \\?['\"`]([\w-]+)", complaint)
    if named and named[1] in names:
        return named[1]
    place = re.search(r"[dD]eclarations\[(\d+)", complaint) or re.search(r"tools[.\[](\d+)", complaint)
    return names[int(place[1])] if place and int(place[1]) < len(names) else None


def _for_reply_length(target: Target, complaint: str) -> Iterator[Fallback]:
    if not _says(r"max_?(completion_|output_?)?tokens|maximum tokens", complaint):
        return
    if "max_completion_tokens" in complaint:
        yield Fallback(replace(target, preset=replace(target.preset, length_field="max_completion_tokens")))
    if found := re.search(_MOST_TOKENS, complaint, re.IGNORECASE):
        allowed = int(found["most"]) if found["most"] else int(found["beyond"]) - 1
        if not target.max_output_tokens:
            yield Fallback(replace(target, max_output_tokens=allowed))
        elif allowed < target.max_output_tokens:
            yield Fallback(replace(target, max_output_tokens=allowed), f"writes at most {allowed:,} tokens", "length")


def _for_reasoning(target: Target, complaint: str) -> Iterator[Fallback]:
    """Tries the nearest level first, and then leaves the level to the model."""
    if _says(r"tools with reasoning_effort are not supported", complaint):
        notice = 'cannot reason while it calls tools in this format, so reasoning is off. Try `format = "responses"`'
        yield Fallback(replace(target, reasoning="off"), notice, "reasoning")
        return
    refused = f"does not take reasoning level `{target.reasoning}`"
    if level := _nearest_level(target.reasoning, complaint):
        yield Fallback(replace(target, reasoning=level), f"{refused}, so it gets `{level}`", "reasoning")
    yield Fallback(replace(target, reasoning=None), f"{refused}, so it uses its own", "reasoning")


def _nearest_level(level: Effort | None, complaint: str) -> Effort | None:
    if _says(r"(unsupported|unknown|unrecognized) (parameter|field|request)|does not support thinking", complaint):
        return None  # it has no levels at all
    listed = "".join(re.split(r"supported (?:values|levels)", complaint.lower(), maxsplit=1)[1:])
    if level == "off":
        return "minimal" if "minimal" in listed or "between_tools" in complaint else "low"
    if level == "minimal":
        return "low"
    if level == "max" or (level in ("low", "medium") and "high" in listed and level not in listed):
        return "high"
    return None


def _for_attachments(target: Target, request: Request, complaint: str, accepted: Collection[int]) -> Iterator[Fallback]:
    if _says(r"exceed|too (large|big)|dimension|pixels", complaint):
        side = target.image_side
        while (side := side // 2) >= _SMALLEST_SIDE:
            notice = f"refused an image's size, so images are scaled to {side} pixels"
            yield Fallback(replace(target, image_side=side), notice, "attachments")
    # Complaints about attachments have no common words, so any other is put down to them on trial.
    attached = [each for each in request.attachments() if each not in target.withheld]
    untried = [each for each in attached if hash(each) not in accepted]
    for suspects in filter(None, (untried, attached)):
        listed = ", ".join(dict.fromkeys(each.name for each in suspects))
        withheld = (*target.withheld, *suspects)
        yield Fallback(replace(target, withheld=withheld), f"refused {listed}, so a placeholder was sent instead")


def _says(pattern: str, complaint: str) -> bool:
    return bool(re.search(pattern, complaint, re.IGNORECASE))
