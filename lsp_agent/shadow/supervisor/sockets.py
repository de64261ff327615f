"""Lets a shadow's confined commands reach each other's servers and nothing else, with no network namespace.

We make each socket, tied to the loopback device, so that a server cannot be reached from the network. We also make
each connection, and only to a server of the same shadow.
"""

import _socket
import _thread
import ctypes
import errno
import os
import sys

from lsp_agent.shadow.supervisor.request import Request, failure, is_within, path_of

if sys.platform != "linux":
    raise ImportError("this is for Linux only")

_libc = ctypes.CDLL(None, use_errno=True)
_MOST_UNUSED = 500  # sockets that we hold, since we are not told when the command closes one
_LONGEST_ADDRESS = 128
_LISTENING = "0A"  # the state, in /proc/net/tcp
_IPV4_IN_IPV6 = bytes(10) + b"\xff\xff"


class Sockets:
    """Answers `socket`, `bind`, `listen` and `connect`."""

    def __init__(self, servers: bytes, writable: list[bytes]) -> None:
        """The folder `servers` has a file for each socket on which a command of the shadow has listened."""
        self._servers, self._writable = servers, writable
        self._unused: dict[int, _socket.socket] = {}  # by inode; holding one longer would keep it open
        self._connected: set[int] = set()

    def answer(self, request: Request) -> None:
        """Answers one of those calls."""
        if request.name == "socket":
            self._make(request)
            return
        inode = os.stat(request.descriptor(0)).st_ino
        if request.name == "connect":
            self._connect(request, inode)
            return
        if request.name == "listen":
            os.close(os.open(b"%s/%d" % (self._servers, inode), os.O_CREAT, 0o600))
        if socket := self._unused.pop(inode, None):
            family = socket.family
            socket.close()
            # With SO_REUSEPORT, it could take over connections that are meant for one of the user's servers.
            is_tcp_bind = request.name == "bind" and family != _socket.AF_UNIX
            if is_tcp_bind and not all(map(self._is_ours, _listeners(_address(request)))):
                raise failure(errno.EADDRINUSE)
        request.proceed()

    def _make(self, request: Request) -> None:
        family, kind, protocol = map(request.integer, range(3))
        if (family, protocol) == (_socket.AF_NETLINK, _socket.NETLINK_ROUTE):  # to list the machine's addresses
            request.proceed()
            return
        plain_kind = kind & ~(_socket.SOCK_NONBLOCK | _socket.SOCK_CLOEXEC)
        is_tcp = family in (_socket.AF_INET, _socket.AF_INET6) and protocol in (0, _socket.IPPROTO_TCP)
        if plain_kind != _socket.SOCK_STREAM or not (is_tcp or family == _socket.AF_UNIX):
            raise failure(errno.EACCES)
        socket = _socket.socket(family, kind, protocol)
        if is_tcp:  # only a privileged process can undo this
            socket.setsockopt(_socket.SOL_SOCKET, _socket.SO_BINDTODEVICE, b"lo")
        request.give(socket.fileno(), inheritable=not kind & _socket.SOCK_CLOEXEC)
        self._unused[os.fstat(socket.fileno()).st_ino] = socket
        if len(self._unused) > _MOST_UNUSED:
            self._unused.pop(next(iter(self._unused))).close()

    def _connect(self, request: Request, inode: int) -> None:
        if (socket := self._unused.get(inode)) is None:
            raise failure(errno.EISCONN if inode in self._connected else errno.EACCES)
        address, file = _address(request), None
        if socket.family == _socket.AF_UNIX:
            file = self._socket_file(request, address[2:].partition(b"\0")[0])
            address = address[:2] + b"/proc/self/fd/%d" % file
        elif not _is_loopback(address):
            raise failure(errno.ENETUNREACH)
        elif not ((listeners := _listeners(address)) and all(map(self._is_ours, listeners))):
            raise failure(errno.ECONNREFUSED)
        del self._unused[inode]
        self._connected.add(inode)
        _thread.start_new_thread(_connect, (request, socket, address, file))  # it waits if the server is busy

    def _socket_file(self, request: Request, path: bytes) -> int:
        """Opens the file of a Unix socket, which must be one that a command made."""
        if not path:  # an abstract one has no file to tell by
            raise failure(errno.ECONNREFUSED)
        file = os.open(request.reach(path), os.O_PATH)
        if not is_within(path_of(file), self._writable):
            os.close(file)
            raise failure(errno.EACCES)
        return file

    def _is_ours(self, inode: int) -> bool:
        return os.path.exists(b"%s/%d" % (self._servers, inode))


def _connect(request: Request, socket: _socket.socket, address: bytes, file: int | None) -> None:
    code = ctypes.get_errno() if _libc.connect(socket.fileno(), address, len(address)) else 0
    socket.close()
    if file is not None:
        os.close(file)
    request.finish(code)


def _address(request: Request) -> bytes:
    return request.data(1, min(max(request.integer(2), 0), _LONGEST_ADDRESS))


def _is_loopback(address: bytes) -> bool:
    """Whether a `sockaddr` names this machine, which an address of zeros does too."""
    family = int.from_bytes(address[:2], sys.byteorder)
    host = address[8:24].removeprefix(_IPV4_IN_IPV6) if family == _socket.AF_INET6 else address[4:8]
    return host[0] == 127 or not any(host) if len(host) == 4 else host in (bytes(16), bytes(15) + b"\1")


def _listeners(address: bytes) -> list[int]:
    """Returns the inodes of the machine's sockets that listen on the port of `address`."""
    port, inodes = f":{address[2:4].hex().upper()}", []
    for name in filter(os.path.exists, ("/proc/net/tcp", "/proc/net/tcp6")):
        with open(name, encoding="ascii") as table:
            next(table)
            for fields in map(str.split, table):
                if fields[3] != _LISTENING:  # those come first
                    break
                if fields[1].endswith(port):
                    inodes.append(int(fields[9]))
    return inodes
