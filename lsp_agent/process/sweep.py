"""Finds and kills all that a child started, also what left its process group.

The reaper runs this file as a script once we are dead, so on Unix it imports only the standard library.
"""

import os
import signal
import stat
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress

if sys.platform == "win32":
    from lsp_agent.process.windows import job_objects

MARKER = "LSP_AGENT_CHILD"
_MOST_PASSES = 20


def sweep(leaders: Collection[int], marks: Collection[str]) -> None:
    """Kills the sessions of `leaders`, and each process whose marker starts with one of `marks`."""
    for leader in leaders:
        kill_group(leader)
    if sys.platform == "win32":  # nothing can leave a Job Object
        return
    killed: set[int] = set()
    for _ in range(_MOST_PASSES):  # a process may fork while we look
        if not (found := set(_survivors(leaders, marks)) - killed):
            return
        for pid in found:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        killed |= found


def kill_group(leader: int) -> None:
    """Kills a process group."""
    if sys.platform == "win32":
        job_objects.kill(leader)
    else:
        with suppress(OSError):
            os.killpg(leader, signal.SIGKILL)


def signal_group(leader: int, number: int) -> bool:
    """Sends a process group a signal, and returns whether it still has members. On Windows, any but 0 kills."""
    if sys.platform == "win32":
        is_running = job_objects.is_running(leader)
        if number:
            job_objects.kill(leader)
        return is_running
    with suppress(OSError):
        os.killpg(leader, number)
        return True
    return False


def _survivors(leaders: Collection[int], marks: Collection[str]) -> Iterator[int]:
    if sys.platform == "win32":
        return
    wanted = [f"{MARKER}={mark}".encode() for mark in marks]
    for pid, environment in _processes():
        with suppress(OSError):
            if os.getsid(pid) in leaders or any(entry in environment for entry in wanted):
                yield pid


def _processes() -> Iterator[tuple[int, bytes]]:
    """The processes that could be ours, each with the environment that it started with."""
    if sys.platform == "linux":
        since = _birth("self")  # we and the reaper are both older than any child
        for name in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError):
                if _birth(name) >= since:
                    with open(f"/proc/{name}/environ", "rb") as file:
                        yield int(name), file.read()
    else:
        import subprocess

        with_environment = "-E" if sys.platform == "darwin" else "-e"
        listing = subprocess.run(["/bin/ps", "-Aww", with_environment, "-o", "pid=,command="], capture_output=True)
        for line in listing.stdout.splitlines():
            if (pid := line.lstrip().partition(b" ")[0]).isdigit():
                yield int(pid), line


def _birth(pid: str) -> int:
    with open(f"/proc/{pid}/stat", "rb") as file:
        return int(file.read().rpartition(b")")[2].split()[19])


def remove_tree(folder: str, parent: int | None = None) -> None:
    """Removes a folder, also where a tool made parts of it read-only, as Go and the overlay file system do."""
    import shutil

    shutil.rmtree(folder, ignore_errors=True, dir_fd=parent)
    if os.access(folder, os.F_OK, dir_fd=parent):
        _allow_removal(folder, parent)
        shutil.rmtree(folder, ignore_errors=True, dir_fd=parent)


def _allow_removal(name: str, parent: int | None) -> None:
    with suppress(OSError):
        status = os.lstat(name, dir_fd=parent)
        if sys.platform == "win32":
            if not status.st_reparse_tag:  # a link or a junction leads out of the folder
                os.chmod(name, stat.S_IWRITE)
                for entry in os.scandir(name):
                    _allow_removal(entry.path, None)
        elif stat.S_ISDIR(status.st_mode):
            os.chmod(name, stat.S_IRWXU, dir_fd=parent)
            folder = os.open(name, os.O_RDONLY | os.O_NOFOLLOW, dir_fd=parent)
            try:
                for entry_name in os.listdir(folder):
                    _allow_removal(entry_name, folder)
            finally:
                os.close(folder)


def _clean_up(watched: Collection[str]) -> None:
    sweep({int(word) for word in watched if word.isdigit()}, [word for word in watched if word[0].isalpha()])
    for folder in (word[1:] for word in watched if word.startswith("/")):
        remove_tree(os.fsdecode(bytes.fromhex(folder)))


if __name__ == "__main__":
    _clean_up(sys.argv[1:])
