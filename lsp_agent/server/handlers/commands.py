"""`workspace/executeCommand`. Each command takes one object, and says in its reply why it failed."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcInvalidParams

from lsp_agent.agent.events import Frontend, Result
from lsp_agent.agent.session import Session
from lsp_agent.errors import AgentError, explain
from lsp_agent.fixing.fix import TITLE, Fixer
from lsp_agent.fixing.selection import Selection
from lsp_agent.server.handlers.chat_file import ChatFiles
from lsp_agent.server.handlers.requests import Run, task_for
from lsp_agent.server.parts import Parts
from lsp_agent.server.protocol import argument_for
from lsp_agent.service import actions
from lsp_agent.service.rechecks import needs_the_rest
from lsp_agent.text.lines import count_of
from lsp_agent.tools.files.patch_file import load_patch
from lsp_agent.workspace.proposals import Proposal
from lsp_agent.workspace.verdict import Problem

_SUBSET_SECONDS = 1  # after which an accept goes ahead, and any warning follows


class Nothing(msgspec.Struct):
    pass


class Which(msgspec.Struct, forbid_unknown_fields=True):
    task: str | None = None


class Choice(msgspec.Struct, forbid_unknown_fields=True):  # a misspelt `hunks` must not mean all of them
    proposal: str | None = None
    hunks: list[str] | None = None
    preview: bool = False


class Answer(msgspec.Struct):
    question: str
    answer: str


class Where(msgspec.Struct):
    uri: str | None = None


class Commands:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._chat_files = ChatFiles(parts)
        handlers: dict[str, Callable[[Any], Awaitable[object]]] = {
            "run": self.run,
            "cancel": self.cancel,
            "background": self.background,
            "preview": self.preview,
            "accept": self.accept,
            "reject": self.reject,
            "redo": self.redo,
            "undo": self.undo,
            "answer": self.answer,
            "loadPatch": self.load_patch,
            "openChat": self.open_chat,
            "sendChat": self.send_chat,
        }
        self.table = {f"lspAgent.{name}": handler for name, handler in handlers.items()}

    async def execute(self, params: lsp.ExecuteCommandParams) -> object:
        if not (handler := self.table.get(params.command)):
            raise JsonRpcInvalidParams(f"There is no command {params.command}. There are {', '.join(self.table)}.")
        argument = argument_for(handler, (params.arguments or [None])[0], params.command)
        try:
            return msgspec.to_builtins(await handler(argument)) or {"ok": True}
        except Exception as error:
            self._parts.client.tell(explain(error), lsp.MessageType.Warning)  # editors do not show a command's reply
            return {"ok": False, "reason": explain(error)}

    async def run(self, argument: Run) -> object:
        parts = self._parts
        session, path = parts.folders.locate(argument.uri, argument.conversation)

        async def work(frontend: Frontend) -> Result:
            if argument.action == "fixAll" and path:
                return await session.take_turn(Fixer(Selection([path])).run, TITLE, None, frontend)
            result = await session.run(await task_for(argument, session, parts), frontend)
            if argument.action == "finish" and path and result.status == "done":
                parts.unfinished.settle(path)
            return result

        place = (path, argument.range.start.line if argument.range else 0)
        id = parts.tasks.start(
            session, work, conversation=argument.conversation, place=place, announce=not argument.wait
        )
        return await parts.tasks.running[id].outcome if argument.wait else {"task": id}

    async def cancel(self, argument: Which) -> None:
        await self._parts.tasks.cancel(argument.task)

    async def background(self, argument: Which) -> None:
        self._parts.tasks.detach(argument.task)

    async def preview(self, argument: Choice) -> object:
        parts = self._parts
        session, proposal = parts.folders.choose(argument.proposal)
        path, diff = parts.previews.write(session, proposal, parts.presenter.verdict(proposal))
        parts.client.in_background(parts.client.show(path, focus=True))
        return {"ok": True, "diff": diff}

    async def accept(self, argument: Choice) -> object:
        parts = self._parts
        session, proposal = parts.folders.choose(argument.proposal)
        editor = replace(parts.editor, preview=argument.preview and parts.client.can.previews_edits)
        needed = parts.client.in_background(_quietly(needs_the_rest(session, proposal, argument.hunks)))
        await asyncio.wait([needed], timeout=_SUBSET_SECONDS)
        await self._then_refresh(
            session.review.accept(proposal.id, argument.hunks, editor), f"Accepted {_what(proposal, argument)}."
        )
        warning = parts.client.in_background(self._warn(needed))
        return {"ok": True, "warning": await warning} if needed.done() and needed.result() else None

    async def reject(self, argument: Choice) -> None:
        session, proposal = self._parts.folders.choose(argument.proposal)
        await self._then_refresh(
            session.review.reject(proposal.id, argument.hunks), f"Rejected {_what(proposal, argument)}."
        )

    async def redo(self, argument: Choice) -> object:
        session, proposal = self._parts.folders.choose(argument.proposal)
        task = actions.redo(proposal, session.workspace, argument.hunks)
        return {"task": self._parts.tasks.start(session, lambda f: session.run(task, f), conversation=proposal.id)}

    async def undo(self, argument: Nothing) -> None:
        sessions = self._parts.folders.sessions or [self._parts.folders.session_for(None)]
        session = max(sessions, key=lambda each: each.review.last_in_place()) if sessions[1:] else sessions[0]

        async def undo() -> None:  # it says which, since that may not be the last accept
            self._parts.client.tell(f"Undid “{await session.review.undo()}”.")

        await self._then_refresh(undo())

    async def answer(self, argument: Answer) -> None:
        self._parts.questions.answer(argument.question, argument.answer)

    async def load_patch(self, argument: Where) -> object:
        session, path = self._located(argument)
        if not session.workspace.root_of(path) or session.workspace.loose:  # such as one in the downloads folder
            session = self._parts.folders.session_for(None)
        return {"task": self._parts.tasks.start(session, lambda frontend: load_patch(session, path, frontend))}

    async def open_chat(self, argument: Where) -> None:
        await self._chat_files.open(self._parts.folders.locate(argument.uri, None)[0])

    async def send_chat(self, argument: Where) -> object:
        return {"task": self._chat_files.send(self._located(argument)[1])}

    def _located(self, argument: Where) -> tuple[Session, Path]:
        session, path = self._parts.folders.locate(argument.uri, None)
        if path is None:
            raise AgentError("Give the `uri` of a file.")
        return session, path

    async def _warn(self, needed: Awaitable[list[Problem]]) -> str:
        problems = await needed
        warning = f"What you accepted needs hunks that you left out: {'; '.join(map(str, problems[:3]))}"
        if problems:
            self._parts.client.tell(warning, lsp.MessageType.Warning)
        return warning

    async def _then_refresh(self, review: Awaitable[object], done: str = "") -> None:
        """A request that is cancelled halfway must not leave an edit sent but unrecorded."""
        client = self._parts.client

        async def finish() -> None:
            try:
                await review
            finally:
                self._parts.presenter.refresh()
            if done and not client.can.plugin:
                client.tell(done)

        if client.can.blocks_on_commands:
            client.in_background(finish())
        else:
            await asyncio.shield(finish())


def _what(proposal: Proposal, choice: Choice) -> str:
    return (f"{count_of(len(choice.hunks), 'hunk')} of " if choice.hunks else "") + f"“{proposal.title}”"


async def _quietly(check: Awaitable[list[Problem]]) -> list[Problem]:
    with suppress(AgentError):  # the accept itself says what is wrong with the ids
        return await check
    return []
