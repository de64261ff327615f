"""`--sandbox`: a boundary around every command, also one that the user has permitted."""

import subprocess
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from lsp_agent import storage
from lsp_agent.errors import UsageError
from lsp_agent.process.children import find_program
from lsp_agent.process.invocation import Invocation
from lsp_agent.shadow.confinement.bubblewrap import Bubblewrap
from lsp_agent.shadow.confinement.rules import Access, Mechanism, Rules
from lsp_agent.shadow.confinement.seatbelt import Seatbelt
from lsp_agent.workspace.workspace import Workspace

_PRIVATE = (".git", ".lsp-agent")  # what is written there runs later, outside the sandbox


def require_sandbox(workspace: Workspace) -> Mechanism:
    """Returns this system's mechanism, once it has been seen to start a program. Raises `UsageError`."""
    if sys.platform == "darwin":
        return _working(None)
    if sys.platform != "linux":
        raise UsageError("--sandbox works only on Linux and macOS. Use WSL, or leave it out.")
    if not (bubblewrap := find_program("bwrap", not_under=workspace.roots)):
        raise UsageError("--sandbox needs bubblewrap, and `bwrap` is not on PATH. Install it, or leave --sandbox out.")
    return _working(bubblewrap)


@cache
def _working(bubblewrap: Path | None) -> Mechanism:
    mechanism: Mechanism = Bubblewrap(bubblewrap) if bubblewrap else Seatbelt()
    nothing = mechanism.confine(Invocation(["/bin/sh", "-c", ":"], Path("/"), {}), Rules({}, Path("/tmp")))
    try:
        subprocess.run(nothing.command, env={}, input=b"", capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        cause = " ".join((getattr(error, "stderr", b"").decode(errors="replace") or str(error)).split())
        raise UsageError(f"--sandbox cannot work here ({cause}). Put that right, or leave it out.") from error
    return mechanism


class Sandbox(msgspec.Struct, frozen=True):
    """Wraps a command so that it can read the user's files, and write only in the roots or their shadow."""

    workspace: Workspace
    scratch: Path  # commands may read it, and write in its `tmp`
    network: bool

    def confine(
        self, invocation: Invocation, shadow: Mapping[Path, Access] | None = None, *, terminal: bool
    ) -> Invocation:
        """Returns how to start the command in the sandbox. `shadow` has the places that stand in for the roots."""
        places = dict(self._roots() if shadow is None else shadow)
        places |= {storage.private_folder(storage.home(kind)): "hide" for kind in ("config", "state")}
        places |= dict.fromkeys((self.workspace.state / "overflow", self.scratch), "read")
        rules = Rules(places, storage.private_folder(self.scratch / "tmp"), self.network)
        confined = require_sandbox(self.workspace).confine(invocation, rules, terminal=terminal)
        # Common tools cannot work without writing these.
        caches = {name: f"{confined.env['TMPDIR']}/{name}" for name in ("UV_CACHE_DIR", "GOCACHE")}
        return replace(confined, env={**confined.env, **caches})

    def _roots(self) -> dict[Path, Access]:
        roots = self.workspace.roots

        def writable(path: Path) -> bool:
            return any(path.is_relative_to(root) for root in roots)

        private = [(root / name).resolve() for root in roots for name in _PRIVATE]
        ours = [storage.private_folder(storage.home(kind)) for kind in ("config", "state", "cache")]
        guarded = list(filter(writable, (*private, *ours)))
        # A folder that is a place of its own cannot be moved aside, to be replaced with another.
        pinned = [
            folder
            for path in (*guarded, *roots)
            for folder in path.parents
            if writable(folder) and folder.is_dir() and not any(map(folder.is_relative_to, guarded))
        ]
        places: dict[Path, Access] = dict.fromkeys((*roots, *pinned), "write")
        return places | dict.fromkeys(guarded, "read")
