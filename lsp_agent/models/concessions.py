"""What to do without when a server refuses a request. No table knows every model, but each says what is wrong."""

import re
from collections.abc import Collection, Iterator

from msgspec.structs import replace

from lsp_agent.models.messages import AssistantMessage, Attachment, Request
from lsp_agent.models.wire import Target


def attachments_of(request: Request) -> list[Attachment]:
    inputs = (message for message in request.messages if not isinstance(message, AssistantMessage))
    return [attachment for message in inputs for attachment in message.attachments]


def concessions(
    target: Target, request: Request, complaint: str, accepted: Collection[int]
) -> Iterator[tuple[Target, str]]:
    """Lesser requests that may answer `complaint`, each with what the user should be told, if anything.

    `accepted` holds the hashes of the attachments that the server has taken before.
    """

    def names(pattern: str) -> bool:
        return bool(re.search(pattern, complaint, re.IGNORECASE))

    if names(r"tool_choice|forced? tool|function_?calling_?config"):
        yield replace(target, can_be_forced=False), ""
    if names(r"signature|encrypted.content|(thinking|reasoning).{0,3} (block|item)|reasoning_(content|details)"):
        signed = [message for message in request.messages if isinstance(message, AssistantMessage) and message.replay]
        yield replace(target, withheld=(*target.withheld, *signed)), "refused its earlier reasoning, which is left out"
    if names(r"thinking|reasoning|effort|\bthink\b"):
        yield replace(target, reasoning=None), f"does not take reasoning level `{target.reasoning}`, so it uses its own"
    if names(r"cache_control|prompt_cache"):
        yield replace(target, caching=None), "does not take our caching options, so they are left out"
    if names(r"stream_options|include_usage"):
        yield replace(target, preset=replace(target.preset, asks_for_usage=False)), ""
    if names(r"must alternate|role .?user.? after role .?tool|tool call id"):
        yield replace(target, preset=replace(target.preset, alternates=True)), ""
    if names(r"does not support tools"):
        yield replace(target, takes_tools=False), "cannot call tools, so it can only answer and serve quick actions"

    # Complaints about attachments have no common words, so any other is put down to them on trial.
    attached = [each for each in attachments_of(request) if each not in target.withheld]
    for suspects in filter(None, ([each for each in attached if hash(each) not in accepted], attached)):
        listed = ", ".join(dict.fromkeys(each.name for each in suspects))
        yield replace(target, withheld=(*target.withheld, *suspects)), f"refused {listed}, and got a placeholder"
