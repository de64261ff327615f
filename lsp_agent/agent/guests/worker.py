"""A guest at work for one turn: its session, its prompts, and its requests to us."""

from base64 import b64encode
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from importlib.metadata import version
from typing import Any

from acp import PROTOCOL_VERSION, RequestError, schema
from pydantic import ValidationError

from lsp_agent.agent.gate.gate import Gate
from lsp_agent.agent.guests import memory
from lsp_agent.agent.guests.briefing import recap
from lsp_agent.agent.guests.files import GuestFiles, watching_real_files
from lsp_agent.agent.guests.link import Declined, Link, start_guest
from lsp_agent.agent.guests.permission import choose_option
from lsp_agent.agent.guests.updates import Updates
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.errors import AgentError, explain
from lsp_agent.models.guests import Guest
from lsp_agent.models.messages import AssistantMessage, Progress, UserMessage
from lsp_agent.permissions.secrets import Secrets
from lsp_agent.process.children import child_environment
from lsp_agent.process.environment import environment_of
from lsp_agent.process.invocation import Invocation
from lsp_agent.shadow.shadow import Shadow
from lsp_agent.shadow.visit import Visit
from lsp_agent.workspace.workspace import repository_of

_INTERNAL_ERROR = -32603


class Worker:
    """Has a guest answer the turn's messages. Make it before the turn's first message is in the journal."""

    _link: Link

    def __init__(self, turn: Turn, gate: Gate, guest: Guest, shadow: Shadow) -> None:
        self._turn, self._guest, self._shadow = turn, guest, shadow
        self._files, self._updates = GuestFiles(turn, gate, shadow), Updates(turn, shadow)
        self._folder = shadow.place(turn.view.workspace.root)
        self._earlier_session = memory.recall(turn, guest.name, self._folder)
        self._session = ""
        self._recap = recap(turn.journal.history.messages)  # for a guest that starts a new session
        self._known = len(turn.journal.history.messages)  # how many messages the session or the recap covers
        self._takes_images = False
        self._is_prompting = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Starts the guest. However this ends, the guest is gone, and what it changed is in the draft."""
        turn, guest, shadow = self._turn, self._guest, self._shadow
        turn.frontend.emit(Progress(f"Starting {guest.name}"))
        visit = Visit(False, writes_dependencies=True, has_own_sandbox=True)
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(shadow.visiting(turn.view, visit))
            if shadow.leaves_real_files_open(visit):
                await stack.enter_async_context(watching_real_files(turn, guest.name))
            stack.push_async_callback(self._files.collect, "drop")
            mask = turn.session.resource(Secrets).mask_known
            self._link = await stack.enter_async_context(start_guest(guest, self._start(), shadow, self._handle, mask))
            await self._open_session()
            yield

    async def answer(self) -> str:
        """Sends the messages that the guest has not seen, and returns its answer once its changes are in the draft."""
        turn, name = self._turn, self._guest.name
        prompt = self._prompt()
        turn.meter.start_step()
        await self._shadow.show(turn.view)
        self._is_prompting = True
        try:
            reply = await self._link.request(
                "session/prompt", schema.PromptResponse, sessionId=self._session, prompt=prompt
            )
        finally:
            self._is_prompting = False
            answer = self._updates.end_prompt()
            text = turn.session.resource(Secrets).mask_known(answer)
            turn.journal.append(AssistantMessage(text or "(No answer.)", model=name))
            self._recap, self._known = "", len(turn.journal.history.messages)
            memory.remember(turn, name, self._folder, self._session)
        await self._files.collect()
        if turn.view.draft:
            turn.draft.checkout.checker.warm(turn.view.draft)
        if reply.stop_reason == "refusal":
            raise AgentError(f"{name} declined to go on.", kind="declined")
        if reply.stop_reason == "cancelled":  # not by us: that is how some guests take a no
            raise AgentError(f"{name} stopped before it was done. Send a message to go on.")
        if reply.stop_reason in ("max_tokens", "max_turn_requests"):
            raise AgentError(f"{name} reached a limit of its own before it was done. Send a message to go on.")
        return answer

    def _start(self) -> Invocation:
        root = self._turn.view.workspace.root
        env = child_environment(self._turn.session.settings.pass_env)
        env = environment_of(root, repository_of(root) or root).activated(env)
        return Invocation(self._guest.command, root, env | self._guest.settings.env)

    async def _open_session(self) -> None:
        greeting = await self._link.request(
            "initialize",
            schema.InitializeResponse,
            protocolVersion=PROTOCOL_VERSION,
            clientCapabilities={"fs": {"readTextFile": True, "writeTextFile": True}},
            clientInfo={"name": "lsp-agent", "version": version("lsp-agent")},
        )
        if greeting.protocol_version != PROTOCOL_VERSION:
            raise AgentError(f"{self._guest.name} speaks version {greeting.protocol_version} of the protocol, not 1.")
        can = greeting.agent_capabilities or schema.AgentCapabilities()
        self._takes_images = bool(can.prompt_capabilities and can.prompt_capabilities.image)
        can_resume = can.session_capabilities is not None and can.session_capabilities.resume is not None
        place: dict[str, Any] = {"cwd": str(self._folder), "mcpServers": []}
        if self._earlier_session and (can_resume or can.load_session):
            with suppress(Declined):  # it has lost the session, so the recap stands in
                method = "session/resume" if can_resume else "session/load"
                await self._link.request(method, schema.LoadSessionResponse, sessionId=self._earlier_session, **place)
                self._session, self._recap = self._earlier_session, ""
                return
        self._session = (await self._link.request("session/new", schema.NewSessionResponse, **place)).session_id

    def _prompt(self) -> list[dict[str, str]]:
        unseen = [each for each in self._turn.journal.history.messages[self._known :] if isinstance(each, UserMessage)]
        text = "\n\n".join(filter(None, [self._recap, *(message.text for message in unseen)]))
        blocks = [{"type": "text", "text": self._shadow.to_shadow(text)}]
        for file in (file for message in unseen for file in message.attachments):
            if not (self._takes_images and file.media_type.startswith("image/")):
                raise AgentError(f"{self._guest.name} cannot be sent {file.name}. Name its path instead.")
            blocks.append({"type": "image", "mimeType": file.media_type, "data": b64encode(file.data).decode()})
        return blocks

    async def _handle(self, method: str, params: Any, is_notification: bool) -> Any:
        if is_notification:
            if method == "session/update" and self._is_prompting:  # or it is the replay of a loaded session
                with suppress(ValidationError):  # a kind of update that is newer than we are
                    self._updates.show(schema.SessionNotification.model_validate(params).update)
            return None
        try:
            return await self._serve(method, params)
        except (AgentError, OSError) as error:
            raise RequestError(_INTERNAL_ERROR, explain(error)) from error

    async def _serve(self, method: str, params: Any) -> dict[str, Any]:
        if method == "fs/read_text_file":
            reading = schema.ReadTextFileRequest.model_validate(params)
            if (text := await self._files.read(reading.path, reading.line, reading.limit)) is None:
                raise RequestError.resource_not_found(reading.path)
            return {"content": text}
        if method == "fs/write_text_file":
            writing = schema.WriteTextFileRequest.model_validate(params)
            await self._files.write(writing.path, writing.content)
            return {}
        if method == "session/request_permission":
            asking = schema.RequestPermissionRequest.model_validate(params)
            call = self._updates.call_of(asking.tool_call)
            subject = self._updates.subject_of(call)
            option = await choose_option(self._turn, self._shadow, call, subject, asking.options)
            outcome = {"outcome": "selected", "optionId": option.option_id} if option else {"outcome": "cancelled"}
            return {"outcome": outcome}
        raise RequestError.method_not_found(method)
