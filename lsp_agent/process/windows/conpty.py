"""Runs a program on a pseudo-console: `conpty.py ROWS COLUMNS PROGRAM ARGUMENT...`.

It is a process of its own because pywinpty takes over its process's console and standard handles. Each line of its
input is JSON: the keys to type, or `[ROWS, COLUMNS]`. Its output and its exit status are the program's.
"""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress

from winpty import PTY, WinptyError

assert sys.platform == "win32"

_POLL, _LAST_OUTPUT = 0.01, 0.2  # seconds
_WHICH_TERMINAL, _A_VT100 = "\x1b[c", "\x1b[?1;0c"  # a recent ConPTY asks this first, and waits for the answer


def main(rows: str, columns: str, program: str, *arguments: str) -> int:
    """Relays input and output until the program has ended, and returns its exit status."""
    console = PTY(int(columns), int(rows))
    console.spawn(program, cmdline=" " + subprocess.list2cmdline(arguments), cwd=os.getcwd())
    threading.Thread(target=_relay_input, args=(console,), daemon=True).start()
    active_at = time.monotonic()
    while time.monotonic() - active_at < _LAST_OUTPUT:  # the console draws a little after the program has written
        if _relay_output(console) or console.isalive():
            active_at = time.monotonic()
    return console.get_exitstatus() or 0


def _relay_input(console: PTY) -> None:
    for order in map(json.loads, sys.stdin.buffer):
        with suppress(WinptyError):  # the program has ended
            if isinstance(order, str):
                console.write(order)
            else:
                console.set_size(order[1], order[0])


def _relay_output(console: PTY) -> bool:
    text = ""
    with suppress(WinptyError):  # how it says that there will be no more
        text = console.read(blocking=False)
        if _WHICH_TERMINAL in text:
            console.write(_A_VT100)
    if text:
        sys.stdout.buffer.write(text.encode(errors="replace"))
        sys.stdout.buffer.flush()
    else:
        time.sleep(_POLL)
    return bool(text)


if __name__ == "__main__":
    from _winapi import ExitProcess

    ExitProcess(main(*sys.argv[1:]))  # the other thread may be waiting for input
