"""Makes the real workspace read-only for a program that runs in its copy, and is otherwise not confined."""

import sys
from collections.abc import Callable, Collection
from pathlib import Path

from lsp_agent.errors import Refusal
from lsp_agent.process import children
from lsp_agent.process.invocation import Invocation
from lsp_agent.process.scratch import scratch_folder
from lsp_agent.shadow.confinement import seatbelt
from lsp_agent.shadow.confinement.probe import output_of

# Takes a program, the folders that it must not change, the parts of those that it may, and whether it has a terminal.
Guard = Callable[[Invocation, Collection[Path], Collection[Path], bool], Invocation]
_TOOLCHAINS = ("go", "node", "cargo", "rustup", "dotnet", "flutter", "cmake", "deno", "ruby", "kotlinc", "zig", "uv")


async def proven_guard() -> Guard:
    """Returns this system's guard, once it has been seen to work. Raises `Refusal` with the cause."""
    guard = _this_systems_guard()
    async with scratch_folder() as folder:
        (real := folder / "real").mkdir()
        (folder / "link").symlink_to(real)
        attempt = Invocation(["/bin/sh", "-c", "true > link/written; true > ran"], folder, {})
        try:
            output = await output_of(guard(attempt, [real], [], False))
        except OSError as error:
            raise Refusal(str(error) or "the probe did not end") from error
        if not (folder / "ran").exists():
            raise Refusal(" ".join(output.split()) or "a program could not run in it")
        if (real / "written").exists():
            raise Refusal("a program could write to a read-only folder")
    return guard


def _this_systems_guard() -> Guard:
    if sys.platform == "darwin":
        return seatbelt.with_read_only
    if sys.platform != "linux":
        raise Refusal("it needs Linux or macOS")
    from lsp_agent.shadow.confinement.supervised import require_known_architecture, with_read_only

    require_known_architecture()
    if Path("/snap/bin").is_dir():
        for program in filter(None, map(children.find_program, _TOOLCHAINS)):
            if program.is_relative_to("/snap/bin"):
                raise Refusal(f"{program} is a snap, which gains privileges as it starts, and a filter forbids that")
    return with_read_only
