"""Turns a guest's updates into our events."""

import re
import shlex
from pathlib import Path
from typing import Any

import msgspec
from acp import schema

from lsp_agent.agent.events import Todo, Todos, ToolKind, ToolStarted
from lsp_agent.agent.gate.reports import finished_event
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.models.messages import ReasoningDelta, TextDelta, ToolResult
from lsp_agent.permissions.secrets import Secrets
from lsp_agent.shadow.shadow import Shadow
from lsp_agent.workspace.diffs import display_diff
from lsp_agent.workspace.draft import FileDraft

_LONGEST_OUTPUT = _LONGEST_DIFF = 20_000  # characters; the proposal has the whole diff
_TOOLS: dict[str, tuple[str, ToolKind]] = {
    "read": ("Read", "read"),
    "search": ("Search", "read"),
    "edit": ("Edit", "edit"),
    "delete": ("Delete", "edit"),
    "move": ("Move", "edit"),
    "execute": ("Bash", "execute"),
    "fetch": ("WebFetch", "fetch"),
}


class GuestCall(msgspec.Struct):
    """One of a guest's tool calls, as its updates so far describe it. Paths are as the guest wrote them."""

    id: str
    title: str = ""
    kind: str = "other"
    status: str = "pending"
    content: list[Any] = []
    locations: list[schema.ToolCallLocation] = []
    raw_input: Any = None
    printed: str = ""  # the end of a command's output
    exit_status: int | None = None
    is_shown: bool = False

    def take(self, update: Any) -> None:
        """Takes over the fields that an update sets."""
        for name in ("title", "kind", "status", "content", "locations", "raw_input"):
            if value := getattr(update, name):
                setattr(self, name, value)
        match update.field_meta:  # Codex reports on commands in these extensions
            case {"terminal_output_delta": {"data": str(text)}}:
                self.printed = (self.printed + text)[-_LONGEST_OUTPUT:]
        match update.field_meta:
            case {"terminal_exit": {"exit_code": int(status)}}:
                self.exit_status = status

    @property
    def tool(self) -> str:
        """Our name for its kind of tool."""
        return _TOOLS[self.kind][0] if self.kind in _TOOLS else "Tool"

    @property
    def diffs(self) -> list[schema.FileEditToolCallContent]:
        """The changes that it shows."""
        return [each for each in self.content if isinstance(each, schema.FileEditToolCallContent)]

    @property
    def paths(self) -> list[str]:
        """The files that it is about."""
        return list(dict.fromkeys([*(each.path for each in self.locations), *(each.path for each in self.diffs)]))

    @property
    def command(self) -> str | None:
        """Its command line. The protocol has no field for that, but agents agree on this one."""
        given = self.raw_input.get("command") if self.kind == "execute" and isinstance(self.raw_input, dict) else None
        if isinstance(given, list):
            return shlex.join(map(str, given))
        return given if isinstance(given, str) else None


class Updates:
    """Shows what a guest says and does in one turn."""

    def __init__(self, turn: Turn, shadow: Shadow) -> None:
        self._turn, self._shadow = turn, shadow
        self._calls: dict[str, GuestCall] = {}
        self._paragraphs = [""]  # its text for this prompt, split where it made calls

    def show(self, update: Any) -> None:
        """Passes an update on to the front end, if we have an event for it."""
        emit = self._turn.frontend.emit
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._paragraphs[-1] += text
                emit(TextDelta(self._shadow.to_real(text)))
            case schema.AgentThoughtChunk(content=schema.TextContentBlock(text=text)):
                emit(ReasoningDelta(self._shadow.to_real(text)))
            case schema.ToolCallStart() | schema.ToolCallProgress():
                self._show_call(self.call_of(update))
            case schema.AgentPlanUpdate():
                emit(Todos(tuple(Todo(entry.content, entry.status) for entry in update.entries)))

    def call_of(self, update: Any) -> GuestCall:
        """Returns the call that an update is about, with that update taken in."""
        call = self._calls.setdefault(update.tool_call_id, GuestCall(update.tool_call_id))
        call.take(update)
        return call

    def subject_of(self, call: GuestCall) -> str:
        """Returns what the user is shown beside a call's tool."""
        if call.command is None and call.paths and call.kind in ("read", "edit", "delete", "move"):
            return ", ".join(map(self._name, call.paths))
        return self._shadow.to_real(call.command or call.title)

    def end_prompt(self) -> str:
        """Ends the calls that never finished, and returns the text that came after the last call."""
        for call in list(self._calls.values()):
            if call.is_shown:
                call.status = "failed"
                self._show_call(call)
        self._calls.clear()
        answer = next((text for text in reversed(self._paragraphs) if text.strip()), "")
        self._paragraphs = [""]
        return self._shadow.to_real(answer)

    def _show_call(self, call: GuestCall) -> None:
        if not (call.title and (call.status != "pending" or call.paths or call.raw_input)):
            return  # its arguments are still to come
        kind = _TOOLS[call.kind][1] if call.kind in _TOOLS else "other"
        started = ToolStarted(call.id, call.tool, self.subject_of(call), kind, tuple(map(self._name, call.paths)))
        if not call.is_shown:
            call.is_shown = True
            self._paragraphs.append("")
            self._turn.frontend.emit(started)
        if call.status in ("completed", "failed"):
            del self._calls[call.id]
            result = ToolResult(
                call.id, self._output_of(call), failed=call.status == "failed" and call.exit_status is None
            )
            self._turn.frontend.emit(finished_event(started, result, self._diff_of(call), call.exit_status))

    def _output_of(self, call: GuestCall) -> str:
        blocks = [each.content for each in call.content if isinstance(each, schema.ContentToolCallContent)]
        text = "\n".join(_unfenced(block.text) for block in blocks if isinstance(block, schema.TextContentBlock))
        return self._turn.session.resource(Secrets).mask_known(self._shadow.to_real(text or call.printed))

    def _diff_of(self, call: GuestCall) -> str:
        workspace, pieces = self._turn.view.workspace, []
        for each in call.diffs:
            path = workspace.root / self._shadow.original(Path(each.path))
            old = None if each.old_text is None else _as_lines(each.old_text)
            pieces.append(display_diff(workspace, {path: FileDraft.between(path, old, _as_lines(each.new_text))}))
        diff = "".join(pieces)
        return diff if len(diff) <= _LONGEST_DIFF else ""

    def _name(self, path: str) -> str:
        return self._turn.view.workspace.name(self._shadow.original(Path(path)))


def _unfenced(text: str) -> str:
    """Takes off the code fence that Claude Code puts around a call's output."""
    fenced = re.fullmatch(r"(```+)\w*\n(.*)\n\1\s*", text, re.DOTALL)
    return fenced[2] if fenced else text


def _as_lines(text: str) -> str:
    """Ends the last line, since a guest's diff may hold only the piece of a file that it replaced."""
    return f"{text}\n" if text and not text.endswith("\n") else text
