"""Opens an address in the user's browser.

`webbrowser` would hand the browser our stdin, stdout and keys, and on a server start a text browser over the chat.
"""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from lsp_agent.errors import Refusal
from lsp_agent.process.children import child_environment, find_program
from lsp_agent.workspace.workspace import Workspace


def launch(url: str, workspace: Workspace) -> subprocess.Popen[bytes]:
    """Opens `url`. The browser is the user's, so unlike our other children it outlives us."""
    for name, *words in _commands():
        program = name if os.path.isabs(name) else find_program(name, not_under=workspace.untrusted_roots)
        if program and os.access(program, os.X_OK):
            words = [word.replace("%s", url) for word in words] if "%s" in "".join(words) else [*words, url]
            return subprocess.Popen(
                [program, *words],
                cwd=Path.home(),
                env=child_environment(),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
    raise Refusal("No browser was found (BROWSER can name one)")


def _commands() -> list[list[str]]:
    if chosen := [each for each in os.environ.get("BROWSER", "").split(os.pathsep) if each.strip()]:
        try:
            return [[each] if os.path.isfile(each) else shlex.split(each) for each in chosen]
        except ValueError:
            raise Refusal("BROWSER has a quote that is not closed") from None
    if sys.platform == "darwin":
        return [["open"]]
    if sys.platform == "win32":
        return [["rundll32", "url.dll,FileProtocolHandler"]]
    has_screen = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return [["wslview"], ["xdg-open"]] if has_screen else [["wslview"]]
