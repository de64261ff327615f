"""The clipboard, through the programs that each desktop has for it."""

import asyncio
import os
import subprocess
import sys

import msgspec

from lsp_agent.agent.prompting.attachments import media
from lsp_agent.errors import AgentError
from lsp_agent.models.messages import Attachment
from lsp_agent.process.children import child_environment, find_program, run
from lsp_agent.text.lines import well_formed
from lsp_agent.workspace.disk.media import LARGEST_ATTACHMENT, media_type
from lsp_agent.workspace.workspace import Workspace

_SECONDS = 10


class _Programs(msgspec.Struct, frozen=True):
    copy: tuple[str, ...]
    paste: tuple[str, ...]
    paste_image: tuple[str, ...] = ()


_XCLIP = ("xclip", "-selection", "clipboard")
_POWERSHELL = ("powershell.exe", "-NoProfile", "-Command")
_WAYLAND = _Programs(
    ("wl-copy", "--type", "text/plain"),
    ("wl-paste", "--no-newline", "--type", "text"),
    ("wl-paste", "--type", "image/png"),
)
_X11 = (
    _Programs((*_XCLIP, "-in"), (*_XCLIP, "-out"), (*_XCLIP, "-out", "-target", "image/png")),
    _Programs(("xsel", "--clipboard", "--input"), ("xsel", "--clipboard", "--output")),
)
_MACOS = _Programs(("pbcopy",), ("pbpaste",), ("pngpaste", "-"))
_WINDOWS = _Programs(
    (*_POWERSHELL, "[Console]::InputEncoding = [Text.UTF8Encoding]::new(); Set-Clipboard ([Console]::In.ReadToEnd())"),
    (*_POWERSHELL, "[Console]::OutputEncoding = [Text.UTF8Encoding]::new(); [Console]::Write((Get-Clipboard -Raw))"),
)


async def read_clipboard(workspace: Workspace) -> str | Attachment:
    """Returns the clipboard's text, or else its image.

    Text comes first because office programs also offer a picture of any text that is copied.
    """
    programs = _programs(workspace)
    data = await _output(workspace, programs.paste) or await _output(workspace, programs.paste_image)
    if kind := media_type(data):
        return media(f"clipboard.{kind.partition('/')[2]}", kind, data)
    return data.decode(errors="replace")


async def write_clipboard(workspace: Workspace, text: str) -> None:
    """Copies `text` to the clipboard.

    On X11 and Wayland the program is the clipboard until something else is copied, so it has to outlive us.
    """
    name, *arguments = _programs(workspace).copy
    try:
        done = await asyncio.to_thread(
            subprocess.run,
            [find_program(name, not_under=workspace.untrusted_roots) or name, *arguments],
            input=well_formed(text).encode(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=workspace.root.anchor,
            env=child_environment(),
            start_new_session=True,
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise _silent(name) from None
    if done.returncode:
        raise _unreachable(name)


def _programs(workspace: Workspace) -> _Programs:
    environment = os.environ
    offered: list[_Programs] = []
    if sys.platform == "darwin":
        offered.append(_MACOS)
    if environment.get("WAYLAND_DISPLAY"):
        offered.append(_WAYLAND)
    if environment.get("DISPLAY"):
        offered += _X11
    if sys.platform == "win32" or "WSL_DISTRO_NAME" in environment:
        offered.append(_WINDOWS)
    if not offered:
        raise AgentError("There is no clipboard here, since there is no desktop. Paste the text, or name a file.")
    for programs in offered:
        if find_program(programs.copy[0], not_under=workspace.untrusted_roots):
            return programs
    raise AgentError("There is no clipboard program. Install wl-clipboard on Wayland, or xclip on X11.")


async def _output(workspace: Workspace, command: tuple[str, ...]) -> bytes:
    """Runs a paste program and returns its output, which is empty if the clipboard holds nothing of that kind."""
    if not (command and (program := find_program(command[0], not_under=workspace.untrusted_roots))):
        return b""
    try:
        async with asyncio.timeout(_SECONDS):
            done = await run([program, *command[1:]], cwd=workspace.root, stderr=subprocess.PIPE)
    except TimeoutError:
        raise _silent(command[0]) from None
    if b"open display" in done.stderr or b"connect to" in done.stderr:
        raise _unreachable(command[0])
    if len(done.stdout) > LARGEST_ATTACHMENT:
        raise AgentError(f"The clipboard holds over {LARGEST_ATTACHMENT >> 20} MB. Copy less, or save it as a file.")
    return b"" if done.returncode else done.stdout


def _silent(program: str) -> AgentError:
    return AgentError(f"{program} did not answer in {_SECONDS} seconds. Copy something else, and try again.")


def _unreachable(program: str) -> AgentError:
    return AgentError(
        f"{program} cannot reach the clipboard. Check that DISPLAY or WAYLAND_DISPLAY names your desktop."
    )
