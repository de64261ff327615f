"""One session of the protocol: a conversation, with a service of its own for its mode and its MCP servers."""

import asyncio
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lsp_agent import storage
from lsp_agent.acp.client import Client, Json
from lsp_agent.acp.content import prompt_of
from lsp_agent.acp.files import ClientFiles
from lsp_agent.acp.frontend import ClientFrontend
from lsp_agent.acp.review import STILL_PENDING, Offer, verdict_in_markdown
from lsp_agent.agent.events import Result, Started, Steered
from lsp_agent.agent.summary import ProposalSummary
from lsp_agent.errors import AgentError, UsageError
from lsp_agent.service.requests.named_chat_line import NamedChatLine
from lsp_agent.service.requests.prompt import Prompt
from lsp_agent.service.service import Service
from lsp_agent.text.markdown import literal
from lsp_agent.workspace.workspace import Workspace

_MODES = (
    {"id": "default", "name": "Review", "description": "Offers the checked change once, at the end"},
    {"id": "accept-edits", "name": "Accept edits", "description": "Applies the checked change without asking"},
    {"id": "plan", "name": "Plan", "description": "Only reads"},
    {"id": "bypass", "name": "Bypass", "description": "Also runs commands without asking"},
)


class ClientSession:
    """Carries out what the editor asks of one session. Its id is that of the conversation that it began with."""

    def __init__(
        self, client: Client, root: Path, flags: Mapping[str, Any], mcp_servers: Mapping[str, object], *, trust: bool
    ) -> None:
        self._client, self._conversation = client, client.session
        workspace = Workspace(root, buffer_source=lambda paths, to_apply: self._files.load(paths, to_apply))
        self._files: ClientFiles = ClientFiles(client, workspace)
        self.service = Service(
            workspace,
            lambda: flags,
            flags_from="command line",
            trust=trust,
            editor=self._files,
            mcp_servers=mcp_servers,
        )
        self._mode = ""  # as the editor shows it
        self._offered = ""  # the diff that the user was last asked about
        self._cancelled = asyncio.Event()
        self._prompting = asyncio.Lock()

    async def open(self) -> Json:
        """Reads the settings, and returns the modes for the editor to offer."""
        await self.service.review.recover()
        self.service.setup.reload()
        self._mode = self._current_mode()
        return {"currentModeId": self._mode, "availableModes": _MODES}

    async def announce_commands(self) -> None:
        """Sends the list of slash commands."""
        commands = [
            {"name": each.text.removeprefix("/"), "description": each.detail}
            for each in await self.service.assist.complete("/")
        ]
        self._client.update("available_commands_update", availableCommands=commands)

    def replay(self) -> None:
        """Shows the stored conversation."""
        frontend = ClientFrontend(self._client, self.service.workspace)
        for event in self.service.conversations.transcript(self._conversation):
            if isinstance(event, Started):
                frontend.end()
                frontend.has_answered = False
                self._client.say(event.prompt or event.title, "user_message_chunk")
            elif isinstance(event, Result) and (event.status != "done" or not frontend.has_answered):
                self._client.say(f"\n\n{event.text}")
            elif isinstance(event, Steered):
                self._client.say(event.text, "user_message_chunk")
            else:
                frontend.emit(event)
        frontend.end()
        proposal = self.service.review.find(self._conversation)
        if proposal and (summary := self.service.review.summary(proposal)) and not summary.applied:
            self._client.say(f"\n\n{verdict_in_markdown(summary)}\n\n{STILL_PENDING}")

    def set_mode(self, mode: str) -> None:
        """Changes the mode, for this session alone."""
        self.service.conversations.set_mode(self._conversation, mode)
        self._mode = mode

    def cancel(self) -> None:
        """Stops the running prompt. What it has drafted is kept."""
        self._cancelled.set()

    async def prompt(self, blocks: list[Any]) -> str:
        """Runs a message and the review of its change. Returns the protocol's reason for stopping."""
        if self._prompting.locked():
            raise UsageError("This session is busy. Wait for its task, or cancel it.")
        async with self._prompting:
            self._cancelled.clear()
            result = await self._run(prompt_of(blocks, self.service.workspace))
            if result.proposal:
                await self._deliver(result, result.proposal)
            if (mode := self._current_mode()) != self._mode:
                self._mode = mode
                self._client.update("current_mode_update", currentModeId=mode)
            if self._cancelled.is_set():
                return "cancelled"
            if result.status == "failed":
                raise AgentError(result.text)
            return "end_turn"

    async def _run(self, prompt: Prompt) -> Result:
        service, frontend = self.service, ClientFrontend(self._client, self.service.workspace)
        pending = service.review.find(self._conversation)
        await self._files.load([Path(name) for name in pending.files] if pending else [])
        task = service.tasks.start(NamedChatLine(prompt.text, prompt, conversation=self._conversation), frontend)
        try:
            await self._wait_unless_cancelled(task.outcome)
        finally:
            await task.cancel()
            frontend.end()
        result = task.outcome.result()
        self._conversation = result.conversation or storage.new_id()
        if result.status in ("done", "waiting") and not frontend.has_answered and result.text:
            self._client.say(result.text)
        return result

    async def _deliver(self, result: Result, summary: ProposalSummary) -> None:
        for warning in result.weakened_tests:
            self._client.say(f"\n\nLook at this test change: {literal(warning)}")
        if summary.applied:
            self._client.say(f"\n\n{verdict_in_markdown(summary)}")
        elif result.status != "done" or summary.diff == self._offered:
            self._client.say(f"\n\n{STILL_PENDING}")
        else:
            offer = Offer(self._client, self.service, summary)
            asking = asyncio.create_task(offer.ask())
            try:
                await self._wait_unless_cancelled(asking)
                choice = asking.result() if asking.done() else None
            finally:
                asking.cancel()
            self._offered = "" if choice in ("accept", "reject") else summary.diff
            await self._files.load([self.service.workspace.root / hunk.path for hunk in summary.hunks])
            await offer.accept_or_reject(choice)

    async def _wait_unless_cancelled(self, work: "asyncio.Task[Any]") -> None:
        cancelled = asyncio.create_task(self._cancelled.wait())
        try:
            await asyncio.wait([work, cancelled], return_when=asyncio.FIRST_COMPLETED)
        finally:
            cancelled.cancel()

    def _current_mode(self) -> str:
        return "plan" if self.service.conversations.state(self._conversation).planning else self.service.settings.mode
