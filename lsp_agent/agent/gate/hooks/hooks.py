"""Runs the hooks of each event, and acts on what they say."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from lsp_agent.agent.calls.tool import Context
from lsp_agent.agent.calls.validation import Valid, validate
from lsp_agent.agent.gate.consent import call_of
from lsp_agent.agent.gate.hooks.replies import Replies
from lsp_agent.agent.gate.hooks.running import run_hook
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.errors import AgentError, Refusal, UsageError
from lsp_agent.models.messages import Notice, ToolCall
from lsp_agent.permissions.decide import decide
from lsp_agent.settings.hooks import Hook, HookEvent
from lsp_agent.workspace.workspace import Workspace

_MODES = {"accept-edits": "acceptEdits", "bypass": "bypassPermissions"}  # as Claude Code spells them
_MOST_OBJECTIONS_TO_STOPPING = 8


class _StartedConversations:
    """The conversations that have had a turn in this process."""

    def __init__(self, workspace: Workspace) -> None:
        self.ids: set[str] = set()

    async def close(self) -> None:
        self.ids.clear()


class Hooks:
    """One turn's hooks. It is also the reviewer that runs the `Stop` hooks."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._objections_to_stopping = 0
        self.halt = ""  # why the task must end, once a hook has said so

    async def before_task(self, prompt: str) -> str:
        """Runs the hooks for a start and a prompt, and returns what they add to it. Raises if one refuses it."""
        context, started_here = [], self._turn.session.resource(_StartedConversations).ids
        if self._turn.journal.id not in started_here:
            started_here.add(self._turn.journal.id)
            source = "resume" if self._turn.journal.history.prefix else "startup"
            hooks = [hook for hook in self._of("SessionStart") if hook.matches(source)]
            started = await self._run([(hook, {"source": source}) for hook in hooks])
            self._notify(started.objections)
            context += started.context
        replies = await self._run([(hook, {"prompt": prompt}) for hook in self._of("UserPromptSubmit")])
        if replies.objections or self.halt:
            raise AgentError("\n".join(replies.objections) or self.halt)
        return "\n\n".join([*context, *replies.context])

    async def before_call(self, valid: Valid, context: Context) -> Valid:
        """Returns the call as the hooks leave it, for the gate to decide. Raises `Refusal` if one refuses it."""
        replies = await self._run(list(self._for_call("PreToolUse", valid, context)))
        if replies.objections or self.halt:
            raise Refusal("\n".join(replies.objections) or self.halt)
        for text in replies.context:
            self._turn.conversation.tell(text)
        if replies.arguments is not None:
            call = ToolCall(context.call, valid.tool.name, json.dumps(replies.arguments))
            changed = validate(call, self._turn.scope.catalogue)
            if isinstance(changed, Exception):
                raise Refusal(f"A hook gave the call arguments that do not fit. {changed}")
            valid = changed
        if not (replies.questions or replies.approves):
            return valid
        effects = replace(valid.effects, questioned="; ".join(replies.questions), approved=replies.approves)
        return replace(valid, effects=effects)

    async def after_call(self, valid: Valid, context: Context, result: str) -> str:
        """Returns a call's result, with what the hooks add to it."""
        response = {"success": True, "output": result}
        if valid.effects.runs_code:
            response |= {"stdout": result, "stderr": "", "exit_code": context.exit_status}
        replies = await self._run(list(self._for_call("PostToolUse", valid, context, tool_response=response)))
        return "\n".join([result, *replies.objections, *replies.context])

    async def after_failure(self, valid: Valid, context: Context, error: str) -> None:
        """Tells the model what the hooks say of a call that ran and failed."""
        replies = await self._run(list(self._for_call("PostToolUseFailure", valid, context, error=error)))
        for text in (*replies.objections, *replies.context):
            self._turn.conversation.tell(text)

    async def objection(self) -> str | None:
        """Runs the `Stop` hooks, and returns why the model must go on, if it must."""
        if not (hooks := self._of("Stop")):
            return None
        messages = self._turn.journal.history.messages
        fields = {"stop_hook_active": self._objections_to_stopping > 0, "last_assistant_message": messages[-1].text}
        replies = await self._run([(hook, fields) for hook in hooks])
        reasons = replies.objections or (replies.context if replies.adds_context else [])
        if self.halt:
            self._notify([self.halt])  # the task is ending anyway
        elif reasons and self._objections_to_stopping == _MOST_OBJECTIONS_TO_STOPPING:
            self._notify([f"The task ends, though a hook still objects. {reasons[0]}"])
        elif reasons:
            self._objections_to_stopping += 1
            return "\n".join([*replies.objections, *replies.context])
        return None

    def _of(self, event: HookEvent) -> list[Hook]:
        return [hook for hook in self._turn.session.settings.hooks if hook.event == event]

    def _for_call(
        self, event: HookEvent, valid: Valid, context: Context, **more: object
    ) -> Iterator[tuple[Hook, dict[str, Any]]]:
        """Yields each hook that matches a call, with its input.

        A hook for Edit, Write or Bash also sees the other tools that edit or run a command, as that tool.
        """
        if context.by_user or not (hooks := self._of(event)):
            return
        effects, tool = valid.effects, valid.tool.name
        given = {key: value for key, value in msgspec.to_builtins(valid.arguments).items() if value is not None}
        if isinstance(given.get("file_path"), str):
            given["file_path"] = str(context.view.workspace.spelled(given["file_path"]))
        own = [(tool, given)]
        alike: list[tuple[str, dict[str, Any]]] = []
        as_writes: list[tuple[str, dict[str, Any]]] = []
        if effects.command is not None:
            alike = [("Bash", {"command": effects.command})]
        elif effects.edits and tool not in ("Edit", "Write"):
            paths = dict.fromkeys(str(context.view.workspace.spelled(name)) for name in effects.edits)
            alike = [("Edit", {"file_path": path}) for path in paths]
            as_writes = [("Write", arguments) for _, arguments in alike]
        for hook in hooks:
            if self._meets_condition(hook, valid):
                calls = own if hook.matches(tool) else [(name, each) for name, each in alike if hook.matches(name)]
                if not calls and hook.matches("Write"):
                    calls = as_writes
                for name, arguments in calls:
                    yield hook, {"tool_name": name, "tool_input": arguments, "tool_use_id": context.call, **more}

    def _meets_condition(self, hook: Hook, valid: Valid) -> bool:
        """Whether a call meets a hook's condition, which it does if that condition, as a deny rule, would stop it."""
        if not hook.when:
            return True
        policy = replace(self._turn.scope.policy, mode="bypass", deny=(), ask=(), jail=False, sandbox=False)
        call = call_of(valid.tool.name, valid.effects, self._turn.view)
        try:
            return decide(replace(policy, deny=(hook.when,)), call).outcome != decide(policy, call).outcome
        except UsageError:  # to run a hook in vain is safer than to skip it
            return True

    async def _run(self, runs: list[tuple[Hook, dict[str, Any]]]) -> Replies:
        turn, replies = self._turn, Replies()
        for hook, fields in runs:
            mode = turn.scope.policy.mode
            common = {
                "hook_event_name": hook.event,
                "session_id": turn.lead.journal.id,
                "transcript_path": str(turn.conversation.file),
                "cwd": str(turn.view.workspace.root),
                "permission_mode": _MODES.get(mode, mode),
            }
            await run_hook(turn, hook, common | fields, replies)
        self._notify(replies.notices)
        self.halt = self.halt or replies.halt
        return replies

    def _notify(self, notices: list[str]) -> None:
        for notice in notices:
            self._turn.frontend.emit(Notice(notice))
