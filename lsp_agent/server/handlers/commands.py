"""`workspace/executeCommand`. Each command takes one object, and says in its reply why it failed."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import msgspec
from lsprotocol import types as lsp
from msgspec.structs import replace
from pygls.exceptions import JsonRpcInvalidParams

from lsp_agent.agent.events import Result
from lsp_agent.errors import AgentError, explain
from lsp_agent.server.components import Components
from lsp_agent.server.handlers.chat_file import ChatFiles
from lsp_agent.server.handlers.requests import Run, code_action
from lsp_agent.server.protocol import argument_for
from lsp_agent.server.review.repeats import Repeats, step_of
from lsp_agent.server.tasks.questions import SentAnswer
from lsp_agent.service.check import report_lines
from lsp_agent.service.requests.check import Check
from lsp_agent.service.requests.fix_all import FixAll
from lsp_agent.service.requests.proposal import LoadPatch, Redo
from lsp_agent.service.service import Service

_MOST_FINDINGS = 5  # in one message


class NoArgument(msgspec.Struct):
    """Stands in for the argument of a command that takes none."""


class TaskArgument(msgspec.Struct, forbid_unknown_fields=True):
    """Names a running task, or by default all of them."""

    task: str | None = None


class ProposalArgument(msgspec.Struct, forbid_unknown_fields=True):  # a misspelt `hunks` must not mean all of them
    """Names a proposal, by default the newest, and some or all of its hunks."""

    proposal: str | None = None
    hunks: list[str] | None = None
    preview: bool = False


class AnswerArgument(msgspec.Struct):
    """Names an open question, and the user's answer to it."""

    question: str
    answer: SentAnswer | None = None


class FileArgument(msgspec.Struct):
    """Names a file."""

    uri: str | None = None


class CheckArgument(msgspec.Struct, forbid_unknown_fields=True):
    """Names the folder to check, by a file in it, and the revision to compare with."""

    uri: str | None = None
    since: str | None = None
    wait: bool = False


