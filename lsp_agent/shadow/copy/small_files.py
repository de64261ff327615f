"""Copies small files in as few system calls as can be.

It also runs as a helper process, without `site`, so it imports nothing of ours.
"""

import marshal
import os
import sys

_BINARY = getattr(os, "O_BINARY", 0)
_Stamp = tuple[int, int, int, int]  # as the scanner has it: mode, size, mtime and ctime
Folder = tuple[str, str, dict[str, _Stamp]]  # a real folder, the place for its copy, and the files to copy


def read_small_file(path: str, size: int) -> bytes:
    """Returns the first `size` bytes of a file, in half the system calls that `open` makes."""
    file = os.open(path, os.O_RDONLY | _BINARY)
    try:
        return os.read(file, size)
    finally:
        os.close(file)


def write_new_file(path: str, data: bytes, mode: int, mtime: int) -> _Stamp:
    """Makes a file with this mode and time. Returns its stamp."""
    file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY, mode)
    try:
        while data:
            data = data[os.write(file, data) :]
        if sys.platform != "win32":
            os.utime(file, ns=(mtime, mtime))
            if (status := os.fstat(file)).st_mode == mode:
                return mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns
            os.fchmod(file, mode)  # which the umask has narrowed
    finally:
        os.close(file)
    if sys.platform == "win32":
        os.utime(path, ns=(mtime, mtime))
    status = os.lstat(path)
    return status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def copy_folders(folders: list[Folder], path_endings: set[bytes]) -> dict[str, dict[str, _Stamp]]:
    """Makes each folder with its files, and returns their stamps.

    It skips a file that it cannot read, or that holds one of `path_endings`.
    """
    made: dict[str, dict[str, _Stamp]] = {}
    for folder, place, files in folders:
        try:
            os.mkdir(place)
        except (FileExistsError, FileNotFoundError):  # another helper has made it, or has yet to make its parent
            os.makedirs(place, exist_ok=True)
        stamps = made[folder] = {}
        for name, (mode, size, mtime, _) in files.items():
            try:
                data = read_small_file(folder + os.sep + name, size)
            except OSError:
                continue
            if not any(map(data.__contains__, path_endings)):
                stamps[name] = write_new_file(place + os.sep + name, data, mode, mtime)
    return made


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(marshal.dumps(copy_folders(*marshal.loads(sys.stdin.buffer.read()))))
    except OSError as error:
        sys.exit(error.errno)
