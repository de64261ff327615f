"""Text that is piped to a command.

Standard input is not always ours to take: a `while read` loop or a piped script shares it with the shell, and a program
that starts us may leave it open and idle. Linux tells these apart. Elsewhere it is read only when asked for with `-`.
"""

import os
import select
import stat
import sys
from contextlib import suppress

from lsp_agent.cli.display.output import note
from lsp_agent.errors import UsageError

_LONGEST = 16 << 20
_IDLE_SECONDS = 0.1
_SECONDS_BEFORE_A_NOTE = 3
_HOW_TO_SEND = "To send all of it with the prompt, add `--attach -`."


def read_stdin() -> str:
    """Reads standard input to its end."""
    return _as_text(sys.stdin.buffer.read(_LONGEST + 1))


def read_piped_input() -> str | None:
    """Reads the input that was piped or redirected to this command alone. If it leaves any unread, it says so."""
    if not _may_have_input():
        return None
    if not _is_ours_alone():
        note(f"Standard input is not read, since another program may need it. {_HOW_TO_SEND}")
        return None
    data = bytearray()
    if not _read_into(data, _IDLE_SECONDS):
        if not _is_a_commands_output():
            if not _read_into(data, 0):  # the command may have ended just now
                note(f"Standard input is open but idle, and is not waited for. {_HOW_TO_SEND}")
        elif not _read_into(data, _SECONDS_BEFORE_A_NOTE):
            note("Waiting for the piped input to end.")
            _read_into(data, None)
    text = _as_text(bytes(data))
    return text if text.strip() else None


def _as_text(data: bytes) -> str:
    import webencodings

    if len(data) > _LONGEST:
        raise UsageError(f"The input is over {_LONGEST >> 20} MB. Put it in a file for the agent to read.")
    text = str(webencodings.decode(data, "utf-8")[0])
    if "\0" in text and "\ufffd" in text:
        raise UsageError("The input is not text. To send an image or a PDF, name its file with `--attach`.")
    return text


def _may_have_input() -> bool:
    """Tells, without reading or waiting, whether standard input holds text or is a pipe that yet may."""
    try:
        status = os.fstat(0)
    except OSError:
        return False
    if stat.S_ISSOCK(status.st_mode):  # Node.js gives its children sockets, even when it has nothing to send
        return bool(select.select([0], [], [], 0)[0])
    if not stat.S_ISFIFO(status.st_mode):
        return stat.S_ISREG(status.st_mode) and status.st_size > 0
    if sys.platform == "win32":
        return True
    pipe = select.poll()
    pipe.register(0, select.POLLIN)
    return pipe.poll(0) != [(0, select.POLLHUP)]


def _is_ours_alone() -> bool:
    """Whether our parent is known to have another standard input."""
    try:
        return not os.path.samestat(os.fstat(0), os.stat(f"/proc/{os.getppid()}/fd/0"))
    except OSError:
        return False


def _is_a_commands_output() -> bool:
    """Whether a process has our input as its standard output, as in a shell's pipeline."""
    ours = os.fstat(0)
    for process in filter(str.isdecimal, os.listdir("/proc")):
        with suppress(OSError):
            if os.path.samestat(ours, os.stat(f"/proc/{process}/fd/1")):
                return True
    return False


def _read_into(data: bytearray, timeout: float | None) -> bool:
    """Reads until nothing has come for `timeout` seconds. Returns whether the input has ended, or is too long."""
    while select.select([0], [], [], timeout)[0]:
        piece = os.read(0, 1 << 16)
        data += piece
        if not piece or len(data) > _LONGEST:
            return True
    return False
