"""Confinement by macOS's Seatbelt."""

from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from lsp_agent.process.invocation import Invocation
from lsp_agent.shadow.confinement.rules import Rules

_PROGRAM = Path("/usr/bin/sandbox-exec")
_PROFILE = """(version 1)
(deny default)
(allow process-exec process-fork file-read* sysctl-read pseudo-tty ipc-posix-sem ipc-posix-shm user-preference-read)
(allow signal process-info* (target same-sandbox))
(allow file-write* file-ioctl (regex #"^/dev/(null|zero|tty|ptmx|ttys[0-9]+|fd/[0-9]+|dtracehelper)$"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
"""
_NETWORK = """(allow network* (local ip) (remote ip))
(allow system-socket)
(allow network-outbound (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.DNSConfiguration" "com.apple.SystemConfiguration.configd"
  "com.apple.SecurityServer" "com.apple.trustd.agent" "com.apple.networkd" "com.apple.ocspd"))
"""
# A hidden folder can still be passed through, on the way to a place inside it.
_HIDE = "deny file-read-data file-read-xattr"
_ACTIONS = {"write": "allow file-read* file-write*", "read": "allow file-read*", "hide": _HIDE, "empty": _HIDE}


class Seatbelt:
    """Confines a command with Seatbelt.

    That has no private loopback, so a command without the network has none at all.
    """

    name = "Seatbelt"
    hides_within_writable = True
    has_loopback = joins_network = False
    can_mount = False
    replaces_home = False

    def confine(self, invocation: Invocation, rules: Rules, *, terminal: bool = False) -> Invocation:
        command = [_PROGRAM, *options(rules), *invocation.command]
        return replace(invocation, command=command, env={**invocation.env, "TMPDIR": str(rules.temporary)})


def with_read_only(
    invocation: Invocation, read_only: Collection[Path], writable: Collection[Path], terminal: bool
) -> Invocation:
    """Returns how to start the program so that it can change nothing in `read_only`, except what is `writable`."""
    places = [*(("deny", path.resolve()) for path in read_only), *(("allow", path) for path in writable)]
    profile, parameters = "(version 1)\n(allow default)\n", []
    for number, (action, path) in enumerate(places):
        parameters.append(f"-DPATH{number}={path}")
        profile += f'({action} file-write* (subpath (param "PATH{number}")))\n'
    return replace(invocation, command=[_PROGRAM, "-p", profile, *parameters, "--", *invocation.command])


def options(rules: Rules) -> list[str]:
    """Returns the options of `sandbox-exec` for these rules.

    Paths go in as parameters, so that no name can change the profile. The last rule that matches wins.
    """
    profile, parameters = _PROFILE + _NETWORK if rules.network else _PROFILE, []
    for number, (path, access) in enumerate([*rules.in_order(), (rules.temporary, "write")]):
        parameters.append(f"-DPATH{number}={path}")
        place = f'(subpath (param "PATH{number}"))'
        profile += f"(deny file-write* {place})\n({_ACTIONS[access]} {place})\n"
        if access in ("read", "write"):  # a rule for one operation outranks a wildcard, wherever it stands
            profile += f"(allow file-read-data file-read-xattr {place})\n"
        profile += f'(deny file-write-unlink (literal (param "PATH{number}")))\n'
    return ["-p", profile, *parameters, "--"]
