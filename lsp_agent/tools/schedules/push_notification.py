import asyncio
import html
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec

from lsp_agent.agent.calls.tool import Context, Effects, tool
from lsp_agent.models.messages import Notice
from lsp_agent.process.children import find_program, run

_TITLE = "lsp-agent"
_APPLESCRIPT = ("on run words", f'display notification (item 1 of words) with title "{_TITLE}"', "end run")


class Arguments(msgspec.Struct):
    message: Annotated[str, msgspec.Meta(min_length=1, max_length=500)]


@tool("PushNotification", effects=lambda args: Effects(args.message))
async def push_notification(args: Arguments, context: Context) -> str:
    """Tells the user something that should not wait, in the editor or the terminal and on the desktop."""
    context.frontend.emit(Notice(args.message))
    on_desktop = await _on_desktop(args.message.replace("\0", ""), context.view.workspace.untrusted_roots)
    return "Sent, on the desktop too." if on_desktop else "Sent. There is no desktop to show it on."


async def _on_desktop(text: str, untrusted: tuple[Path, ...]) -> bool:
    if sys.platform == "darwin":
        name, arguments = "osascript", [*(word for line in _APPLESCRIPT for word in ("-e", line)), "--", text]
    elif any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS"))):
        name, arguments = "notify-send", ["--", _TITLE, html.escape(text, quote=False).replace("\\", "\\\\")]
    else:
        return False
    with suppress(OSError):
        if program := find_program(name, not_under=untrusted):
            done = await asyncio.wait_for(run([program, *arguments], cwd=Path(program.anchor)), 5)
            return done.returncode == 0
    return False
