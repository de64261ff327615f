"""Confines one command of a shadow."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path

from msgspec.structs import replace

from lsp_agent import storage
from lsp_agent.process.environment import environment_of
from lsp_agent.process.invocation import Invocation
from lsp_agent.shadow.confinement import places, toolchains
from lsp_agent.shadow.confinement.rules import Access, Mechanism, Rules, access_to
from lsp_agent.shadow.folders import ShadowFolder
from lsp_agent.shadow.secrecy import Hidden, Secrecy


class Confiner:
    """Gives one shadow's commands their private folders, and the rules for all else."""

    def __init__(self, mechanism: Mechanism, secrecy: Secrecy, scratch: Path, folder: ShadowFolder) -> None:
        self.mechanism, self.secrecy = mechanism, secrecy
        self._scratch, self._caches, self._state = scratch, folder.caches, folder.path / "confinement"
        self._private = places.private_folders()
        self._in_homes = [path for home in toolchains.home_folders() for path in toolchains.in_home(home)]
        self._toolchains: dict[object, dict[Path, Access]] = {}
        if not mechanism.replaces_home:
            places.make_home(scratch / "home")
        os.utime(storage.private_folder(self._caches))  # which marks them as in use

    def toolchain_places(self, real: Invocation, tops: Collection[Path]) -> dict[Path, Access]:
        """Returns what must stay readable outside `tops`, for the programs that a command may start."""
        top = next((top for top in tops if real.cwd.is_relative_to(top)), real.cwd)
        python, program = environment_of(real.cwd, top).python, Path(real.command[0])
        key = (real.env.get("PATH"), program, python)
        if key not in self._toolchains:
            programs = [program] if program.is_absolute() else []
            if python:
                programs.append(python / "bin" / "python")
            needed = (*self._in_homes, *toolchains.named_by(real.env, programs, self._private))
            outside = (path for path in needed if not any(map(path.is_relative_to, tops)))
            self._toolchains[key] = places.readable_within(self._private, outside)
        return self._toolchains[key]

    def confine(
        self,
        invocation: Invocation,
        allowed: Mapping[Path, Access],
        hidden: Hidden,
        layered_caches: Mapping[str, Path],
        *,
        terminal: bool,
    ) -> Invocation:
        """Returns how to start the command so that it reaches only what is `allowed` and not `hidden`."""
        caches = {name: self._caches / name for name in toolchains.CACHES} | dict(layered_caches)
        env = places.confined_environment(invocation.env, self.secrecy)
        env |= {name: str(folder) for name, folder in caches.items()}
        if not self.mechanism.replaces_home:
            env = {name: value for name, value in env.items() if not name.startswith("XDG_")}
            env = toolchains.default_variables(Path.home()) | env | {"HOME": str(self._scratch / "home")}
        everything: dict[Path, Access] = {**self._private, **allowed}
        everything |= dict.fromkeys((self._scratch, self._caches, *layered_caches.values()), "write")
        for path in hidden:
            everything = {place: access for place, access in everything.items() if not place.is_relative_to(path)}
            if access_to(path, everything) in ("read", "write"):
                everything[path] = "hide"
        stand_ins = {path: stand_in for path, stand_in in hidden.items() if stand_in}
        everything |= dict.fromkeys(stand_ins.values(), "read")
        rules = Rules(everything, self._scratch / "tmp", stand_ins=stand_ins, state=self._state)
        return self.mechanism.confine(replace(invocation, env=env), rules, terminal=terminal)
