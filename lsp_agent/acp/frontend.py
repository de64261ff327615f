"""Shows a task's events in the editor, and puts its questions to the user."""

import logging

from acp import RequestError

from lsp_agent import storage
from lsp_agent.acp.client import Client, Json
from lsp_agent.acp.content import hunks_content, text_content
from lsp_agent.agent.events import Checked, Event, Todos, ToolFinished, ToolOutput, ToolStarted
from lsp_agent.agent.questions import NOBODY, Answer, Option, Question
from lsp_agent.models.messages import Notice, ReasoningDelta, Retrying, TextDelta
from lsp_agent.service.findings import failures
from lsp_agent.text.lines import fenced
from lsp_agent.text.markdown import literal
from lsp_agent.workspace.workspace import Workspace

logger = logging.getLogger(__name__)
_LONGEST_OUTPUT = 4000  # characters, from the end
_SEARCHES = ("Grep", "Glob", "WebSearch")
_OPTION_KINDS = {"conversation": "allow_always", "always": "allow_always", "no": "reject_once"}


class ClientFrontend:
    """The core's `Frontend` for one prompt, or for the replay of a conversation."""

    def __init__(self, client: Client, workspace: Workspace) -> None:
        self._client, self._workspace = client, workspace
        self._running: dict[str, str] = {}  # each unfinished call's id in the editor, by the model's id for it
        self._outputs: dict[str, str] = {}
        self.has_answered = False  # some of the model's text has been shown

    def emit(self, event: Event) -> None:
        """Shows an event, if the protocol has a place for it."""
        match event:
            case TextDelta():
                self.has_answered = True
                self._client.say(event.text)
            case ReasoningDelta():
                self._client.say(event.text, "agent_thought_chunk")
            case Notice() | Retrying():
                self._client.say(f"\n\n{literal(event.text)}\n\n")
            case ToolStarted():
                self._start_call(event)
            case ToolOutput() if event.call in self._running:
                output = self._outputs[event.call] = (self._outputs.get(event.call, "") + event.text)[-_LONGEST_OUTPUT:]
                self._update_call(self._running[event.call], content=[text_content(fenced(output))])
            case ToolFinished() if event.call in self._running:
                self._finish_call(event)
            case Todos():
                entries = [
                    {"content": each.content, "status": each.status, "priority": "medium"} for each in event.items
                ]
                self._client.update("plan", entries=entries)
            case Checked():
                found = failures(event.check)
                self._client.update(
                    "tool_call",
                    toolCallId=storage.new_id(),
                    title=f"Checked the draft. {event.check}",
                    kind="other",
                    status="failed" if found else "completed",
                    content=[text_content(fenced("\n".join(found)))] if found else [],
                )

    async def ask(self, question: Question) -> Answer:
        """Asks by a permission request, which is the one kind of question that every client has."""
        heading, _, rest = question.text.partition("\n")
        content = [text_content(text) for text in (question.detail, literal(rest)) if text]
        if question.proposal:
            content += hunks_content(question.proposal.diff, self._workspace)
        id = self._running.get(question.call)
        call: Json = {"toolCallId": id or storage.new_id(), "title": heading, "content": content}
        if not id:
            self._client.update("tool_call", **call, kind="other", status="pending")
        options = [
            {"optionId": option.id, "name": option.label, "kind": _option_kind(question, option)}
            for option in question.choices
        ]
        chosen = None
        try:
            chosen = await self._client.choose(call, options)
        except RequestError as error:
            logger.warning("The editor did not ask the user: %s", error)
        finally:
            if not id:
                self._update_call(call["toolCallId"], status="completed" if chosen else "failed")
        return (question.answer([chosen]) if chosen else None) or NOBODY

    def end(self) -> None:
        """Marks the calls that never finished, so that the editor stops showing them as running."""
        for id in self._running.values():
            self._update_call(id, status="failed")
        self._running.clear()

    def _start_call(self, event: ToolStarted) -> None:
        id = self._running[event.call] = storage.new_id()  # some model servers use the same ids in each reply
        self._client.update(
            "tool_call",
            toolCallId=id,
            title=f"{event.tool} {event.subject}".strip(),
            kind="search" if event.tool in _SEARCHES else event.kind,
            status="in_progress",
            locations=[{"path": str(self._workspace.root / name)} for name in event.locations],
        )

    def _finish_call(self, event: ToolFinished) -> None:
        self._outputs.pop(event.call, None)
        content = hunks_content(event.diff, self._workspace) if event.diff else []
        if event.output and not content:
            content = [text_content(fenced(event.output))]
        status = "failed" if event.failed or event.exit_status else "completed"
        self._update_call(self._running.pop(event.call), status=status, content=content)

    def _update_call(self, id: str, **fields: object) -> None:
        self._client.update("tool_call_update", toolCallId=id, **fields)


def _option_kind(question: Question, option: Option) -> str:
    if question.kind == "permission" and option.kind == "other":  # trusting the workspace, which lasts
        return "allow_always"
    return _OPTION_KINDS.get(option.kind, "allow_once")
