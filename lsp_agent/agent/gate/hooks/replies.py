"""Reads what a hook has said, by Claude Code's protocol: its exit status, and text or JSON on its output."""

from typing import Any, Literal

import msgspec

from lsp_agent.settings.hooks import Hook
from lsp_agent.text.lines import clipped

_BLOCKS = 2  # the exit status
_PRINTS_CONTEXT = ("UserPromptSubmit", "SessionStart")


class Replies(msgspec.Struct):
    """What all the hooks of one event have said."""

    objections: list[str] = []  # why a call, a prompt or a stop must not go ahead
    questions: list[str] = []  # why the user must be asked about a call
    approves: bool = False  # a call needs no question
    arguments: dict[str, Any] | None = None  # to use in place of a call's own
    context: list[str] = []  # for the model
    adds_context: bool = False  # a hook has asked for that, which at a stop keeps the model working
    notices: list[str] = []  # for the user
    halt: str = ""  # why the whole task must end


class _Specific(msgspec.Struct, rename="camel"):
    permission_decision: Literal["allow", "deny", "ask", "defer"] | None = None
    permission_decision_reason: str | None = None
    updated_input: dict[str, Any] | None = None
    additional_context: str | None = None


class _Output(msgspec.Struct, rename="camel"):
    goes_on: bool = msgspec.field(default=True, name="continue")
    stop_reason: str | None = None
    system_message: str | None = None
    decision: Literal["block", "approve"] | None = None
    reason: str | None = None
    hook_specific_output: _Specific | None = None


def name_of(hook: Hook) -> str:
    """Names a hook in a message."""
    return f"{hook.event} hook `{clipped(' '.join(' '.join([hook.command, *(hook.args or ())]).split()), 60)}`"


def add_reply(replies: Replies, hook: Hook, status: int | None, stdout: str, stderr: str) -> None:
    """Adds what one hook has said. A `status` of None means that it ran out of time."""
    name = name_of(hook)
    if status is None:
        replies.notices.append(f"The {name} was stopped after {hook.timeout:g} s. Its `timeout` can give it longer.")
        return
    try:
        output = msgspec.json.decode(stdout, type=_Output) if stdout.lstrip().startswith("{") else None
    except msgspec.ValidationError as error:
        replies.notices.append(f"The {name} printed JSON that is not understood: {error}")
        output, stdout = None, ""
    except msgspec.DecodeError:
        output = None
    objections = len(replies.objections)
    if output:
        _add_output(replies, name, output)
    if status == _BLOCKS and len(replies.objections) == objections:
        replies.objections.append(f"The {name} objects: {stderr.strip() or 'it gave no reason'}")
    elif status not in (0, _BLOCKS) and not output:
        last_line = (stderr.strip() or stdout.strip()).rpartition("\n")[2]
        replies.notices.append(f"The {name} failed with status {status}. {clipped(last_line, 300)}".rstrip())
    elif status == 0 and not output and stdout.strip() and hook.event in _PRINTS_CONTEXT:
        replies.context.append(f"The {name} says:\n{stdout.strip()}")


def _add_output(replies: Replies, name: str, output: _Output) -> None:
    specific = output.hook_specific_output or _Specific()
    reason = specific.permission_decision_reason or output.reason or "it gave no reason"
    if output.decision == "block" or specific.permission_decision == "deny":
        replies.objections.append(f"The {name} objects: {reason}")
    elif specific.permission_decision in ("ask", "defer"):
        replies.questions.append(f"the {name} wants it confirmed: {reason}")
    elif output.decision == "approve" or specific.permission_decision == "allow":
        replies.approves = True
    if specific.updated_input is not None:
        replies.arguments = specific.updated_input
    if specific.additional_context:
        replies.adds_context = True
        replies.context.append(f"The {name} says:\n{specific.additional_context}")
    if output.system_message:
        replies.notices.append(output.system_message)
    if not output.goes_on:
        replies.halt = f"The {name} ended the task: {output.stop_reason or 'it gave no reason'}"