class Commands:
    """Handles the `lspAgent.*` commands, which docs/reference/protocol.md describes."""

    def __init__(self, components: Components) -> None:
        self._components = components
        self._chat_files = ChatFiles(components)
        self._repeats = Repeats()
        handlers: dict[str, Callable[[Any], Awaitable[object]]] = {
            "run": self.run,
            "check": self.check,
            "cancel": self.cancel,
            "background": self.background,
            "preview": self.preview,
            "accept": self.accept,
            "reject": self.reject,
            "redo": self.redo,
            "undo": self.undo,
            "restore": self.restore,
            "answer": self.answer,
            "loadPatch": self.load_patch,
            "openChat": self.open_chat,
            "sendChat": self.send_chat,
        }
        self.table = {f"lspAgent.{name}": handler for name, handler in handlers.items()}

    async def execute(self, params: lsp.ExecuteCommandParams) -> object:
        """Runs a command. A failure is shown to the user, and becomes the reply's `reason`."""
        if not (handler := self.table.get(params.command)):
            raise JsonRpcInvalidParams(f"There is no command {params.command}. There are {', '.join(self.table)}.")
        argument = argument_for(handler, (params.arguments or [None])[0], params.command)
        try:
            return msgspec.to_builtins(await handler(argument)) or {"ok": True}
        except Exception as error:
            self._components.client.tell(
                explain(error), lsp.MessageType.Warning
            )  # editors do not show a command's reply
            return {"ok": False, "reason": explain(error)}

    async def run(self, argument: Run) -> object:
        """Starts a task. Replies with its id, or with its result if the argument says to wait."""
        components = self._components
        service, path = components.folders.locate(argument.uri, argument.conversation)

        request = FixAll(path) if argument.action == "fixAll" and path else code_action(argument, components)

        async def note_finish(result: Result) -> None:
            if argument.action == "finish" and path:
                components.unfinished.note_finish(service, path, result)

        place = (path, argument.range.start.line if argument.range else 0)
        id = components.tasks.start(service, request, place=place, announce=not argument.wait, then=note_finish)
        return await components.tasks.running[id].outcome if argument.wait else {"task": id}

    async def check(self, argument: CheckArgument) -> object:
        """Starts a check of the user's own changes."""
        components = self._components
        service, path = components.folders.locate(argument.uri, None)
        has_chat = components.client.can.plugin and not argument.wait

        async def tell(result: Result) -> None:
            is_fine = result.status == "done" and not (result.proposal and result.proposal.check.state == "problems")
            first, *findings = report_lines(result)
            text = f"{first} {'; '.join(findings[:_MOST_FINDINGS])}".rstrip()
            components.client.tell(text, lsp.MessageType.Info if is_fine else lsp.MessageType.Warning)

        request = Check(argument.since, announces_itself=not has_chat, as_text=has_chat)
        then = None if has_chat or argument.wait else tell
        id = components.tasks.start(service, request, place=(path, 0), announce=False, then=then)
        return await components.tasks.running[id].outcome if argument.wait else {"task": id}

    async def cancel(self, argument: TaskArgument) -> None:
        """Cancels a task, and replies once it has stopped."""
        await self._components.tasks.cancel(argument.task)

    async def background(self, argument: TaskArgument) -> None:
        """Sends the shell command that a task is waiting for to the background."""
        self._components.tasks.detach(argument.task)

    async def preview(self, argument: ProposalArgument) -> object:
        """Opens a proposal's diff as a file."""
        components = self._components
        service, proposal = components.folders.choose(argument.proposal)
        path, diff = components.previews.write(service, proposal, components.presenter.verdict(proposal))
        components.client.in_background(components.client.show(path, focus=True))
        return {"ok": True, "diff": diff}

    async def accept(self, argument: ProposalArgument) -> object:
        """Applies a proposal or some of its hunks, and warns of problems that the user has not seen."""
        if self._is_repeat("accept", argument):
            return {"ok": False, "reason": "That has been accepted already."}
        components = self._components
        service, proposal = components.folders.choose(argument.proposal)
        editor = replace(components.editor, preview=argument.preview and components.client.can.previews_edits)
        warning = ""

        async def accept() -> str:
            nonlocal warning
            accepted = await service.review.accept(
                proposal.id, argument.hunks, editor=editor, on_late_warning=self._warn
            )
            if warning := accepted.warning:
                self._warn(warning)
            return f"Accepted {accepted}."

        await self._then_refresh(self._repeats.begin(step_of("accept", proposal, argument.hunks), accept()))
        return {"ok": True, "warning": warning} if warning else None

    async def reject(self, argument: ProposalArgument) -> object:
        """Drops a proposal or some of its hunks."""
        if self._is_repeat("reject", argument):
            return {"ok": False, "reason": "That has been rejected already."}
        service, proposal = self._components.folders.choose(argument.proposal)

        async def reject() -> str | None:
            rejected = await service.review.reject(proposal.id, argument.hunks)
            if not rejected.details:
                return rejected.report
            self._components.client.tell(rejected.report)  # also where a plugin shows the hunks going
            return None

        await self._then_refresh(self._repeats.begin(step_of("reject", proposal, argument.hunks), reject()))
        return None

    async def restore(self, argument: ProposalArgument) -> None:
        """Makes the last rejected or undone change pending again."""
        services = self._components.folders.services or [self._components.folders.service_for(None)]
        service = max(services, key=lambda each: each.review.last_drop_time(argument.proposal))

        async def restore() -> str:
            return f'"{(await service.review.restore(argument.proposal)).title}" is pending again.'

        await self._then_refresh(restore())

    async def redo(self, argument: ProposalArgument) -> object:
        """Has the model make conflicting hunks again."""
        service, proposal = self._components.folders.choose(argument.proposal)
        hunks = tuple(argument.hunks) if argument.hunks else None
        return {"task": self._components.tasks.start(service, Redo(hunks, conversation=proposal.id))}

    async def undo(self, argument: NoArgument) -> None:
        """Reverses the latest accept in any folder."""
        services = self._components.folders.services or [self._components.folders.service_for(None)]
        service = max(services, key=lambda each: each.review.last_accept_time()) if services[1:] else services[0]

        async def undo() -> None:  # it says which, since that may not be the last accept
            result = await service.review.undo()
            self._components.client.tell(f"Undid {result.extent}“{result.title}”. {result.details}")

        await self._then_refresh(undo())

    async def answer(self, argument: AnswerArgument) -> None:
        """Answers a question that is shown as a diagnostic."""
        self._components.questions.answer(argument.question, argument.answer)

    async def load_patch(self, argument: FileArgument) -> object:
        """Loads a patch file as a checked proposal."""
        service, path = self._located(argument)
        if not service.workspace.root_of(path) or service.workspace.loose:  # such as one in the downloads folder
            service = self._components.folders.service_for(None)
        return {"task": self._components.tasks.start(service, LoadPatch(path))}

    async def open_chat(self, argument: FileArgument) -> None:
        """Opens a new chat file."""
        await self._chat_files.open(self._components.folders.locate(argument.uri, None)[0])

    async def send_chat(self, argument: FileArgument) -> object:
        """Sends the message at the end of a chat file."""
        return {"task": self._chat_files.send(self._located(argument)[1])}

    def _located(self, argument: FileArgument) -> tuple[Service, Path]:
        service, path = self._components.folders.locate(argument.uri, None)
        if path is None:
            raise AgentError("Give the `uri` of a file.")
        return service, path

    def _is_repeat(self, verb: str, argument: ProposalArgument) -> bool:
        if not argument.proposal:
            return False
        pending = next((each for _, each in self._components.folders.pending() if each.id == argument.proposal), None)
        return self._repeats.is_repeat(verb, argument.proposal, argument.hunks, pending)

    def _warn(self, warning: str) -> None:
        self._components.client.tell(warning, lsp.MessageType.Warning)

    async def _then_refresh(self, review: Awaitable[str | None]) -> None:
        """Runs a review step to its end: a request that is cancelled must not leave an edit sent but unrecorded.

        The step returns what to tell an editor that has no plugin.
        """
        client = self._components.client

        async def finish() -> None:
            try:
                done = await review
            finally:
                self._components.presenter.refresh()
            if done and not client.can.plugin:
                client.tell(done)

        if client.can.blocks_on_commands:
            client.in_background(finish())
        else:
            await asyncio.shield(finish())
