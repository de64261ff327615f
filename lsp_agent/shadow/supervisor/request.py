"""One system call that the filter has stopped, and the ways to answer it. See seccomp_unotify(2)."""

import errno
import fcntl
import os
import struct
import sys

from lsp_agent.shadow.supervisor.calls import NUMBERS, Target

if sys.platform != "linux":
    raise ImportError("this is for Linux only")

# From linux/seccomp.h and fcntl.h.
_RECEIVE, _SEND, _ADD_DESCRIPTOR, _CONTINUE, _AND_SEND = 0xC0502100, 0xC0182101, 0x40182103, 1, 2
_SET_FLAGS, _SAME_CORE = 0x40082104, 1
CURRENT_FOLDER, _NO_FOLLOW = -100, 0x100
_LONGEST_PATH = 4096
_NAMES = {number: name for name, number in NUMBERS.items()}


def share_the_core(listener: int) -> None:
    """Has the kernel switch straight between a caller and us, which is quicker than waking another core."""
    try:
        fcntl.ioctl(listener, _SET_FLAGS, _SAME_CORE)
    except OSError:  # it needs Linux 6.6
        return


def failure(code: int) -> OSError:
    """Returns the error with which a call is to fail."""
    return OSError(code, os.strerror(code))


def path_of(descriptor: int) -> bytes:
    """Returns the real path of a file that we have open."""
    return os.readlink(b"/proc/self/fd/%d" % descriptor)


def is_within(path: bytes, folders: list[bytes]) -> bool:
    """Whether a real path is one of `folders`, or lies in one."""
    return any(path == folder or path.startswith(folder + b"/") for folder in folders)


class Request:
    """A stopped call. Its caller can change its own memory meanwhile, so what we read there proves nothing.

    A call that must be limited is therefore made by us, with what we have read and checked.
    """

    def __init__(self, listener: int) -> None:
        """Waits for the next one. Raises `OSError` if its caller has been interrupted."""
        fcntl.ioctl(listener, _RECEIVE, data := bytearray(80))
        self._listener = listener
        self._id, self.thread, _, number, _, _, *arguments = struct.unpack("=QIIiIQ6Q", data)
        self.name = _NAMES[number]
        self.arguments: list[int] = arguments

    def integer(self, position: int) -> int:
        """Returns an argument that is a C `int`."""
        return (self.arguments[position] + (1 << 31)) % (1 << 32) - (1 << 31)

    def data(self, position: int, size: int) -> bytes:
        """Returns up to `size` bytes of the memory that an argument points to."""
        memory = os.open(f"/proc/{self.thread}/mem", os.O_RDONLY)
        try:
            return os.pread(memory, size, self.arguments[position])
        except (OSError, OverflowError):
            raise failure(errno.EFAULT) from None
        finally:
            os.close(memory)

    def text(self, position: int) -> bytes:
        """Returns the C string that an argument points to."""
        return self.data(position, _LONGEST_PATH).partition(b"\0")[0]

    def descriptor(self, position: int) -> bytes:
        """Returns a path by which we reach the file that an argument is the descriptor of."""
        if (number := self.integer(position)) == CURRENT_FOLDER:
            return b"/proc/%d/cwd" % self.thread
        if not os.path.lexists(path := b"/proc/%d/fd/%d" % (self.thread, number)):
            raise failure(errno.EBADF)
        return path

    def reach(self, path: bytes, folder: int | None = None) -> bytes:
        """Returns a path by which we reach what the caller does by `path`. `folder` is the argument it starts from."""
        if not path.startswith(b"/"):
            start = b"/proc/%d/cwd" % self.thread if folder is None else self.descriptor(folder)
            return start + b"/" + path
        for own, inside in ((b"/proc/self/", b""), (b"/proc/thread-self/", b""), (b"/dev/fd/", b"fd/")):
            if path.startswith(own):
                return b"/proc/%d/%s%s" % (self.thread, inside, path.removeprefix(own))
        return b"/proc/%d/root%s" % (self.thread, path)

    def locate(self, target: Target) -> tuple[bytes, bool]:
        """Returns a path by which we reach a file that the call names, and whether to follow a symlink there."""
        path = self.text(target.path) if target.path is not None and self.arguments[target.path] else b""
        if path:
            keeps_link = target.flags is not None and self.arguments[target.flags] & _NO_FOLLOW
            return self.reach(path, target.folder), target.follows and not keeps_link
        if target.folder is None or self.integer(target.folder) == CURRENT_FOLDER:
            raise failure(errno.ENOENT)
        return self.descriptor(target.folder), True

    def proceed(self) -> None:
        """Has the kernel make the call as usual."""
        self._send(0, _CONTINUE)

    def finish(self, code: int = 0) -> None:
        """Ends the call with success, or with this error."""
        self._send(-code, 0)

    def give(self, descriptor: int, *, inheritable: bool) -> None:
        """Ends the call, which returns a copy of our descriptor."""
        flags = 0 if inheritable else os.O_CLOEXEC
        fcntl.ioctl(self._listener, _ADD_DESCRIPTOR, struct.pack("=QIIII", self._id, _AND_SEND, descriptor, 0, flags))

    def _send(self, error: int, flags: int) -> None:
        try:
            fcntl.ioctl(self._listener, _SEND, struct.pack("=QqiI", self._id, 0, error, flags))
        except FileNotFoundError:  # its caller has been killed
            return
