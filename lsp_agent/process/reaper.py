"""A tiny shell that ends our children if we are killed before we can. On Windows, Job Objects do that."""

import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from lsp_agent.process import sweep

if sys.platform == "win32":
    from lsp_agent.process.windows import job_objects

# It keeps the last list that it was sent. When the pipe closes, it becomes the sweep.
_SCRIPT = 'while read -r line; do watched=$line; done; [ -z "$watched" ] || exec "$@" $watched'


class _Reaper:
    """It watches session leaders by their ids, processes that wander off by their marks, and temporary folders."""

    def __init__(self) -> None:
        self._watched: set[int | str | Path] = set()
        self._shell: subprocess.Popen[bytes] | None = None
        self._sending = threading.Lock()

    def start(self) -> None:
        """Call it before starting a child: the sweep passes over processes that are older than itself."""
        if self._shell is None and sys.platform != "win32":
            self._shell = subprocess.Popen(
                ["/bin/sh", "-c", _SCRIPT, "lsp-agent-reaper", sys.executable, "-I", "-S", sweep.__file__],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env={},
                start_new_session=True,
            )

    def watch(self, target: int | str | Path) -> None:
        """Has a process group or a mark ended, or a folder removed, if we die."""
        if sys.platform == "win32" and isinstance(target, int):
            job_objects.adopt(target)
        self._watched.add(target)
        self._send()

    def forget(self, target: int | str | Path) -> None:
        """Takes that back."""
        if sys.platform == "win32" and isinstance(target, int):
            job_objects.release(target)
        self._watched.discard(target)
        self._send()

    def _send(self) -> None:
        self.start()
        if self._shell and self._shell.stdin:
            with self._sending, suppress(BrokenPipeError):
                watched = list(self._watched)
                # A folder is in hex, so that the shell neither splits nor expands its name.
                words = (f"/{bytes(each).hex()}" if isinstance(each, Path) else str(each) for each in watched)
                self._shell.stdin.write(" ".join(words).encode() + b"\n")


reaper = _Reaper()
