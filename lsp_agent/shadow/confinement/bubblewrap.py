"""Confinement by Linux namespaces, which bubblewrap sets up."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from lsp_agent.process.invocation import Invocation
from lsp_agent.shadow.confinement.rules import Access, Rules, access_to

_ISOLATION = (
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
    *("--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"),
)
# The rest of /run is hidden, because it holds the sockets of services that would act for the command.
_NEEDED_IN_RUN = ("systemd/resolve", "resolvconf", "NetworkManager/resolv.conf", "current-system", "opengl-driver")
_REPLACED = ("/run/", "/tmp/", "/dev/")
_SOCKET_FILE = re.compile(rb"(?m)^[^@/\n]+ (/.+)$")  # in a line of /proc/net/unix


class Bubblewrap(msgspec.Struct):
    """Confines a command in Linux namespaces, with bubblewrap."""

    program: Path
    joins_network: bool = False  # the command starts in a private network that others share, and needs none of its own

    name = "bubblewrap"
    hides_within_writable = True
    has_loopback = True
    can_mount = True
    replaces_home = True

    def confine(self, invocation: Invocation, rules: Rules, *, terminal: bool = False) -> Invocation:
        command: list[str | Path] = [self.program, *self._options(rules), "--chdir", invocation.cwd, "--"]
        if terminal:  # the command takes the terminal inside, or Ctrl-C would end bubblewrap instead
            command += ["setsid", "-c"]
        env = {**invocation.env, "TMPDIR": "/tmp"}
        return replace(invocation, command=[*command, *invocation.command], env=env, has_own_namespace=True)

    def _options(self, rules: Rules) -> Iterator[str | Path]:
        yield from (*_ISOLATION, "--bind", rules.temporary, "/tmp", "--tmpfs", "/run")
        for name in _NEEDED_IN_RUN:
            if rules.network or "resol" not in name:  # a name that is looked up is sent out too
                yield from ("--ro-bind-try", f"/run/{name}", f"/run/{name}")
        if not (rules.network or self.joins_network):
            yield "--unshare-net"
        hidden_folders = []
        for path, access in rules.in_order():
            if path == Path("/tmp"):
                continue
            if access in ("read", "write"):
                yield from ("--ro-bind-try" if access == "read" else "--bind", path, path)
            elif path in rules.stand_ins:
                yield from ("--ro-bind", rules.stand_ins[path], path)
            elif path.is_dir():
                yield from ("--tmpfs", path)
                if access == "hide":
                    hidden_folders.append(path)
            else:
                yield from ("--ro-bind", "/dev/null", path)
        if not rules.network:  # a read-only mount does not stop a connection
            places: dict[Path, Access] = {**dict.fromkeys(map(Path, _REPLACED), "empty"), **rules.places}
            for path in _services_sockets():
                if access_to(path, places) == "read":
                    yield from ("--ro-bind", "/dev/null", path)
        for path in hidden_folders:
            yield from ("--remount-ro", path)


def _services_sockets() -> Iterator[Path]:
    """Returns the socket files that this machine's programs have open, such as a database's under /var/lib."""
    names = set(_SOCKET_FILE.findall(Path("/proc/net/unix").read_bytes()))
    for name in sorted(map(os.fsdecode, names)):
        with suppress(OSError):
            if not name.startswith(_REPLACED) and (path := Path(name).resolve()).is_socket():
                yield path
