"""Commands that bring in a folder or the clipboard."""

import os

from lsp_agent.agent.events import Result
from lsp_agent.agent.session.session import Session
from lsp_agent.errors import UsageError
from lsp_agent.models.messages import Attachment
from lsp_agent.service.chat.chat import Chat
from lsp_agent.service.chat.command import command
from lsp_agent.text.lines import count_of, fenced, to_lf
from lsp_agent.text.markdown import literal
from lsp_agent.tools.desktop.system_clipboard import read_clipboard


def _folders(session: Session) -> list[str]:
    with os.scandir(session.workspace.root) as entries:
        return sorted(entry.name for entry in entries if entry.is_dir() and not entry.name.startswith("."))


@command("cd", "[FOLDER]", _folders)
async def change_folder(chat: Chat, name: str) -> str:
    """Moves to another folder, with its own settings and a new conversation."""
    workspace = chat.session.workspace
    if not name:
        return f"The folder is {literal(str(workspace.root))}"
    if chat.open_folder is None:
        raise UsageError("/cd works only in `lsp-agent chat`. In an editor, open that folder instead.")
    spellings = (name, name.strip("'\""), name.replace("\\ ", " "))  # as typed, or as a terminal quotes a drop
    if not (folder := next((path for path in map(workspace.resolve, spellings) if os.path.isdir(path)), None)):
        raise UsageError(f"{name} is not a folder.")
    if folder == workspace.root:
        return "That is the folder that you are in."
    await chat.open_folder(folder)
    chat.conversation = None
    return ""


@command("paste")
async def paste(chat: Chat, _: str) -> Result:
    """Adds the clipboard's text or image to the conversation."""
    held = await read_clipboard(chat.session.workspace)
    if isinstance(held, Attachment):
        if chat.show_image:
            chat.show_image(held.data)
        return await chat.add("the clipboard's image", "", [held])
    if not held.strip():
        raise UsageError("The clipboard is empty.")
    return await chat.add(
        f"{count_of(len(held.splitlines()), 'line')} from the clipboard", f"My clipboard:\n{fenced(to_lf(held))}"
    )
