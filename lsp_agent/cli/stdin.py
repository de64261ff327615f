"""Text that is piped to a command.

It is read only when asked for with `-`. In a `while read` loop or a piped script, stdin is not ours to take.
"""

import os
import select
import stat
import sys

from lsp_agent.errors import UsageError

_LONGEST = 16 << 20


def read_stdin() -> str:
    """Reads standard input to its end."""
    import webencodings

    data = sys.stdin.buffer.read(_LONGEST + 1)
    if len(data) > _LONGEST:
        raise UsageError(f"The input is over {_LONGEST >> 20} MB. Put it in a file for the agent to read.")
    return str(webencodings.decode(data, "utf-8")[0])


def has_piped_input() -> bool:
    """Tells, without reading or waiting, whether standard input holds text or is a pipe that yet may."""
    try:
        status = os.fstat(0)
    except OSError:
        return False
    if not stat.S_ISFIFO(status.st_mode):
        return stat.S_ISREG(status.st_mode) and status.st_size > 0
    if sys.platform == "win32":
        return True
    pipe = select.poll()
    pipe.register(0, select.POLLIN)
    return pipe.poll(0) != [(0, select.POLLHUP)]
