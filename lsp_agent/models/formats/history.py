"""History as any server takes it, whichever models made it. Each message is encoded once."""

import hashlib
import re
from collections.abc import Sequence
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from lsp_agent.models.formats.images import fitted
from lsp_agent.models.formats.wire import Round, Wire, call_name, kind_of, valid_arguments
from lsp_agent.models.messages import AssistantMessage, Attachment, Message, ToolCall, ToolResult, UserMessage
from lsp_agent.models.presets import models_that_view

_Input = TypeVar("_Input", UserMessage, ToolResult)
_OPENING = UserMessage("(The conversation so far is left out.)")  # the user must speak first
_CONVERSATIONS = 8  # that one model serves side by side, before it encodes one again


class HistoryEncoder:
    """Encodes histories for one wire, and keeps the recent ones so that only their new messages cost time."""

    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._recent: list[_Transcript] = []

    def encode(self, messages: Sequence[Message]) -> list[msgspec.Raw]:
        """Returns the entries of the request's history."""
        opening = [_OPENING] if messages and isinstance(messages[0], AssistantMessage) else []
        messages = [*opening, *messages]
        known = next((each for each in self._recent if each.leads_to(messages)), None) or _Transcript(self._wire)
        self._recent = [known, *(each for each in self._recent if each is not known)][:_CONVERSATIONS]
        return known.extend(messages)


class _Transcript:
    def __init__(self, wire: Wire) -> None:
        self._wire, self._target = wire, wire.target
        self._messages: list[Message] = []
        self._items: list[msgspec.Raw] = []
        self._last_round = (0, 0)  # where it starts, in messages and in items
        self._owners: dict[str, int] = {}  # the first message that used each call id

    def leads_to(self, messages: list[Message]) -> bool:
        return messages[: len(self._messages)] == self._messages  # by identity first, so it is quick

    def extend(self, messages: list[Message]) -> list[msgspec.Raw]:
        start = len(self._messages)
        if start < len(messages) and not isinstance(messages[start], AssistantMessage):
            start, kept = self._last_round
            del self._items[kept:]
        for end in range(start + 1, len(messages) + 1):
            if end == len(messages) or isinstance(messages[end], AssistantMessage):
                items = self._wire.items(self._repair(messages[start:end], start))
                self._last_round = (start, len(self._items))
                self._items += [msgspec.Raw(msgspec.json.encode(item)) for item in items]
                start = end
        self._messages = messages
        return self._items

    def _repair(self, messages: list[Message], position: int) -> Round:
        reply = messages[0] if isinstance(messages[0], AssistantMessage) else None
        calls = reply.calls if reply else ()
        answers: dict[str, ToolResult] = {}
        said: list[UserMessage] = []
        for message in messages:
            if isinstance(message, UserMessage):
                said.append(self._viewable(message))
            elif isinstance(message, ToolResult):
                if message.call_id not in answers and any(call.id == message.call_id for call in calls):
                    answers[message.call_id] = self._viewable(message)
                else:
                    said.append(self._viewable(UserMessage(f"A tool's result:\n{message.text}", message.attachments)))
        if not reply:
            return Round(None, (), said)
        reply = self._portable(reply, position)
        results = [
            replace(answers.get(call.id, ToolResult("", "The call has no result.", failed=True)), call_id=renamed.id)
            for call, renamed in zip(calls, reply.calls, strict=True)
        ]
        return Round(reply, results, said)

    def _portable(self, reply: AssistantMessage, position: int) -> AssistantMessage:
        own = reply.model == self._target.name
        if not (reply.calls or reply.text.strip()):
            return AssistantMessage("(No reply.)")
        calls = tuple(
            ToolCall(
                call.id if own else self._foreign_id(call.id, position),
                call_name(call.name),
                valid_arguments(call.arguments),
            )
            for call in reply.calls
        )
        return replace(reply, calls=calls, replay=reply.replay if own and reply not in self._target.withheld else ())

    def _foreign_id(self, id: str, position: int) -> str:
        """Returns an id that this server takes, for another model's call.

        Some servers count from 0 in every reply, and others refuse an id twice, a long one, or a colon.
        """
        pattern = r"[A-Za-z0-9]{9}" if self._target.preset.alternates else r"[A-Za-z0-9_-]{1,40}"
        if re.fullmatch(pattern, id) and self._owners.setdefault(id, position) == position:
            return id
        return hashlib.sha256(f"{position} {id}".encode()).hexdigest()[:9]

    def _viewable(self, message: _Input) -> _Input:
        if not message.attachments and message.text.strip():
            return message
        shown = tuple(fitted(each, self._target.image_side) for each in message.attachments if self._takes(each))
        notes: list[str] = [self._note(each) for each in message.attachments]
        text = "\n".join([message.text, *notes] if message.text.strip() else notes)
        return replace(message, text=text or "(Empty.)", attachments=shown)

    def _note(self, attachment: Attachment) -> str:
        if self._takes(attachment):
            return f"[Attached: {attachment.name}]"
        left_out = f"{attachment.name} ({attachment.media_type}) is left out"
        if attachment in self._target.withheld:
            return f"[{left_out}, as the server refused it. It may be too large, or damaged.]"
        able = ", ".join(models_that_view(kind_of(attachment)))
        advice = f" Models that take this kind of file: {able}." if able else ""
        return f"[{left_out}, as this model cannot view it.{advice}]"

    def _takes(self, attachment: Attachment) -> bool:
        kind = kind_of(attachment)
        return (
            kind in self._wire.media and kind in self._target.preset.media and attachment not in self._target.withheld
        )
