"""A chat in a Markdown file, for editors with no plugin: write at its end, and send with a code action."""

import re
from functools import partial
from pathlib import Path

from lsprotocol import types as lsp

from lsp_agent import storage
from lsp_agent.agent.events import Result
from lsp_agent.agent.summary import spending
from lsp_agent.errors import AgentError
from lsp_agent.server.components import Components
from lsp_agent.service.requests.chat_line import ChatLine
from lsp_agent.service.service import Service
from lsp_agent.text.diffs.diff import with_endings_of
from lsp_agent.text.lines import fenced, to_lf
from lsp_agent.text.markdown import inert
from lsp_agent.workspace.draft import FileDraft

SUFFIX = ".chat.md"
_START = "Write under the last heading, then choose the code action “Send”. `/help` lists the commands.\n\n## You\n\n\n"
_AGENT = "## Agent"
_TRIES = 5
# Each of the user's headings names the conversation that its message goes to.
_YOU = re.compile(r"^## You(?: <!-- ([\w-]+) -->)?[ \t]*$", re.MULTILINE)


def unsent(text: str) -> tuple[str, str | None]:
    """Returns the message under the last heading, and the conversation that it goes to."""
    text = to_lf(text)
    heading = [None, *_YOU.finditer(text)][-1]
    return text[heading.end() if heading else 0 :].strip(), heading[1] if heading else None


class ChatFiles:
    """Opens chat files, sends their messages, and appends the replies."""

    def __init__(self, components: Components) -> None:
        self._components = components
        self._sending: dict[Path, str] = {}

    async def open(self, service: Service) -> None:
        """Creates an empty chat file, and shows it."""
        path = service.workspace.state / "chats" / f"{storage.new_id()}{SUFFIX}"
        storage.write_private(path, _START.encode())
        self._components.client.in_background(self._components.client.show(path, focus=True))

    def send(self, path: Path) -> str:
        """Starts a task for the file's unsent message, and returns the task's id."""
        text = to_lf(self._components.documents.buffers.get(path, ""))
        message, conversation = unsent(text)
        if not message:
            raise AgentError("Write a message under the last heading first.")
        if self._sending.get(path) in self._components.tasks.running:
            raise AgentError("The last message is still being answered. Wait for it, or cancel it.")
        service = self._components.folders.locate(path.as_uri(), conversation)[0]

        place, request = (path, text.rstrip().count("\n")), ChatLine(message, conversation=conversation)
        reply = partial(self._append, path, message)
        self._sending[path] = self._components.tasks.start(service, request, place=place, announce=False, then=reply)
        return self._sending[path]

    async def _append(self, path: Path, message: str, result: Result) -> None:
        client, documents = self._components.client, self._components.documents
        for _ in range(_TRIES):  # an editor refuses an edit that a keystroke has overtaken
            await documents.pause_in_typing(0.3)
            if (text := documents.buffers.get(path)) is None:
                break
            grown = FileDraft.between(path, text, with_endings_of(text, _with_reply(to_lf(text), message, result)))
            now = (await self._components.editor.edit({path: grown}, "Reply"))[path] or ""
            if now.count(_AGENT) > text.count(_AGENT):
                client.tell("The reply is at the end of the chat.")
                return
        client.tell(f"The reply could not be put in the chat: {result.text}", lsp.MessageType.Warning)


def _with_reply(text: str, message: str, result: Result) -> str:
    reply = [inert(result.text.strip())]
    if proposal := result.proposal:
        state = (
            "Applied"
            if proposal.applied
            else "Not applied yet. Accept or reject it with the code actions, here or in the changed files"
        )
        reply += [f"{state}. {proposal.check}", fenced(proposal.diff, "diff")]
    answer = _YOU.sub(r" \g<0>", "\n\n".join(filter(None, [*reply, spending(result.usage)])))
    heading = f"## You <!-- {result.conversation} -->" if result.conversation else "## You"
    written = unsent(text)[0]
    # What was typed after sending is the start of the next message.
    since = written.removeprefix(message).strip() if written.startswith(message) else ""
    above = text.rstrip().removesuffix(since).rstrip()
    return f"{above}\n\n{_AGENT}\n\n{answer}\n\n{heading}\n\n{since}\n"
